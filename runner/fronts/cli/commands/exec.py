"""runner exec"""

import json
import os
import signal
import sys
import threading
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from typing import Any

from runner.api import OneShotRunner
from runner.base.failure import Failure
from runner.base.jsontext import parse_json
from runner.base.result import Result
from runner.base.words import clipped, printable
from runner.call.request import Caller
from runner.fronts.cli.arguments import add_engine, add_skill
from runner.fronts.cli.caller import add_caller, caller_of
from runner.skill.params import MAX_BYTES, not_json, too_large

PASSED_ON = ("dry_run", "policy", "read", "write", "packages", "idempotency_key")
MOST_READ = 2 * MAX_BYTES
"""UTF-16 and indentation take more room than the limit on parameters counts."""


def define_exec(parser: ArgumentParser) -> None:
    add_skill(parser)
    add_engine(parser)
    parser.epilog = "What follows -- is passed to a script as its arguments."
    parser.add_argument("action", metavar="ACTION", nargs="?", help="may be left out when the skill has one")
    parser.add_argument("--params", metavar="JSON|@FILE|-", help="the parameters, as one JSON object")
    add_call_options(parser)


def add_call_options(parser: ArgumentParser) -> None:
    parser.add_argument("--dry-run", action="store_true", help="run it, and only report what would change")
    parser.add_argument("--policy", metavar="PRESET|FILE", help="use this policy instead of the skill's")
    parser.add_argument("--read", metavar="PATH", action="append", default=[], help="also let it read this")
    parser.add_argument("--write", metavar="PATH", action="append", default=[], help="also let it write this")
    parser.add_argument(
        "--with", metavar="PACKAGE", dest="packages", action="append", default=[], help="also install this"
    )
    add_caller(parser)
    parser.add_argument("--idempotency-key", metavar="KEY", help="a later call with this key gets this one's result")


def run_exec(arguments: Namespace) -> int:
    caller = None
    try:
        caller = caller_of(arguments)
        params = params_of(arguments)
    except Failure as unreadable:
        params = unreadable  # so that it is answered and recorded like any other wrong parameters
    cancel = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: cancel.set())
    with OneShotRunner(arguments.skills, arguments.workspace, arguments.engine, config=arguments.config) as runner:
        options = options_of(arguments, os.environ, caller) | {"action": arguments.action}
        result = runner.run(arguments.skill, params, confirm=_confirm, progress=_progress, cancel=cancel, **options)
    if arguments.json or not sys.stdout.isatty():
        print(result.to_json())
    else:
        _render(result)
    return 0 if result.status == "success" else 1


def _confirm(question: dict[str, Any]) -> bool | None:
    from runner.fronts.cli.commands.confirm import ask_at_terminal

    return ask_at_terminal(question) if sys.stdout.isatty() else None


def _progress(line: str) -> None:
    print(printable(line), file=sys.stderr, flush=True)


def options_of(arguments: Namespace, environment: Mapping[str, str], caller: Caller | None) -> dict[str, Any]:
    given = {key: getattr(arguments, key) for key in PASSED_ON}
    return given | {"caller": caller, "traceparent": environment.get("TRACEPARENT")}


def params_of(arguments: Namespace, content: bytes | None = None) -> Any:
    """`content` is that of the file or the input that --params names, if it has been read already."""
    content = _content(arguments.params or "") if content is None else content
    if len(content) > MOST_READ:
        raise too_large()
    try:
        text = content.decode(json.detect_encoding(content))
        params = parse_json(text) if text.strip() else {}
    except UnicodeDecodeError:
        raise not_json("they are not UTF-8 text") from None
    except json.JSONDecodeError as error:
        raise not_json(f"they are not valid JSON ({error.msg}, at line {error.lineno}, column {error.colno})") from None
    except ValueError as error:
        raise not_json(error) from None
    if arguments.script_args and isinstance(params, dict):
        earlier = params.get("args", [])
        params["args"] = [*earlier, *arguments.script_args] if isinstance(earlier, list) else earlier
    return params


def _content(given: str) -> bytes:
    if given == "-":
        return sys.stdin.buffer.read(MOST_READ + 1)
    if not given.startswith("@"):
        return os.fsencode(given)
    try:
        with open(os.path.expanduser(given[1:]), "rb") as file:
            return file.read(MOST_READ + 1)
    except OSError as error:
        raise not_json(f"{clipped(given[1:])} cannot be read ({error.strerror})") from None


def _render(result: Result) -> None:
    from runner.base.units import size_text
    from runner.fronts.cli.output import as_json, say, text

    data, meta = result.data, result.meta
    if isinstance(data, dict) and {"exit_code", "stdout", "stderr"} <= data.keys():
        for stream in filter(None, (data["stdout"], data["stderr"])):
            say(text(str(stream).removesuffix("\n")))
    elif result.status == "success" and data is not None:
        say(as_json(data))
    if result.status == "success":
        say(text("success", "bold green"), text(result.summary))
    else:
        say(text(data["code"], "bold red"), text(data["error"]))
        say(text(data["suggestion"]))
    for file in result.files:
        say(text(f"  {file['change']}", "cyan"), text(file["path"]), text(size_text(file["bytes"]), "dim"))
    for refusal in result.denied:
        say(text(f"  denied {refusal['kind']}", "yellow"), text(refusal["target"]))
    say(text(f"{meta['duration_ms']} ms, {meta['engine'] or 'no'} engine; runner log {meta['trace_id']}", "dim"))
