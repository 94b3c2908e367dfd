"""The server's half of `runner exec`. It takes a call only if the result would be the same without it."""

import copy
import ctypes
import os
import re
import select
import socket
import struct
import threading
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from contextlib import closing, nullcontext, suppress
from shutil import which
from typing import Any, NoReturn

from runner.api import Runner
from runner.base.failure import Failure
from runner.base.paths import absolute, as_spelt
from runner.base.words import printable
from runner.call.admit.breaker import Breakers
from runner.config.model import BreakerSettings
from runner.fronts.cli.arguments import add_common, split_at_dashes
from runner.fronts.cli.caller import caller_in
from runner.fronts.cli.commands.exec import MOST_READ, PASSED_ON, define_exec, options_of, params_of
from runner.fronts.cli.exec_client import identity, receive, send
from runner.fronts.http.service import Service

CLONE_FS = 0x200
_UNDERSTOOD = {*PASSED_ON, "skill", "skills", "workspace", "engine", "config", "json", "params", "script_args"}
_UNDERSTOOD |= {"action", "user", "roles", "conversation"}
_MATTERS = re.compile(
    r"RUNNER_RESTRICTED|SKILL_PATH|HOME|XDG_(CONFIG|CACHE|STATE)_\w+|\w+_PROXY|SSL_\w+|REQUESTS_CA_BUNDLE"
    r"|(PIP|UV|NPM_CONFIG|DOCKER)_.+|KUBECONFIG",
    re.IGNORECASE,
)
"""What a call reads from the environment of its process, besides secrets."""


class _Declined(Exception):
    pass


class _Grammar(ArgumentParser):
    """Help and errors are left to the client."""

    def __init__(self) -> None:
        super().__init__(add_help=False, allow_abbrev=False)
        define_exec(self)
        add_common(self)
        self.usage = "exec"  # or each parse formats it
        self._parsing = threading.Lock()

    def read(self, argv: list[str]) -> Namespace:
        config, argv = (argv[1], argv[2:]) if argv[0] == "--config" else (None, argv)
        if argv[0] != "exec":
            raise _Declined
        words, script_args = split_at_dashes(argv[1:])
        with self._parsing:
            arguments = self.parse_intermixed_args(words, Namespace(config=config, script_args=script_args))
            if any(value != self.get_default(key) for key, value in vars(arguments).items() if key not in _UNDERSTOOD):
                raise _Declined
        return arguments

    def error(self, message: str) -> NoReturn:
        raise _Declined


class _HangUp(threading.Event):
    def __init__(self, client: socket.socket, stopping: threading.Event) -> None:
        super().__init__()
        self._client, self._stopping = client, stopping

    def is_set(self) -> bool:
        watch = select.poll()
        watch.register(self._client, select.POLLIN)
        return self._stopping.is_set() or bool(watch.poll(0))


class _NoBreakers(Breakers):
    """A command that runs by itself remembers no failures."""

    def guard(self, *_: Any) -> Any:
        return nullcontext()


class Clients:
    def __init__(self, service: Service) -> None:
        self._service, self._identity, self._grammar = service, identity(), _Grammar()
        self._unshare = ctypes.CDLL(None).unshare
        self._services = copy.copy(service.runner.services)
        self._services.breakers = _NoBreakers(BreakerSettings())

    def serve(self, listener: socket.socket) -> None:
        """Until the listener is shut down."""
        while not self._service.stopping.is_set():
            try:
                threading.Thread(target=self._attend, args=[listener.accept()[0]], daemon=True).start()
            except (OSError, RuntimeError):  # out of descriptors or threads, for now
                self._service.stopping.wait(0.1)

    def _attend(self, client: socket.socket) -> None:
        with client, suppress(_Declined, Failure, OSError, EOFError):
            _, uid, _ = struct.unpack("iII", client.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
            if uid != os.geteuid():
                return
            its_identity, *circumstances = receive(client)
            # From here this thread, and those that it starts, have a working folder and a umask of their own.
            if its_identity != self._identity or self._unshare(CLONE_FS):
                return
            argv, folder, umask, environment = circumstances
            own_umask = os.umask(umask)
            try:
                os.chdir(folder)
                self._answer(client, self._grammar.read(argv), environment)
            finally:
                os.chdir("/")  # for the threads that outlive the call
                os.umask(own_umask)

    def _answer(self, client: socket.socket, arguments: Namespace, environment: Mapping[str, str]) -> None:
        self._decline_if_different(arguments, environment)
        given = arguments.params or ""
        file = given if given == "-" else os.path.expanduser(given[1:]) if given.startswith("@") else None
        send(client, (file, MOST_READ + 1))
        try:
            params = params_of(arguments, receive(client))
        except Failure as unreadable:
            params = unreadable
        options = options_of(arguments, environment, caller_in(arguments, environment)) | {"action": arguments.action}
        sending, cancel = threading.Lock(), _HangUp(client, self._service.stopping)

        def progress(line: str) -> None:
            with sending:
                send(client, printable(line))

        with self._service.working(), closing(self._runner_for(arguments, environment)) as runner:
            result = runner.run(arguments.skill, params, progress=progress, cancel=cancel, **options)
            with sending:
                send(client, (result.to_json(), int(result.status != "success")))

    def _decline_if_different(self, arguments: Namespace, environment: Mapping[str, str]) -> None:
        host = self._service.host()
        names = {name for name in (*environment, *os.environ) if _MATTERS.fullmatch(name)}
        names |= {secret.env for secret in host.config.secrets.values()}
        paths = [arguments.skill, arguments.workspace, arguments.policy or "", *arguments.skills]
        if (
            self._service.is_draining
            or host.config.restricted
            or host.config.path in host.services.last_good.problems
            or (arguments.config and absolute(arguments.config)) != host.options.config
            or any(environment.get(name) != os.environ.get(name) for name in names)
            or _finds_another_node(environment.get("PATH", ""))
            or not all(os.path.isdir(absolute(path)) for path in arguments.skills)  # the command warns of that
            or any(path.startswith(("/dev/", "/proc/")) for path in paths)  # these differ by process
        ):
            raise _Declined

    def _runner_for(self, arguments: Namespace, environment: Mapping[str, str]) -> Runner:
        runner = self._service.runner.sibling(
            skill_paths=[absolute(path) for path in arguments.skills],
            workspace=as_spelt(arguments.workspace, environment.get("PWD")),
            engine=arguments.engine,
            keeps_last_good=False,
            environment=environment,
        )
        runner._services = self._services
        return runner


def _finds_another_node(path: str) -> bool:
    """Shells differ in PATH for many reasons, and only an install looks at this process's, for these."""
    return path != os.environ.get("PATH") and any(which(name, path=path) != which(name) for name in ("node", "npm"))
