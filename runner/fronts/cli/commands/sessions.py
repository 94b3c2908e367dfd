"""runner session"""

import os
from argparse import ArgumentParser, Namespace
from typing import Any

from runner.base.failure import Failure
from runner.base.home import Home
from runner.base.paths import absolute
from runner.base.words import clipped, counted, listed
from runner.call.request import Caller
from runner.fronts.cli.arguments import add_where
from runner.fronts.cli.caller import add_caller, caller_of
from runner.fronts.cli.output import print_json, say, show_outcome, table, text
from runner.fronts.daemon.control import ask_each
from runner.fronts.daemon.register import Register


def define_session(parser: ArgumentParser) -> None:
    parser.add_argument("verb", choices=("list", "end"))
    parser.add_argument("name", metavar="NAME", nargs="?", help="the session to end, in the workspace")
    add_where(parser)
    add_caller(parser)
    parser.epilog = "With a user or a conversation, only that caller's sessions are meant."


def run_session(arguments: Namespace) -> int:
    if (arguments.name is None) != (arguments.verb == "list"):
        error = "`end` needs a name, and `list` takes none."
        raise Failure("invalid_params", error, "Use `runner session list` or `runner session end NAME`.")
    home, caller = Home.locate(), caller_of(arguments)
    who = caller if caller.user or caller.conversation else None
    sessions = [
        each for daemon in ask_each(home, "status").values() for each in daemon["sessions"] if _is_of(each, who)
    ]
    if arguments.verb == "end":
        _end(arguments, home, who, sessions)
    elif arguments.json:
        print_json(sessions)
    elif sessions:
        headings = ("name", "skill", "workspace", "caller", "commands", "idle", "background", "ports")
        say(table(headings, (map(text, _row(each)) for each in sessions)))
    else:
        say(text("There is no session."))
    return 0


def _is_of(session: dict[str, Any], who: Caller | None) -> bool:
    return not who or (session["user"], session["conversation"]) == (who.user, who.conversation)


def _row(session: dict[str, Any]) -> list[object]:
    caller = " ".join(filter(None, (session["user"], session["conversation"])))
    ports = " ".join(port["url"] for port in session["ports"])
    state = (session["commands"], f"{session['idle_seconds']:.0f} s", "yes" if session["has_background"] else "no")
    return [session["name"], session["skill"], session["workspace"], caller, *state, ports]


def _end(arguments: Namespace, home: Home, who: Caller | None, sessions: list[dict[str, Any]]) -> None:
    name, workspace = arguments.name, os.path.realpath(absolute(arguments.workspace))
    count = sum(ask_each(home, "end", name, workspace, tuple(who) if who else None).values())

    def why(entry: dict[str, Any]) -> str | None:
        is_meant = (entry["name"], entry["workspace"]) == (name, workspace) and _is_of(entry, who)
        return "it was told to" if is_meant else None

    if not (Register(home).explain(why) or count):
        elsewhere = listed(sorted({each["workspace"] for each in sessions if each["name"] == name}))
        remedy = f"Name its --workspace: {elsewhere}." if elsewhere else "See `runner session list`."
        raise Failure("not_found", f"There is no session {clipped(name)!a} in {workspace}.", remedy)
    said = f"Ended {counted(count, 'session')}." if count else "That session had ended already."
    show_outcome({"ended": count}, said, arguments.json)
