"""The server's half of `client`: lets in this user's commands, each on a thread that is in the client's folder."""

import os
import socket
import struct
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from typing import Any

from runner.base.failure import Failure
from runner.fronts.daemon.client import identity, receive, send
from runner.fronts.daemon.visit import Declined, Visit

_CLONE_FS = 0x200
_SOL_LOCAL, _LOCAL_PEERCRED = 0, 1


class Door:
    def __init__(
        self,
        answer: Callable[[Visit], None],
        stopping: threading.Event,
        questions: Mapping[str, Callable[..., object]] | None = None,
    ) -> None:
        """`questions` are answered for any installation of the runner, so that a new one can stop an old one."""
        self._answer, self._stopping, self._questions = answer, stopping, questions or {}
        self._identity, self._umask = identity(), os.umask(0o077)
        os.umask(self._umask)

    def serve(self, listener: socket.socket) -> None:
        while not self._stopping.is_set():
            try:
                threading.Thread(target=self._attend, args=[listener.accept()[0]], daemon=True).start()
            except (OSError, RuntimeError):  # out of descriptors or threads, for now
                self._stopping.wait(0.1)

    def _attend(self, client: socket.socket) -> None:
        with client, suppress(Declined, Failure, OSError, EOFError):
            if user_of(client) != os.geteuid():
                return
            verb, *details = receive(client)
            if verb == "call" and details[0] == self._identity:
                self._call(client, *details[1:])
            elif isinstance(verb, str) and verb in self._questions:
                send(client, self._questions[verb](*details))

    def _call(self, client: socket.socket, argv: list[str], folder: str, umask: int, *its_own: Any) -> None:
        visit = Visit(client, self._stopping, argv, *its_own)
        with closing(visit), _standing_in(folder, umask, self._umask):
            self._answer(visit)


def user_of(peer: socket.socket) -> int:
    if sys.platform == "linux":
        return int(struct.unpack("iII", peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[1])
    return int(struct.unpack_from("II", peer.getsockopt(_SOL_LOCAL, _LOCAL_PEERCRED, 76))[1])


def take_own_folder() -> bool:
    """Gives this thread, and those that it starts, a working folder and a umask of their own, where the system can."""
    import ctypes

    return sys.platform == "linux" and not ctypes.CDLL(None).unshare(_CLONE_FS)


@contextmanager
def _standing_in(folder: str, umask: int, own_umask: int) -> Iterator[None]:
    if not take_own_folder():
        if not (os.path.samefile(folder, ".") and umask == own_umask):
            raise Declined
        yield
        return
    os.umask(umask)
    try:
        os.chdir(folder)
        yield
    finally:
        os.chdir("/")  # for the threads that outlive the call
        os.umask(own_umask)
