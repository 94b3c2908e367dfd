"""runner shell"""

import os
import shlex
import sys
import threading
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from typing import Any, NoReturn

from runner.api import OneShotRunner, Runner
from runner.base.failure import Failure
from runner.base.paths import absolute
from runner.base.result import Result, failed
from runner.base.words import clipped, sentence
from runner.call import flow
from runner.call.request import Caller, Command, Request
from runner.call.trace import Trace
from runner.fronts.cli.arguments import add_engine, add_skill, no_such_folder
from runner.fronts.cli.caller import caller_of
from runner.fronts.cli.commands.exec import add_call_options, options_of
from runner.fronts.cli.shell_output import Console, ShellOutput, note
from runner.fronts.streams import Streams

_FORMS = "`runner shell SKILL -c COMMAND` or `runner shell SKILL -- PROGRAM ARG...`"


def define_shell(parser: ArgumentParser) -> None:
    add_skill(parser)
    add_engine(parser)
    parser.usage = "runner shell SKILL [options] (-c COMMAND | -- PROGRAM [ARG ...])"
    parser.epilog = "The exit code is the command's, or 125 if the runner refuses or stops it."
    parser.add_argument("-c", metavar="COMMAND", dest="text", help="run this with bash")
    parser.add_argument("--session", metavar="NAME", help="share a sandbox with the other commands that name it")
    parser.add_argument("--cwd", metavar="DIR", help="start here, in the workspace or the skill")
    add_call_options(parser)


def refuse_shell(problem: str, words: list[str]) -> NoReturn:
    """For a wrong command line, since the usual exit code of 2 would pass for the command's."""
    failure = Failure("invalid_params", sentence(f"The command line is wrong: {clipped(problem)}"), f"Use {_FORMS}.")
    sys.exit(ShellOutput(Streams(), "--json" in words).finish(failed(failure)))


def run_shell(arguments: Namespace) -> int:
    streams, cancel = Streams(), threading.Event()
    streams.on_signal(cancel.set)
    output = ShellOutput(streams, arguments.json)
    with OneShotRunner(arguments.skills, arguments.workspace, arguments.engine, config=arguments.config) as runner:
        try:
            result = call(runner, arguments, os.environ, streams, output, cancel)
        except Failure as failure:
            result = refused(runner, arguments, failure)
    return streams.exit_code(output.finish(result))


def call(
    runner: Runner,
    arguments: Namespace,
    environment: Mapping[str, str],
    console: Console,
    output: ShellOutput,
    cancel: threading.Event,
) -> Result:
    """Raises Failure for what is wrong with the command line."""
    command, options = command_of(arguments), options_of(arguments, environment, caller_of(arguments, environment))
    stdin: Any = console
    options |= {"output": None if arguments.json else output.pass_on, "progress": output.progress, "cancel": cancel}
    result = runner.shell(arguments.skill, command.text, stdin, command.session, command.cwd, **options)
    missing = (folder for folder in arguments.skills if not os.path.isdir(absolute(folder)))
    return noting(result, [note(no_such_folder(folder)) for folder in missing])


def noting(result: Result, notes: list[dict[str, str]]) -> Result:
    if notes:
        result.meta["notices"] = [*notes, *result.meta.get("notices", ())]
    return result


def command_of(arguments: Namespace) -> Command:
    if (arguments.text is None) != bool(arguments.script_args):
        error = "There is both a command and a program." if arguments.script_args else "There is no command."
        raise Failure("invalid_params", error, f"Use {_FORMS}.")
    # Without `exec`, bash would take a program named `time` or `A=1` for its own syntax.
    text = f"exec -- {shlex.join(arguments.script_args)}" if arguments.script_args else arguments.text
    return Command(os.fsencode(text).decode(errors="surrogateescape"), arguments.cwd, arguments.session)


def refused(runner: Runner, arguments: Namespace, failure: Failure, caller: Caller | None = None) -> Result:
    """With a record, like any other refusal."""
    given = {"command": arguments.text or shlex.join(arguments.script_args), "session": arguments.session}
    request = Request(arguments.skill, Trace.begin(), "shell", given, caller=caller or Caller())
    return flow.refuse(request, failure, runner._audit)
