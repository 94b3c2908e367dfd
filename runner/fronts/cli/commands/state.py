"""runner state"""

import os
from argparse import ArgumentParser, Namespace

from rich.table import Table

from runner.base.failure import Failure
from runner.base.units import size_text
from runner.base.words import counted
from runner.call.host import REMOTE_SCOPE, Host
from runner.config.load import restricted
from runner.fronts.cli.arguments import add_skill
from runner.fronts.cli.output import agrees, print_json, say, table, text
from runner.fronts.cli.selection import opened_host
from runner.staging.state import Stored, clear_state, stored_state


def define_state(parser: ArgumentParser) -> None:
    add_skill(parser)
    parser.add_argument("--user", help="whose state (default: $RUNNER_USER)")
    parser.add_argument("--remote", action="store_true", help="that of calls over HTTP, and not of this workspace")
    parser.add_argument("--clear", action="store_true", help="delete it, so that the next call starts afresh")
    parser.add_argument("--yes", action="store_true", help="do not ask")


def run_state(arguments: Namespace) -> int:
    with opened_host(arguments, unless_restricted="clearing a skill's state" * arguments.clear) as host:
        if host.config.restricted and (arguments.user or arguments.remote):
            raise restricted("--user or --remote")
        source, names = _source_and_names(arguments.skill, host)
        user = arguments.user or os.environ.get("RUNNER_USER") or None
        scope = REMOTE_SCOPE if arguments.remote else host.scope
        found = stored_state(names, (source, user), scope, host.home)
        whose = f"{f'for {user} ' if user else ''}{'over HTTP' if arguments.remote else f'in {host.workspace}'}"
        if not arguments.json:
            say(_table(found) if found else text(f"{arguments.skill} has kept no state {whose}."))
        if is_cleared := bool(arguments.clear and found):
            if not (arguments.yes or agrees(f"Delete the state of {arguments.skill} {whose}?")):
                raise Failure("confirmation_required", "Nothing was deleted.", "Answer yes, or pass --yes.")
            clear_state((source, user), scope, host.home)
    if arguments.json:
        folders = [each._asdict() for each in found]
        print_json({"source": source, "user": user, "folders": folders, "cleared": is_cleared})
    elif is_cleared:
        say(text(f"Deleted {counted(sum(each.files for each in found), 'file')}."))
    return 0


def _source_and_names(reference: str, host: Host) -> tuple[str, tuple[str, ...]]:
    """A skill that no longer loads, or whose folder is gone, may have left state."""
    try:
        source = host.catalog.split(reference)[0]
    except Failure:
        if os.sep not in reference:
            raise
        source = os.path.realpath(os.path.expanduser(reference))
    try:
        return source, host.catalog.serving(reference).policy.state
    except Failure:
        return source, ()


def _table(found: list[Stored]) -> Table:
    rows = ((each.name or "(not in its policy)", each.files, size_text(each.bytes), each.path) for each in found)
    return table(("Folder", "Files", "Size", "On this host"), (map(text, row) for row in rows))
