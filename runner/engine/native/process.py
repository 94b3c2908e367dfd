"""The runner's end of the launcher."""

import os
import socket
import subprocess
import sys
import threading

from runner.base.forks import kept_from_forks, no_fork
from runner.base.home import PACKAGE
from runner.base.programs import Process
from runner.engine.native.delegation import systemd_env

PYTHON = os.path.realpath(getattr(sys, "_base_executable", sys.executable))
START_SECONDS = 30


class LaunchError(Exception):
    """Names the step that the kernel refused."""


def interpreter_env() -> dict[str, str]:
    """Some builds of Python find their own library only through this variable."""
    own = os.path.join(sys.base_prefix, "lib")
    return {"LD_LIBRARY_PATH": own} if own in os.environ.get("LD_LIBRARY_PATH", "").split(":") else {}


def _socket_pair(kind: socket.SocketKind = socket.SOCK_STREAM) -> tuple[socket.socket, socket.socket]:
    with no_fork:
        ours, theirs = socket.socketpair(type=kind)
        return kept_from_forks(ours), kept_from_forks(theirs)


class Launcher:
    """Starts in the background, while the runner goes on with the call."""

    def __init__(self, wrapper: list[str]) -> None:
        self._socket, theirs = _socket_pair(socket.SOCK_SEQPACKET)
        self._socket.settimeout(START_SECONDS)
        self._starting = threading.Lock()
        self._problem: str | None = None
        self._is_up = False
        first_step = f"from {__package__}.launcher.restart import main; main()"
        program = f"import sys; sys.path.append({str(PACKAGE.parent)!a}); {first_step}"
        env = (systemd_env() if wrapper else {}) | interpreter_env()
        with no_fork, theirs:
            self._process = Process(
                [*wrapper, PYTHON, "-IS", "-Xutf8", "-c", program],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                cwd="/",
                env=env | {"LANG": "C.UTF-8"},
                start_new_session=True,  # no terminal, and no Ctrl-C
            )
        self.pid = self._process.pid

    def wait_until_up(self) -> None:
        with self._starting:
            if not self._is_up and not self._problem:
                try:
                    self._is_up = bool(self._socket.recv(1))
                except OSError:
                    self._process.kill()
                if not self._is_up:
                    last_words = self._process.communicate()[1].decode(errors="replace").strip().splitlines()
                    self._problem = last_words[-1] if last_words else "the launcher did not start"
        if self._problem:
            raise LaunchError(self._problem)

    def has_died(self) -> bool:
        return self._is_up and self._process.poll() is not None

    def fork_keeper(self, cgroups: list[int]) -> tuple[socket.socket, socket.socket]:
        """Returns the keeper's control socket and the sandbox's channel."""
        self.wait_until_up()
        (control, its_control), (channel, its_channel) = _socket_pair(), _socket_pair()
        with no_fork, its_control, its_channel:
            socket.send_fds(self._socket, [b"."], [its_control.fileno(), its_channel.fileno(), *cgroups])
        control.settimeout(START_SECONDS)
        channel.settimeout(None)  # whatever default the host program has set
        return control, channel

    def close(self) -> None:
        self._socket.close()
        self._process.kill()
        self._process.wait()
        if self._process.stderr:
            self._process.stderr.close()
