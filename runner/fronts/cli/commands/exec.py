"""runner exec"""

import json
import os
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from functools import partial
from typing import Any

from runner.api import OneShotRunner, Runner
from runner.base.failure import Failure
from runner.base.jsontext import parse_json
from runner.base.words import clipped
from runner.call.request import Caller
from runner.fronts.cli.arguments import add_engine, add_skill
from runner.fronts.cli.caller import add_caller, caller_of
from runner.fronts.cli.console import Console, OwnConsole, tell
from runner.fronts.streams import content_of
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
    console = OwnConsole()
    content = _content(arguments)  # before the signals are taken, so that Ctrl-C ends a wait for input
    console.on_signal(console.cancel.set)
    with OneShotRunner(arguments.skills, arguments.workspace, arguments.engine, config=arguments.config) as runner:
        return console.exit_code_of_answer(answer(runner, arguments, console, content))


def answer(runner: Runner, arguments: Namespace, console: Console, content: bytes | Failure | None) -> int:
    """`content` is that of the file or the input that --params names."""
    caller = None
    try:
        caller = caller_of(arguments, console.environment)
        params = _params_of(arguments, content)
    except Failure as unreadable:
        params = unreadable  # so that it is answered and recorded like any other wrong parameters
    options = options_of(arguments, console.environment, caller) | {"action": arguments.action}
    options["confirm"] = partial(console.show, "question") if 1 in console.terminals else None
    result = runner.run(arguments.skill, params, progress=partial(tell, console), cancel=console.cancel, **options)
    if arguments.json or 1 not in console.terminals:
        console.print(result.to_json())
    else:
        console.show("result", result.to_dict())
    return 0 if result.status == "success" else 1


def options_of(arguments: Namespace, environment: Mapping[str, str], caller: Caller | None) -> dict[str, Any]:
    given = {key: getattr(arguments, key) for key in PASSED_ON}
    return given | {"caller": caller, "traceparent": environment.get("TRACEPARENT")}


def _params_of(arguments: Namespace, content: bytes | Failure | None) -> Any:
    if isinstance(content, Failure):
        raise content
    content = os.fsencode(arguments.params or "") if content is None else content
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


def file_named_by(arguments: Namespace) -> str | None:
    """`-` is the input."""
    given: str = arguments.params or ""
    if given.startswith("@"):
        return os.path.join(".", os.path.expanduser(given[1:]))
    return given if given == "-" else None


def _content(arguments: Namespace) -> bytes | Failure | None:
    try:
        return content_of(file_named_by(arguments), MOST_READ + 1)
    except OSError as error:
        return not_json(f"{clipped(arguments.params.removeprefix('@'))} cannot be read ({error.strerror})")
