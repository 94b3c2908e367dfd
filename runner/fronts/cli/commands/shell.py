"""runner shell"""

import os
import shlex
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

from runner.api import OneShotRunner, Runner
from runner.base.failure import Failure
from runner.base.paths import absolute
from runner.base.progress_monitor import Monitor
from runner.base.result import Result, failed
from runner.base.words import clipped, sentence
from runner.call import flow
from runner.call.decide.commands import params_of
from runner.call.request import Caller, Command, Request
from runner.call.trace import Trace
from runner.fronts.agents.python_path import refuse_imports_from
from runner.fronts.cli.arguments import add_engine, add_skill, no_such_folder
from runner.fronts.cli.caller import caller_of
from runner.fronts.cli.commands.exec import add_call_options, options_of
from runner.fronts.cli.commands.routed import command_in, settled, unpacked
from runner.fronts.cli.console import Console, OwnConsole
from runner.fronts.cli.shell_output import ShellOutput
from runner.fronts.notices import note

InASession = Callable[[Runner, Namespace, Caller, Callable[[], Result]], Result]
"""Makes the call, with what the keeper of the session has to do around it."""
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
    sys.exit(ShellOutput(OwnConsole(), "--json" in words).finish(failed(failure)))


def unpack_shell(words: list[str], arguments: Namespace, parser: ArgumentParser) -> list[str]:
    """What the hook wrote becomes ordinary options."""
    try:
        return unpacked(words, arguments)
    except (OSError, ValueError) as error:
        parser.error(str(error))


def run_shell(arguments: Namespace) -> int:
    console = OwnConsole()
    console.on_signal(console.cancel.set)
    with OneShotRunner(arguments.skills, arguments.workspace, arguments.engine, config=arguments.config) as runner:
        runner._options = runner._options._replace(is_routed=bool(arguments.ticket))
        if arguments.session is None:
            return console.exit_code(answer(runner, arguments, console))
        try:
            return _in_a_daemon(runner, arguments, console)
        except Failure as failure:
            return ShellOutput(console, arguments.json).finish(_refused(runner, arguments, failure))


def _in_a_daemon(runner: Runner, arguments: Namespace, console: OwnConsole) -> int:
    """None has taken the command so far. Raises Failure, and starts none for a command that is plainly wrong."""
    from runner.fronts.daemon.circumstances import differ_by_process
    from runner.fronts.daemon.starting import offer_or_start, require_daemons

    check(arguments)
    caller_of(arguments)
    with runner._using() as host:
        require_daemons(host.config)
        host.catalog.serving(arguments.skill)
    if differ_by_process(paths_in(arguments)):
        error = "The background runner that holds a session cannot open this command's own /dev or /proc."
        raise Failure("invalid_params", error, "Name an ordinary file.")
    give_up = Monitor(cancel_signals=[console.cancel]).check
    taken = offer_or_start(arguments.offer, console, host.home, host.options.config, give_up)
    give_up()
    return taken.follow() if taken else int(arguments.offer.stalled(console))


def paths_in(arguments: Namespace) -> list[str | None]:
    given = vars(arguments)
    single = [given.get(name) for name in ("skill", "workspace", "policy", "config", "cwd")]
    return [*single, *(path for name in ("skills", "read", "write") for path in given.get(name, ()))]


def answer(runner: Runner, arguments: Namespace, console: Console, in_a_session: InASession | None = None) -> int:
    output, caller = ShellOutput(console, arguments.json), None
    try:
        caller = caller_of(arguments, console.environment)
        call = partial(_call, runner, arguments, console, output, caller)
        if in_a_session and arguments.session is not None:
            call = partial(in_a_session, runner, arguments, caller, call)
        result = call()
    except Exception as error:
        result = _refused(runner, arguments, error, caller)
    return output.finish(result)


def _call(runner: Runner, arguments: Namespace, console: Console, output: ShellOutput, caller: Caller) -> Result:
    """Raises Failure for what is wrong with the command line."""
    command, options = command_of(arguments), options_of(arguments, console.environment, caller)
    if ticket := arguments.ticket:
        refuse_imports_from(ticket.workspace, console.environment)
        command = command._replace(stdin=console.read, output=output.pass_on, is_merged=console.is_merged)
        heard = {"traceparent": options["traceparent"], "progress": output.progress, "cancel": console.cancel}
        return settled(ticket, runner._shell(ticket.skill, command, ticket.is_read_only, caller=caller, **heard))
    stdin: Any = console
    options |= {"output": None if arguments.json else output.pass_on, "progress": output.progress}
    options["merged"] = console.is_merged and not (arguments.json or arguments.idempotency_key)  # these keep both
    where = (command.session, command.cwd)
    result = runner.shell(arguments.skill, command.text, stdin, *where, cancel=console.cancel, **options)
    missing = (folder for folder in arguments.skills if not os.path.isdir(absolute(folder)))
    return noting(result, [note(no_such_folder(folder)) for folder in missing])


def noting(result: Result, notes: list[dict[str, str]]) -> Result:
    if notes:
        result.meta["notices"] = [*notes, *result.meta.get("notices", ())]
    return result


def check(arguments: Namespace) -> None:
    params_of(command_of(arguments))


def command_of(arguments: Namespace) -> Command:
    if arguments.ticket:
        return command_in(arguments.ticket)
    if (arguments.text is None) != bool(arguments.script_args):
        error = "There is both a command and a program." if arguments.script_args else "There is no command."
        raise Failure("invalid_params", error, f"Use {_FORMS}.")
    # Without `exec`, bash would take a program named `time` or `A=1` for its own syntax.
    text = f"exec -- {shlex.join(arguments.script_args)}" if arguments.script_args else arguments.text
    return Command(os.fsencode(text).decode(errors="surrogateescape"), arguments.cwd, arguments.session)


def _refused(runner: Runner, arguments: Namespace, error: Exception, caller: Caller | None = None) -> Result:
    """With a record, like any other refusal."""
    given = {"command": arguments.text or shlex.join(arguments.script_args), "session": arguments.session}
    request = Request(arguments.skill, Trace.begin(), "shell", given, caller=caller or Caller())
    result = flow.refuse(request, error, runner._audit)
    return settled(arguments.ticket, result) if arguments.ticket else result
