"""runner tools"""

from argparse import ArgumentParser, ArgumentTypeError, Namespace

from runner.api import OneShotRunner, Runner
from runner.fronts.cli.arguments import add_where
from runner.fronts.cli.caller import add_caller, caller_of
from runner.fronts.cli.output import print_json, say, text
from runner.tools.formats import FORMATS
from runner.tools.menu import MAX_TOOLS


def grammar(parser: ArgumentParser) -> None:
    parser.add_argument("--format", choices=list(FORMATS), required=True)
    add_offer(parser)


def add_offer(parser: ArgumentParser) -> None:
    """What decides which tools there are."""
    purpose = f"above this many, offer search, describe and run instead (default: {MAX_TOOLS})"
    parser.add_argument("--max-tools", metavar="N", type=_count, default=MAX_TOOLS, help=purpose)
    add_where(parser)
    add_caller(parser)


def _count(given: str) -> int:
    if not given.isdecimal():
        raise ArgumentTypeError(f"{given!r} is not a whole number, from 0 up")
    return int(given)


def run(arguments: Namespace) -> int:
    with OneShotRunner(arguments.skills, arguments.workspace, config=arguments.config) as runner:
        tools = runner.tools(arguments.format, caller=caller_of(arguments), max_tools=arguments.max_tools)
        warn_of_gaps(runner)
    say(text(tools)) if isinstance(tools, str) and not arguments.json else print_json(tools)
    return 0


def warn_of_gaps(runner: Runner) -> None:
    if not (skills := runner.list()):
        say(text("No skills were found. Name a folder of them with --skills."), to_stderr=True)
    for skill in skills:
        if skill["error"]:
            say(text("left out", "yellow"), text(skill["error"]), to_stderr=True)
