"""runner log and stats"""

import json
import sqlite3
import sys
import time
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from typing import Any

from runner.base.failure import CODES, Failure
from runner.base.home import Home
from runner.base.home_faults import fault_of_home
from runner.base.units import parse_duration
from runner.base.words import clipped, listed
from runner.fronts.cli.output import (
    as_json,
    print_json,
    print_json_list,
    print_line,
    print_long_table,
    say,
    table,
    text,
)
from runner.records.audit import Audit
from runner.records.log import CallLog, Filter

FOLLOW_SECONDS = 0.2


def define_log(parser: ArgumentParser) -> None:
    parser.add_argument("trace_id", metavar="TRACE_ID", nargs="?", help="show this call in full, with its children")
    _add_filters(parser)
    parser.add_argument("--status", choices=("success", "error"))
    parser.add_argument("--code", choices=CODES, metavar="CODE", help="only calls that failed with this")
    parser.add_argument("-n", "--limit", type=int, default=20, help="how many to show (default: 20)")
    parser.add_argument("-f", "--follow", action="store_true", help="go on; with --json, one object to a line")


def _add_filters(parser: ArgumentParser) -> None:
    for name in ("skill", "action", "user", "conversation"):
        parser.add_argument(f"--{name}", help=f"only calls of this {name}")
    parser.add_argument("--since", type=_moment, default=0, help="a date and time, or how long ago, as in 2h or 7d")


def _moment(given: str) -> float:
    try:
        if "-" in given:
            return datetime.fromisoformat(given).timestamp()
        return time.time() - (float(given[:-1]) * 86400 if given.endswith("d") else parse_duration(given))
    except ValueError:
        raise ArgumentTypeError(f"{given!r} is neither a date such as 2030-01-31 nor a time such as 2h") from None


def _filter_of(arguments: Namespace) -> Filter:
    return Filter(**{key: value for key, value in vars(arguments).items() if key in Filter._fields})


@contextmanager
def _opened_log() -> Iterator[CallLog]:
    try:
        with closing(Audit(Home.locate())) as audit:
            yield audit.log
    except BrokenPipeError:
        raise
    except (sqlite3.Error, OSError) as error:
        problem = f"The log cannot be read: {error}."
        raise fault_of_home(error) or Failure("internal_error", problem, "Run `runner doctor`.") from None


def run_log(arguments: Namespace) -> int:
    with _opened_log() as log:
        if arguments.trace_id:
            if not (record := log.trace(arguments.trace_id)):
                error = f"No call has the trace id {clipped(arguments.trace_id)}."
                raise Failure("not_found", error, "See `runner log`.")
            print_json(record) if arguments.json else _show_call(record)
        else:
            _list(log, arguments)
    return 0


def _list(log: CallLog, arguments: Namespace) -> None:
    wanted = _filter_of(arguments)
    numbers = log.span_of_latest(wanted, arguments.limit)
    if arguments.follow:
        _follow(log, wanted, numbers, arguments.json)
    elif arguments.json:
        print_json_list(log.records(wanted, numbers))
    else:
        headings = ("Started", "Trace id", "Skill", "User", "Outcome", "ms", "Conversation")
        print_long_table(headings, lambda: map(_row, log.records(wanted, numbers)))


def _follow(log: CallLog, wanted: Filter, numbers: range, wants_json: bool) -> None:
    while True:
        for record in log.records(wanted, numbers):
            print_line(json.dumps(record) if wants_json else " ".join(map(str, _row(record))))
        sys.stdout.flush()
        time.sleep(FOLLOW_SECONDS)
        numbers = log.numbers(after=numbers.stop - 1)


def _row(record: dict[str, Any]) -> tuple[object, ...]:
    started = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(record["started"]))
    what = " ".join(filter(None, ["↳" if record["parent_id"] else "", record["skill"], record["action"]]))
    outcome = record["code"] or "success"
    user, conversation = (record["caller"].get(key) or "-" for key in ("user", "conversation"))
    return started, record["trace_id"], what, user, outcome, record["duration_ms"], conversation, *_command(record)


def _command(record: dict[str, Any]) -> list[str]:
    """All of a skill's commands look alike otherwise, and each is a success whatever its exit code."""
    params, data = record.get("params"), record.get("data")
    if record["action"] != "shell" or not isinstance(params, dict) or not isinstance(params.get("command"), str):
        return []
    ends = [f"exit code {data['exit_code']}"] if isinstance(data, dict) and data.get("exit_code") else []
    if record["files"] and record["status"] == "success" and not record["dry_run"]:
        ends.append(f"changed {listed([file['path'] for file in record['files']], 3)}")
    command = clipped(" ".join(params["command"].split()), 100)
    return [f"$ {command}  ({'; '.join(ends)})" if ends else f"$ {command}"]


def _show_call(record: dict[str, Any], way: str = "") -> None:
    passages = (record.pop("logs") or {}) | {"traceback": record.pop("traceback")}
    children, way = record.pop("children"), f"{way}{record['skill']}"
    say(text(way, "bold"))
    say(as_json(record))
    for name, passage in passages.items():
        if passage:
            say(text(f"\n{name}", "bold"))
            say(text(passage))
    for child in children:
        say(text(""))
        _show_call(child, f"{way} > ")


def define_stats(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="SKILL", nargs="?", help="the same as --skill")
    _add_filters(parser)


def run_stats(arguments: Namespace) -> int:
    with _opened_log() as log:
        found = log.statistics(_filter_of(arguments)._replace(skill=arguments.name or arguments.skill))
    if arguments.json:
        print_json(found)
        return 0
    rows = (
        (
            *(each["skill"], each["version"] or "-", each["calls"], f"{each['error_rate']:.1%}"),
            *(each["p50_ms"], each["p95_ms"], each["p99_ms"]),
            ", ".join(f"{code} {count}" for code, count in each["codes"].items()),
        )
        for each in found
    )
    headings = ("Skill", "Version", "Calls", "Errors", "P50 ms", "P95 ms", "P99 ms", "Codes")
    say(table(headings, (map(text, row) for row in rows)) if found else text("No call matches."))
    return 0
