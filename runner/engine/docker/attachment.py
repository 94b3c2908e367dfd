"""A container's attached streams, as a plain pair of reading and writing."""

import selectors
import socket
import ssl
import struct
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from docker import transport

from runner.base.forks import kept_from_forks
from runner.guest.frames import CHUNK
from runner.images.daemon import PIPE_ERRORS

T = TypeVar("T")
_HEADER = struct.Struct(">BxxxI")
_STDOUT = 1


class Attachment:
    """A thread sorts stdout from stderr, so that what is left is a socket, whatever carries the daemon's API.

    Connect and make it inside `no_fork`: the container ends only when every copy of the connection is closed.
    """

    def __init__(self, attached: Any) -> None:
        self.last_words = b""
        """The end of the container's stderr, which only the supervisor writes."""
        self._waits: dict[str, float] = {}
        self._attached = attached
        remote = getattr(attached, "_sock", None) or attached  # the SDK hands out a plain socket's reading half
        kept_from_forks(remote).settimeout(None)
        self._remote = _like_a_socket(remote)
        self._stdout, self._inlet = socket.socketpair()
        for end in (self._stdout, self._inlet):
            kept_from_forks(end).settimeout(None)
        threading.Thread(target=self._sort, name="skill-attachment", daemon=True).start()

    def _sort(self) -> None:
        pending = bytearray()
        with self._inlet, suppress(OSError, ValueError):
            while data := self._remote.recv(CHUNK):
                pending += data
                while len(pending) >= _HEADER.size:
                    stream, size = _HEADER.unpack_from(pending)
                    if len(pending) < (end := _HEADER.size + size):
                        break
                    if stream == _STDOUT:
                        self._inlet.sendall(pending[_HEADER.size : end])
                    else:
                        self.last_words = (self.last_words + pending[_HEADER.size : end])[-1000:]
                    del pending[:end]

    def read(self, size: int) -> bytes:
        return self._timed("read", self._stdout.recv, size)

    def write(self, data: bytes) -> None:
        self._timed("write", self._remote.sendall, data)

    def _timed(self, name: str, step: Callable[[Any], T], argument: object) -> T:
        self._waits[name] = time.monotonic()
        try:
            return step(argument)
        finally:
            self._waits.pop(name, None)

    def waiting_since(self) -> float:
        """When the read or write began that has not come back yet, or else now."""
        return min(self._waits.copy().values(), default=time.monotonic())

    def has_spoken(self) -> bool:
        return _is_ready(self._stdout, selectors.EVENT_READ, 0)

    def hang_up(self) -> None:
        for end in (self._stdout, self._remote):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self.hang_up()
        for part in (self._stdout, getattr(self._attached, "_response", None), self._attached, self._remote):
            with suppress(OSError, AttributeError, *PIPE_ERRORS):
                part.close()  # type: ignore[union-attr]


def _like_a_socket(remote: socket.socket) -> "socket.socket | _NamedPipe | _SharedTls":
    if isinstance(remote, getattr(transport, "NpipeSocket", ())):  # the SDK has it only on Windows
        return _NamedPipe(remote)
    return _SharedTls(remote) if isinstance(remote, ssl.SSLSocket) else remote


class _NamedPipe:
    """The SDK's pipe fails with errors of its own, also at its end and at any use after a shutdown."""

    def __init__(self, pipe: Any) -> None:
        self.close = pipe.close
        self._pipe = pipe

    def recv(self, size: int) -> bytes:
        """Not by the pipe's own `recv`, which has no event to wait on, and can take a write's end for its own."""
        content = bytearray(size)
        return bytes(content[: self._using(self._pipe.recv_into, content)])

    def sendall(self, data: bytes) -> None:
        self._using(self._pipe.sendall, data)

    def shutdown(self, how: int) -> None:
        self._using(self._pipe.shutdown, how)

    def _using(self, step: Callable[[Any], T], argument: object) -> T:
        try:
            return step(argument)
        except PIPE_ERRORS as error:
            raise ConnectionError(str(error)) from None


class _SharedTls:
    """OpenSSL does not let one thread read while another writes, so they take turns and wait outside."""

    def __init__(self, connection: ssl.SSLSocket) -> None:
        connection.setblocking(False)
        self.close = connection.close
        self._connection = connection
        self._turn = threading.Lock()

    def recv(self, size: int) -> bytes:
        return self._in_turn(lambda: self._connection.recv(size))

    def sendall(self, data: bytes) -> None:
        while data:
            data = data[self._in_turn(lambda: self._connection.send(data)) :]  # noqa: B023

    def shutdown(self, how: int) -> None:
        socket.socket.shutdown(self._connection, how)

    def _in_turn(self, step: Callable[[], T]) -> T:
        while True:
            try:
                with self._turn:
                    return step()
            except ssl.SSLWantReadError:
                _is_ready(self._connection, selectors.EVENT_READ, 1)
            except ssl.SSLWantWriteError:
                _is_ready(self._connection, selectors.EVENT_WRITE, 1)
            except ssl.SSLError as error:
                raise ConnectionError(str(error)) from None


def _is_ready(end: socket.socket, event: int, seconds: float) -> bool:
    with selectors.DefaultSelector() as selector:
        selector.register(end, event)
        return bool(selector.select(seconds))
