"""runner confirm"""

import getpass
from argparse import ArgumentParser, Namespace
from typing import Any

from runner.base.failure import Failure
from runner.base.words import clipped
from runner.config.load import restricted
from runner.fronts.cli.output import print_json, say, show_outcome, text
from runner.fronts.cli.selection import opened_host
from runner.fronts.cli.shown import ask_at_terminal, show_question


def define_confirm(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", nargs="?", help="from the result; without it, list the calls that wait")
    parser.add_argument("--yes", action="store_true", help="do not ask")


def run_confirm(arguments: Namespace) -> int:
    with opened_host(arguments) as host:
        waiting = {question["id"]: question for question in host.memory.waiting()}
        if not arguments.id:
            print_json(list(waiting.values())) if arguments.json else _show_all(list(waiting.values()))
            return 0
        if arguments.yes and host.config.restricted:
            raise restricted("confirming with --yes")
        if not (question := waiting.get(arguments.id)):
            raise _none_waits(arguments.id)
        if not (arguments.yes or ask_at_terminal(question)):
            raise Failure("confirmation_required", "It was not confirmed.", "A person must answer yes at a terminal.")
        if not host.memory.confirm(arguments.id, getpass.getuser()):
            raise _none_waits(arguments.id)
    show_outcome(question | {"confirmed": True}, "Confirmed, for one call.", arguments.json)
    return 0


def _none_waits(question_id: str) -> Failure:
    error = f"No call waits for the confirmation {clipped(question_id)}. One waits for 15 minutes."
    return Failure("not_found", error, "Have the call made again. `runner confirm` lists those that wait.")


def _show_all(questions: list[dict[str, Any]]) -> None:
    for question in questions:
        say(text(question["id"], "yellow"))
        show_question(question, to_stderr=False)
    if not questions:
        say(text("No call waits for a confirmation."))
