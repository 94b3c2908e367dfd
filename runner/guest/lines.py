"""Connections in the sandbox whose bytes are carried over the channel, within a window in each direction."""

from __future__ import annotations

import _socket  # `socket` itself would add a third to a container's start
import select
import struct
import time

from .frames import CHUNK
from .layout import WINDOW

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .link import Link


class _Connection:
    def __init__(self, number: int, end: _socket.socket, peer_port: int) -> None:
        self.number, self.end, self.peer_port = number, end, peer_port
        self.unwritten: list[memoryview] = []
        self.may_send, self.written = WINDOW, 0
        self.is_reading = True
        self.is_gone = False
        self.last_word: str | None = None
        """`eof`, `close` or `reset`, to follow what is unwritten."""


class Lines:
    def __init__(self, host: Link, kind: str) -> None:
        """`kind` is that of their frames."""
        self._host, self._kind = host, kind
        self._by_number: dict[int, _Connection] = {}
        self._by_descriptor: dict[int, _Connection] = {}
        self._moved_at = 0.0

    def interests(self) -> dict[int, int]:
        wanted = {}
        for descriptor, each in self._by_descriptor.items():
            events = select.POLLIN if each.is_reading and each.may_send else 0
            if events := events | (select.POLLOUT if each.unwritten else 0):
                wanted[descriptor] = events
        return wanted

    def handle(self, descriptor: int, events: int) -> None:
        if connection := self._by_descriptor.get(descriptor):
            if events & ~select.POLLOUT and connection.is_reading and connection.may_send:
                self._read(connection)
            if events & ~select.POLLIN:
                self._write(connection)

    def obey(self, message: dict[str, Any], body: bytes) -> None:
        if connection := self._by_number.get(message["number"]):
            if (step := message["step"]) == "took":
                connection.may_send += message["size"]
            elif step == "data":
                connection.unwritten.append(memoryview(body))
            else:
                connection.last_word = "reset" if message.get("reset") else step
            self._write(connection)

    def _tell(self, step: str, number: int, body: bytes = b"", **fields: object) -> None:
        self._moved_at = time.monotonic()
        self._host.send(self._kind, body, step=step, number=number, **fields)

    def _add(self, number: int, end: _socket.socket, peer_port: int = 0) -> None:
        end.setblocking(False)
        tried(end.setsockopt, _socket.IPPROTO_TCP, _socket.TCP_NODELAY, 1)
        self._by_number[number] = self._by_descriptor[end.fileno()] = _Connection(number, end, peer_port)

    def _read(self, connection: _Connection) -> None:
        try:
            data = connection.end.recv(min(CHUNK, connection.may_send))
        except BlockingIOError:
            return
        except OSError:
            connection.is_reading = False
            self._lose(connection)
            return
        connection.may_send -= len(data)
        connection.is_reading = bool(data)
        self._tell("data" if data else "eof", connection.number, data)

    def _write(self, connection: _Connection) -> None:
        unwritten = connection.unwritten
        try:
            while unwritten and not connection.is_gone:
                connection.written += (size := connection.end.send(unwritten[0]))
                unwritten[:1] = [unwritten[0][size:]] if size < len(unwritten[0]) else []
        except BlockingIOError:
            pass
        except OSError:
            self._lose(connection)
        if connection.is_gone:
            unwritten.clear()
        if connection.written >= WINDOW // 4:
            self._tell("took", connection.number, size=connection.written)
            connection.written = 0
        if connection.last_word and not unwritten:
            self._end(connection)

    def _end(self, connection: _Connection) -> None:
        word, connection.last_word = connection.last_word, None
        if word == "reset":
            tried(connection.end.setsockopt, _socket.SOL_SOCKET, _socket.SO_LINGER, struct.pack("ii", 1, 0))
        else:
            tried(connection.end.shutdown, _socket.SHUT_WR)
        if word != "eof":
            del self._by_number[connection.number], self._by_descriptor[connection.end.fileno()]
            connection.end.close()

    def _lose(self, connection: _Connection) -> None:
        if not connection.is_gone:
            connection.is_gone, connection.is_reading = True, False
            self._tell("gone", connection.number)


def tried(step: Any, *arguments: object) -> Any:
    try:
        return step(*arguments)
    except OSError:
        return None
