"""runner lock"""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from runner.authoring.locking import resolved_lock
from runner.base.failure import Failure
from runner.base.nofollow import replace_file
from runner.base.presence import announce
from runner.base.words import listed
from runner.call.host import Host
from runner.fronts.cli.arguments import add_engine, add_into, add_several
from runner.fronts.cli.output import monitor_for, say, show_outcome, text
from runner.fronts.cli.selection import Chosen, Row, chosen, opened_host, work_on_each
from runner.fronts.cli.team import editing, save
from runner.packages.lock import require_current
from runner.packages.lockfile import NAME, is_current
from runner.packages.requirements import declared
from runner.skill.model import Skill
from runner.team.editing import Editor


def define_lock(parser: ArgumentParser) -> None:
    add_several(parser)
    add_engine(parser)
    add_into(parser)
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--locked", action="store_true", help="write nothing, and fail if a lock is missing or stale")
    either.add_argument("--upgrade", action="store_true", help="resolve again even if the lock is current")


def run_lock(arguments: Namespace) -> int:
    def begin(each: Chosen) -> Row:
        return {"skill": each.name, "status": None, "lock": None, "error": None}

    def work(skill: Skill, row: Row) -> None:
        status, path = _lock(skill, arguments, host)
        row |= {"status": status, "lock": path and str(path)}
        if not arguments.json:
            say(text(status, "green"), text(path or f"{skill.name} needs no packages"))

    with opened_host(arguments) as host, editing(arguments, host) as team:
        if team:
            return _lock_into(team, arguments, host)
        announce(host.home)
        return work_on_each(chosen(host, arguments.names), arguments, begin, work)


def _lock_into(team: Editor, arguments: Namespace, host: Host) -> int:
    if arguments.locked:
        raise Failure("invalid_params", "--locked writes nothing, so it takes no --into.", "Leave out one of them.")
    sources = [host.catalog.split(name)[0] for name in arguments.names] or team.sources()
    team.to_lock |= {team.entry_of(source).url[:2] for source in sources}
    failed, written = save(team, arguments.upgrade), team.team.checkout.changed
    said = f"Wrote {listed(written)}." if written else "Nothing was written."
    show_outcome({"written": written, "failed": failed}, said, arguments.json)
    return int(bool(failed))


def _lock(skill: Skill, arguments: Namespace, host: Host) -> tuple[str, Path | None]:
    if skill.needs.lock is None and not declared(skill.needs):
        return "unchanged", None
    overrides = host.catalog.overrides_of(skill.source)
    path = Path(overrides if overrides and os.path.isdir(overrides) else skill.source, NAME)
    if arguments.locked:
        require_current(skill.needs)
    if not arguments.upgrade and is_current(skill.needs):
        return "unchanged", path
    content = resolved_lock(skill, host, monitor_for(skill.name)).encode()
    if content == skill.needs.lock:
        return "unchanged", path
    try:
        replace_file(path, content)
    except OSError as error:
        remedy = "For a skill that you cannot change, make its folder under `overrides`, and the lock goes there."
        raise Failure("not_permitted", f"{path} cannot be written ({error.strerror}).", remedy) from None
    return "locked", path
