"""Where a long-lived runner's sockets are, and the messages on them. It imports as little as `client`."""

import _socket
import marshal
import os

from runner.base.early_home import state_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

BACKLOG = 2048
_LONGEST_ADDRESS = 100


def address() -> str:
    """That of `runner serve`."""
    return os.path.join(state_folder(), "server", "exec.sock")


def daemons() -> list[str]:
    """Their sockets, the oldest first."""
    folder = os.path.join(state_folder(), "daemon")
    try:
        return [os.path.join(folder, name) for name in sorted(os.listdir(folder)) if name.endswith(".sock")]
    except OSError:
        return []


def connected(path: str, patience: float) -> _socket.socket:
    """Raises OSError, also where a sandbox around this command forbids sockets."""
    if os.stat(path).st_uid != os.geteuid():
        raise PermissionError
    server = _socket.socket(_socket.AF_UNIX)
    try:
        server.settimeout(patience)
        at(path, server.connect)
    except OSError:
        server.close()
        raise
    return server


def at(path: str, bind_or_connect: "Callable[[str], object]") -> None:
    """A path that is too long for an address is reached from its folder, so no other thread may be using ours."""
    if len(os.fsencode(path)) <= _LONGEST_ADDRESS:
        bind_or_connect(path)
        return
    here = os.open(".", getattr(os, "O_PATH", os.O_RDONLY))
    try:
        os.chdir(os.path.dirname(path))
        bind_or_connect(os.path.basename(path))
    finally:
        os.fchdir(here)
        os.close(here)


def send(peer: _socket.socket, message: "Any") -> None:
    content = marshal.dumps(message, 4)
    peer.sendall(len(content).to_bytes(4) + content)


def receive(peer: _socket.socket) -> "Any":
    """Raises EOFError. The peer is a process of the same user."""
    return marshal.loads(_exactly(peer, int.from_bytes(_exactly(peer, 4))))


def _exactly(peer: _socket.socket, count: int) -> bytearray:
    content = bytearray()
    while len(content) < count:
        if not (more := peer.recv(min(count - len(content), 2**20))):
            raise EOFError
        content += more
    return content
