"""Runs the command lines that clients hand over, but only where the result is the same as without a server."""

import copy
import os
import threading
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Mapping
from contextlib import closing, nullcontext, suppress
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn

from runner.api import Runner, ServingRunner
from runner.base.failure import Failure
from runner.base.paths import absolute, as_spelt
from runner.base.result import Result
from runner.base.words import printable
from runner.call.admit.breaker import Breakers
from runner.call.request import Caller
from runner.catalog.catalog import Catalog
from runner.config.load import load_config
from runner.config.model import BreakerSettings, Config
from runner.fronts.cli.arguments import add_common, split_at_dashes
from runner.fronts.cli.caller import caller_in, caller_of
from runner.fronts.cli.commands import shell
from runner.fronts.cli.commands.exec import MOST_READ, PASSED_ON, define_exec, options_of, params_of
from runner.fronts.cli.shell_output import ShellOutput, note
from runner.fronts.daemon.circumstances import differ_by_process, has_other_variables
from runner.fronts.daemon.control import say_ready, settle_in
from runner.fronts.daemon.process import Daemon
from runner.fronts.daemon.register import Entry
from runner.fronts.daemon.visit import Declined, Visit
from runner.policy.presets import preset_path

if TYPE_CHECKING:
    from runner.fronts.http.service import Service

_UNDERSTOOD = {*PASSED_ON, "skill", "skills", "workspace", "engine", "config", "json", "script_args"}
_UNDERSTOOD |= {"user", "roles", "conversation", "action", "params", "text", "session", "cwd"}
_ELSEWHERE = note(
    "This is a new session. The one of the same name was started with other variables, another config or another "
    "installation of the runner.",
    "To reach that one, call as you did then. See `runner daemon status`.",
)


class _Grammar(ArgumentParser):
    """Help and errors are left to the client."""

    def __init__(self, verb: str, define: Callable[[ArgumentParser], None]) -> None:
        super().__init__(add_help=False, allow_abbrev=False)
        define(self)
        add_common(self)
        self._verb = self.usage = verb  # or each parse formats it
        self._parsing = threading.Lock()

    def read(self, argv: list[str]) -> Namespace:
        argv = [*argv[0].split("=", 1), *argv[1:]]
        config, argv = (argv[1], argv[2:]) if argv[0] == "--config" else (None, argv)
        if argv[0] != self._verb:
            raise Declined
        words, script_args = split_at_dashes(argv[1:])
        with self._parsing:
            arguments = self.parse_intermixed_args(words, Namespace(config=config, script_args=script_args))
            if any(value != self.get_default(key) for key, value in vars(arguments).items() if key not in _UNDERSTOOD):
                raise Declined
        return arguments

    def error(self, message: str) -> NoReturn:
        raise Declined


class _NoBreakers(Breakers):
    """A command that runs by itself remembers no failures."""

    def guard(self, *_: Any) -> Any:
        return nullcontext()


class _Clients:
    def __init__(self, elder: ServingRunner, grammar: _Grammar) -> None:
        self._elder, self._grammar = elder, grammar
        self._services = copy.copy(elder.services)
        self._services.breakers = _NoBreakers(BreakerSettings())

    def _arguments_of(self, visit: Visit, config: Config) -> Namespace:
        arguments = self._grammar.read(visit.argv)
        if (
            (absolute(arguments.config) if arguments.config else None) != self._elder._options.config
            or has_other_variables(visit.environment, config, arguments.engine)
            or differ_by_process(shell.paths_in(arguments))
        ):
            raise Declined
        return arguments

    def _runner_for(self, arguments: Namespace, environment: Mapping[str, str]) -> Runner:
        runner = self._elder.sibling(
            skill_paths=[absolute(path) for path in arguments.skills],
            workspace=as_spelt(arguments.workspace, environment.get("PWD")),
            engine=arguments.engine,
            keeps_last_good=False,
            environment=environment,
        )
        runner._services = self._services
        return runner


class ExecClients(_Clients):
    """Of `runner serve`."""

    def __init__(self, service: "Service") -> None:
        super().__init__(service.runner, _Grammar("exec", define_exec))
        self._service = service

    def answer(self, visit: Visit) -> None:
        host, environment = self._service.host(), visit.environment
        arguments = self._arguments_of(visit, host.config)
        if (
            self._service.is_draining
            or host.config.restricted
            or host.config.path in host.services.last_good.problems
            or not all(os.path.isdir(absolute(path)) for path in arguments.skills)  # the command warns of that
        ):
            raise Declined
        given = arguments.params or ""
        file = given if given == "-" else os.path.expanduser(given[1:]) if given.startswith("@") else None
        try:
            params = params_of(arguments, visit.accept(file, MOST_READ + 1))
        except Failure as unreadable:
            params = unreadable
        options = options_of(arguments, environment, caller_in(arguments, environment))
        options |= {"action": arguments.action, "cancel": visit.cancel}
        options["progress"] = lambda line: visit.write(2, f"{printable(line)}\n".encode())
        with self._service.working(), closing(self._runner_for(arguments, environment)) as runner:
            result = runner.run(arguments.skill, params, **options)
            visit.write(1, f"{result.to_json()}\n".encode())
            visit.end(int(result.status != "success"))


class SessionClients(_Clients):
    """Of a daemon."""

    def __init__(self, daemon: Daemon) -> None:
        super().__init__(daemon.runner, _Grammar("shell", shell.define_shell))
        self._daemon = daemon

    def answer(self, visit: Visit) -> None:
        config = load_config(self._daemon.home, self._daemon.config)
        arguments = self._arguments_of(visit, config)
        if config.daemon == "off" or arguments.session is None:
            raise Declined
        with self._daemon.working(visit), closing(self._runner_for(arguments, visit.environment)) as runner:
            visit.accept()
            output, caller = ShellOutput(visit, arguments.json), None
            call = partial(shell.call, runner, arguments, visit.environment, visit, output, visit.cancel)
            try:
                caller = caller_of(arguments, visit.environment)
                result = self._registered(_entry_for(runner, arguments, caller), call)
            except Exception as error:
                result = shell.refused(runner, arguments, error, caller)
            visit.end(output.finish(result))

    def _registered(self, entry: Entry, call: Callable[[], Result]) -> Result:
        """The entry stays for as long as the client may believe that the session is there."""
        daemon = self._daemon
        is_new, is_also_elsewhere = daemon.register.claim(entry, daemon.id)
        result = call()
        is_held = daemon.holds(entry)
        with suppress(OSError):  # the command has run, so its result must get through
            if is_held or is_new or result.data.get("code") == "not_found":
                daemon.register.note(entry, daemon.id, is_held)
        return shell.noting(result, [_ELSEWHERE] if is_also_elsewhere and is_held else [])


def _entry_for(runner: Runner, arguments: Namespace, caller: Caller) -> Entry:
    """Raises Failure, so that a command which is plainly wrong does not use up the news of a lost session."""
    shell.check(arguments)
    with runner._using() as host:
        source = host.catalog.serving(arguments.skill).source
        _anchor(arguments, host.catalog)
        return Entry(arguments.session, source, host.scope, caller.user, caller.conversation)


def _anchor(arguments: Namespace, catalog: Catalog) -> None:
    """A session is decided on again between commands, when no thread is in the client's folder."""
    _, version = catalog.split(arguments.skill)
    if not os.path.isabs(catalog.locate(arguments.skill.removesuffix(f"@{version}" if version else ""))):
        arguments.skill = os.path.join(os.getcwd(), arguments.skill)
    if arguments.policy and not preset_path(arguments.policy):
        arguments.policy = os.path.join(os.getcwd(), arguments.policy)


def be_the_daemon(folder: str, config: str | None) -> None:
    settle_in(folder)
    daemon = Daemon(config)
    daemon.serve(SessionClients(daemon).answer, say_ready)
