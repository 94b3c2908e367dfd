"""Listeners on the host's loopback that lead to a session's. The sandbox can only answer, and dials nothing."""

import socket
import sys
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

from runner.base.forks import kept_from_forks, no_fork
from runner.gateway.streams import GuestStream, ServerStream, Stream

MOST_PORTS, MOST_CONNECTIONS = 16, 256
FIRST_UNPRIVILEGED = 1024
_LOOK_SECONDS = 0.5

Dial = Callable[[int, Callable[[GuestStream], None]], None]


class Ports:
    def __init__(self, allowed: Iterable[int | str], dial: Dial) -> None:
        self._allowed, self._dial = set(allowed), dial
        self._listeners: dict[int, socket.socket] = {}
        self._urls: dict[int, str] = {}
        self._connections: set[socket.socket] = set()

    @property
    def urls(self) -> dict[int, str]:
        """By the port in the sandbox."""
        return self._urls

    def follow(self, listened_on: Iterable[int]) -> None:
        wanted = [port for port in listened_on if {port, "any"} & self._allowed]
        for port in self._listeners.keys() - wanted:
            _shut(self._listeners.pop(port))
        for port in wanted:
            if port not in self._listeners and len(self._listeners) < MOST_PORTS:
                self._listeners[port] = listener = _listen(port)
                threading.Thread(target=self._accept, args=(listener, port), name="skill-port", daemon=True).start()
        self._urls = {port: f"http://127.0.0.1:{each.getsockname()[1]}" for port, each in self._listeners.items()}

    def _accept(self, listener: socket.socket, port: int) -> None:
        with listener:
            while self._listeners.get(port) is listener:
                with suppress(OSError):
                    connection = kept_from_forks(listener.accept()[0])
                    if len(self._connections) >= MOST_CONNECTIONS:
                        connection.close()
                        continue
                    self._connections.add(connection)
                    self._dial(port, partial(self._carry, connection))

    def _carry(self, connection: socket.socket, inside: GuestStream) -> None:
        try:
            connection.settimeout(None)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            outside = ServerStream(connection, lambda *_: None)
            inwards = threading.Thread(target=_pump, args=(outside, inside), name="skill-port", daemon=True)
            inwards.start()
            _pump(inside, outside)
            inwards.join(_LOOK_SECONDS)
        finally:
            self._connections.discard(connection)
            _shut(connection)
            connection.close()

    def close(self) -> None:
        self._allowed = set()
        self.follow(())
        for connection in [*self._connections]:
            _shut(connection)


def _listen(port: int) -> socket.socket:
    with no_fork:
        listener = kept_from_forks(socket.socket())
    if sys.platform == "linux":  # elsewhere it would let this take a port that another program listens on
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind(("127.0.0.1", port if port >= FIRST_UNPRIVILEGED else 0))
    except OSError:
        listener.bind(("127.0.0.1", 0))
    listener.listen(128)
    listener.settimeout(_LOOK_SECONDS)  # only on Linux does a shutdown wake `accept`
    return listener


def _pump(source: Stream, target: Stream) -> None:
    with suppress(OSError, ValueError):
        try:
            while data := source.read():
                target.write(data)
        finally:
            target.finish()


def _shut(end: socket.socket) -> None:
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
