"""The sandbox's way out: a name server and listeners on loopback. They carry bytes, and decide nothing."""

from __future__ import annotations

import _socket
import select
import time

from .lines import Lines, tried
from .link import wait_for

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .link import Link

FLUSH_SECONDS = 5
MOST_ANSWERS = 1024
MOST_QUESTIONS = 64


class Egress(Lines):
    _count = 0  # over all of a sandbox's calls, so that a late word on an old connection fits no new one

    def __init__(self, host: Link, most_open: int) -> None:
        super().__init__(host, "net")
        self._most_open = most_open
        self._answers: dict[bytes, bytes] = {}
        self._questions: dict[int, tuple[bytes, Any]] = {}
        self._listeners: dict[int, _socket.socket] = {}
        self._bound: set[tuple[str, int]] = set()
        self._next_search = self._ended_at = 0.0
        self._names = _socket.socket(_socket.AF_INET, _socket.SOCK_DGRAM | _socket.SOCK_NONBLOCK)
        tried(self._names.bind, ("127.0.0.1", 53))

    def close(self) -> None:
        for end in (self._names, *self._listeners.values(), *(each.end for each in self._by_number.values())):
            end.close()

    def interests(self) -> dict[int, int]:
        wanted = {self._names.fileno(): select.POLLIN} if len(self._questions) < MOST_QUESTIONS else {}
        if len(self._by_number) < self._most_open:  # else new ones wait their turn
            wanted |= dict.fromkeys(self._listeners, select.POLLIN)
        elif self._listeners and time.monotonic() > self._next_search:
            self._give_up_the_abandoned()
        return wanted | super().interests()

    def begin_again(self) -> None:
        """For a session's next command, which is to hear of its own refusals."""
        self._answers.clear()
        self._ended_at = 0.0

    def has_unsent(self) -> bool:
        """Once the skill's processes are gone: whether something that they wrote is still on its way, and moving."""
        self._ended_at = self._ended_at or time.monotonic()
        if time.monotonic() > max(self._moved_at, self._ended_at) + FLUSH_SECONDS:
            return False
        unaccepted = wait_for(dict.fromkeys(self._listeners, select.POLLIN), 0)
        return bool(unaccepted) or any(each.is_reading for each in self._by_number.values())

    def handle(self, descriptor: int, events: int) -> None:
        if descriptor in self._listeners:
            if len(self._by_number) < self._most_open and (accepted := tried(self._listeners[descriptor]._accept)):  # type: ignore[attr-defined]
                self._open(_socket.socket(fileno=accepted[0]), accepted[1][1])
        elif descriptor == self._names.fileno() and (asked := tried(self._names.recvfrom, 512)):
            self._ask(*asked)
        else:
            super().handle(descriptor, events)

    def obey(self, message: dict[str, Any], body: bytes) -> None:
        if message["step"] == "answer":
            self._answer(*self._questions.pop(message["number"]), body, message["listeners"])
        else:
            super().obey(message, body)

    def _ask(self, query: bytes, asker: Any) -> None:
        if known := self._answers.get(query[2:]):  # the first two bytes only pair it with its answer
            tried(self._names.sendto, query[:2] + known, asker)
        else:
            Egress._count += 1
            self._questions[Egress._count] = query, asker
            self._tell("ask", Egress._count, query)

    def _answer(self, query: bytes, asker: Any, answer: bytes, listeners: list[tuple[str, int]]) -> None:
        for place in {(address, port) for address, port in listeners} - self._bound:
            listener = _socket.socket(_socket.AF_INET, _socket.SOCK_STREAM | _socket.SOCK_NONBLOCK)
            try:
                listener.setsockopt(_socket.SOL_SOCKET, _socket.SO_REUSEADDR, 1)
                listener.bind(place)
                listener.listen(1024)
            except OSError:  # the skill has a server of its own on that port
                listener.close()
            else:
                self._bound.add(place)
                self._listeners[listener.fileno()] = listener
        if answer:
            if len(self._answers) < MOST_ANSWERS:
                self._answers[query[2:]] = answer[2:]
            tried(self._names.sendto, answer, asker)

    def _open(self, end: _socket.socket, peer_port: int) -> None:
        Egress._count += 1
        self._add(Egress._count, end, peer_port)
        address, port = end.getsockname()
        self._tell("open", Egress._count, address=address, port=port)

    def _give_up_the_abandoned(self) -> None:
        """Closing looks just like finishing to write, except that no process has the other end any more."""
        self._next_search = time.monotonic() + 0.05
        held = set()
        for table in ("tcp", "tcp6"):
            if lines := tried(open, f"/proc/net/{table}"):
                with lines:
                    rows = [line.split() for line in lines][1:]
                held |= {int(row[1].rpartition(":")[2], 16) for row in rows if row[9] != "0"}
        for connection in self._by_number.values():
            if held and not connection.is_reading and connection.peer_port not in held:
                self._lose(connection)
