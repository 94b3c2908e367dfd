"""runner undo"""

import os
import sqlite3
import sys
from argparse import ArgumentParser, Namespace
from contextlib import suppress

from runner.base.failure import Failure
from runner.base.words import clipped, counted
from runner.call.host import Host
from runner.call.outcome import Outcome
from runner.call.plan import Decision
from runner.call.report.record import recorded
from runner.call.report.report import Report
from runner.call.request import Request
from runner.call.trace import Trace
from runner.config.load import restricted
from runner.fronts.cli.arguments import add_where
from runner.fronts.cli.caller import caller_in
from runner.fronts.cli.output import agrees, print_json, say, text
from runner.fronts.cli.selection import opened_host
from runner.staging.undo import Undoing, find

MOST_SHOWN = 200
_VERBS = {"created": "bring back", "modified": "restore", "deleted": "delete"}


def define_undo(parser: ArgumentParser) -> None:
    parser.add_argument("trace_id", metavar="TRACE_ID", help="from the call's result, or from `runner log`")
    parser.add_argument("--yes", action="store_true", help="do not ask")
    add_where(parser)


def run_undo(arguments: Namespace) -> int:
    caller = caller_in(Namespace(user=None, roles=(), conversation=None), os.environ)
    request = Request("undo", Trace.begin(), params={"trace_id": clipped(arguments.trace_id)}, caller=caller)
    report = Report(Decision(request))
    with opened_host(arguments) as host:
        try:
            report = report._replace(outcome=_undo(arguments, host)).succeeded()
        except Exception as error:
            report = report.failed(error)
        result = recorded(report, host.audit, host.config.records)
    if arguments.json:
        print_json(result.to_dict())
    elif result.status == "success":
        say(text(result.summary))
    else:
        say(text(result.data["error"], "red"), to_stderr=True)
        say(text(result.data["suggestion"]), to_stderr=True)
    return int(result.status == "error")


def _undo(arguments: Namespace, host: Host) -> Outcome:
    if arguments.yes and host.config.restricted:
        raise restricted("undoing with --yes")
    if not (call := find(arguments.trace_id, host.config.undo, host.home)):
        raise _not_kept(arguments.trace_id, host)
    undoing = Undoing(call, host.home)
    if not arguments.json or (sys.stdin.isatty() and not arguments.yes):
        _show(undoing, to_stderr=arguments.json)
    if not arguments.yes:
        if not agrees("Undo it?"):
            error = f"Nothing was undone: it would make {counted(len(undoing.files), 'change')}, and that needs a yes."
            raise Failure("confirmation_required", error, "Run it with --yes.", details={"files": undoing.files})
        undoing = Undoing(call, host.home)  # Git may have refreshed its index meanwhile
    undoing.apply()
    account, files = undoing.account, undoing.files
    summary = f"Undid {account.skill}'s {account.action}, with {counted(len(files), 'change')} in {account.workspace}."
    data = {"undone": call.trace_id, "skill": account.skill, "action": account.action, "workspace": account.workspace}
    return Outcome(data=data, summary=summary, files=files, notes=undoing.notes)


def _show(undoing: Undoing, to_stderr: bool) -> None:
    account, files = undoing.account, sorted(undoing.files, key=lambda file: ".git/" in file["path"])
    lines = [f"To undo {account.skill}'s {account.action} in {account.workspace}:"]
    for file in files[:MOST_SHOWN]:
        name = file["path"] if file["path"].isprintable() else ascii(file["path"])
        lines.append(f"  {_VERBS[file['change']]:10}  {name}")
    if more := len(files[MOST_SHOWN:]):
        lines.append(f"  and {more:,} more, which --json lists")
    say(text("\n".join(lines)), to_stderr=to_stderr)


def _not_kept(trace_id: str, host: Host) -> Failure:
    record = None
    with suppress(sqlite3.Error, OSError):
        record = host.audit.log.trace(trace_id)
    if not record:
        return Failure("not_found", f"No call has the trace id {clipped(trace_id)}.", "See `runner log`.")
    if record["status"] == "error" or record["dry_run"] or not record["files"]:
        return Failure("not_found", "That call changed no file.", "`runner log TRACE_ID` shows what a call changed.")
    why = {"too_large": "It was too large to keep.", "failed": "Its old files could not be stored."}.get(
        record.get("undo", ""), "It is too old, or was pruned, or is of a kind that is not kept."
    )
    remedy = "Restore the files from a backup. `undo` in the host config says how much is kept."
    return Failure("not_found", f"Nothing is kept to undo that call. {why}", remedy)
