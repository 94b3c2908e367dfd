"""The server's half of `client`: lets in this user's commands, each on a thread that is in the client's folder."""

import ctypes
import os
import socket
import struct
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from typing import Any

from runner.base.failure import Failure
from runner.fronts.daemon.client import identity, split_at_verb
from runner.fronts.daemon.visit import Declined, Visit
from runner.fronts.daemon.wire import receive, send

REMEMBERED_REFUSALS = 10
_CLONE_FS = 0x200
_SOL_LOCAL, _LOCAL_PEERCRED = 0, 1
_unshare = ctypes.CDLL(None).unshare if sys.platform == "linux" else None


class Door:
    def __init__(
        self,
        answer: Callable[[Visit], None],
        stopping: threading.Event,
        describe: Callable[[], dict[str, Any]],
        questions: Mapping[str, Callable[..., object]] | None = None,
    ) -> None:
        """`status` and `questions` are answered for any installation, so that a new one can stop an old one."""
        self._answer, self._stopping, self._describe = answer, stopping, describe
        self._questions = {"status": self._status, **(questions or {})}
        self._identity, self._umask = identity(), os.umask(0o077)
        os.umask(self._umask)
        self._started, self._refusals = time.time(), deque[dict[str, Any]](maxlen=REMEMBERED_REFUSALS)

    def open(self, listener: socket.socket) -> None:
        threading.Thread(target=self._serve, args=[listener], name="door", daemon=True).start()

    def _serve(self, listener: socket.socket) -> None:
        while not self._stopping.is_set():
            try:
                threading.Thread(target=self._attend, args=[listener.accept()[0]], daemon=True).start()
            except (OSError, RuntimeError):  # out of descriptors or threads, for now
                self._stopping.wait(0.1)

    def _attend(self, client: socket.socket) -> None:
        with client, suppress(Failure, OSError, EOFError):
            if user_of(client) != os.geteuid():
                return
            kind, *details = receive(client)
            if kind in ("call", "probe"):
                self._call(client, kind == "probe", *details)
            elif isinstance(kind, str) and kind in self._questions:
                send(client, self._questions[kind](*details))

    def _call(self, client: socket.socket, is_probe: bool, who: dict[str, object], argv: list[str], *rest: Any) -> None:
        try:
            if other := next((name for name, value in self._identity.items() if who.get(name) != value), None):
                raise Declined(f"the command has another {other}")
            pid, folder, umask, *its_own = rest
            visit = Visit(client, self._stopping, argv, pid, *its_own)
            with closing(visit), _standing_in(folder, umask, self._umask):
                self._answer(visit)
        except Declined as declined:
            if not is_probe:
                verb = "".join(split_at_verb(argv)[1][:1])
                self._refusals.append({"time": time.time(), "command": verb, "why": str(declined)})
            send(client, ("decline", str(declined), declined.takes_others))

    def _status(self) -> dict[str, Any]:
        return {"pid": os.getpid(), "started": self._started, **self._describe(), "refusals": list(self._refusals)}


def user_of(peer: socket.socket) -> int:
    if sys.platform == "linux":
        return int(struct.unpack("iII", peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[1])
    return int(struct.unpack_from("II", peer.getsockopt(_SOL_LOCAL, _LOCAL_PEERCRED, 76))[1])


def take_own_folder() -> bool:
    """Gives this thread, and those that it starts, a working folder and a umask of their own, where the system can."""
    return bool(_unshare and not _unshare(_CLONE_FS))


@contextmanager
def _standing_in(folder: str, umask: int, own_umask: int) -> Iterator[None]:
    if not take_own_folder():
        if not (os.path.samefile(folder, ".") and umask == own_umask):
            raise Declined("the command has another folder or umask, and threads cannot differ in those here")
        yield
        return
    os.umask(umask)
    try:
        os.chdir(folder)
        yield
    finally:
        os.chdir("/")  # for the threads that outlive the call
        os.umask(own_umask)
