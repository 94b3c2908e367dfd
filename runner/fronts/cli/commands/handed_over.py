"""Runs the command lines that clients hand over, but only where the result is the same as without a server."""

import os
import threading
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from functools import partial
from typing import Any, NoReturn

from runner import __version__
from runner.api import Runner, ServingRunner
from runner.base.failure import Failure
from runner.base.paths import absolute, as_spelt
from runner.base.words import listed
from runner.config.load import load_config
from runner.fronts.cli.arguments import add_common, is_verbose, split_at_dashes
from runner.fronts.cli.commands import exec as exec_
from runner.fronts.cli.commands import finding, shell
from runner.fronts.cli.console import tell
from runner.fronts.cli.verbosity import this_thread_logging_to
from runner.fronts.daemon.circumstances import differ_by_process, has_other_limits, other_variables
from runner.fronts.daemon.client import split_at_verb
from runner.fronts.daemon.visit import Declined, Visit


class _Grammar(ArgumentParser):
    """Help and errors are left to the client."""

    def __init__(self, verb: str, define: Callable[[ArgumentParser], None]) -> None:
        super().__init__(add_help=False, allow_abbrev=False)
        define(self)
        add_common(self)
        self.set_defaults(config=None, verbose=False, engine=None, command=verb)
        self._takes_dashes, self.usage = verb in ("exec", "shell"), verb  # or each parse formats it
        self._parsing = threading.Lock()

    def read(self, words: list[str]) -> Namespace:
        arguments = Namespace()
        words = shell.unpack_shell(words, arguments, self) if self.usage == "shell" else words
        words, arguments.script_args = split_at_dashes(words) if self._takes_dashes else (words, [])
        with self._parsing:
            return self.parse_intermixed_args(words, arguments)

    def error(self, message: str) -> NoReturn:
        raise Declined("the command line is wrong, or asks for help", takes_others=True)


class Clients:
    def __init__(
        self,
        elder: ServingRunner,
        working: Callable[[Visit], AbstractContextManager[None]],
        in_a_session: shell.InASession | None = None,
    ) -> None:
        """Only a daemon keeps sessions for the command line, and only a daemon obeys `daemon: off`."""
        self._elder, self._working, self._in_a_session = elder, working, in_a_session
        self._grammars = {
            "exec": _Grammar("exec", exec_.define_exec),
            "shell": _Grammar("shell", shell.define_shell),
            "list": _Grammar("list", finding.define_list),
            "search": _Grammar("search", finding.define_search),
        }
        self._at_work: set[Visit] = set()
        self._served = 0

    def answer(self, visit: Visit) -> None:
        """Raises Declined."""
        before, (verb, *words) = split_at_verb(visit.argv)
        arguments = self._grammars[verb].read([*before, *words])
        self._require_the_same_result(visit, arguments)
        with self._working(visit), ExitStack() as stack:
            content = visit.accept(exec_.file_named_by(arguments) if verb == "exec" else None, exec_.MOST_READ + 1)
            runner = stack.enter_context(self._runner_for(arguments, visit))
            if is_verbose(arguments, visit.environment):
                stack.enter_context(this_thread_logging_to(partial(tell, visit)))
                tell(visit, f"runner.daemon: handed over to the pid {os.getpid()}")
            if verb == "exec":
                visit.end(exec_.answer(runner, arguments, visit, content))
            elif verb == "shell":
                visit.end(shell.answer(runner, arguments, visit, self._in_a_session))
            else:
                visit.end(finding.answer(runner, arguments, visit))

    def describe(self) -> dict[str, Any]:
        services = self._elder.services
        own = {"version": __version__, "config": self._elder._options.config}
        own_work = {"commands": len(self._at_work), "served": self._served}
        return (
            own | own_work | {"warm": services.spares.described(), "sessions": services.sessions.described(None, None)}
        )

    def _require_the_same_result(self, visit: Visit, arguments: Namespace) -> None:
        elder, is_for_a_session = self._elder, getattr(arguments, "session", None) is not None
        if (absolute(arguments.config) if arguments.config else None) != elder._options.config:
            raise Declined("the command has another --config")
        try:
            config = load_config(elder._home, elder._options.config)
        except Failure:
            raise Declined("the host config cannot be read", takes_others=True) from None
        if names := other_variables(visit.environment, config, arguments.engine):
            raise Declined(f"the command has another {listed(names)}")
        if has_other_limits(visit.pid, elder.services, config):
            raise Declined("the command's cgroup has other limits")
        if self._in_a_session and config.daemon == "off":
            raise Declined(f"{config.path} has `daemon: off`")
        if is_for_a_session and not self._in_a_session:
            raise Declined("only a daemon keeps sessions")
        if differ_by_process(shell.paths_in(arguments)):
            raise Declined("the command names a path in /dev or /proc", takes_others=True)
        if arguments.command != "shell" and not all(os.path.isdir(absolute(path)) for path in arguments.skills):
            raise Declined("--skills names no folder", takes_others=True)  # which the command warns of

    @contextmanager
    def _runner_for(self, arguments: Namespace, visit: Visit) -> Iterator[Runner]:
        runner = self._elder.sibling(
            self._elder.services.for_one_command(),
            skill_paths=[absolute(path) for path in arguments.skills],
            workspace=as_spelt(arguments.workspace, visit.environment.get("PWD")),
            engine=arguments.engine,
            is_routed=bool(getattr(arguments, "ticket", None)),
            keeps_last_good=False,
            environment=visit.environment,
            is_command_line=True,
        )
        self._at_work.add(visit)
        self._served += 1
        try:
            with closing(runner):
                yield runner
        finally:
            self._at_work.remove(visit)
