"""A shell's connections with the runner itself: its programs' to the desk, and those from forwarded ports."""

from __future__ import annotations

import _socket
import select
import sys
import time

from .layout import DESK, MOST_AT_THE_DESK
from .lines import Lines, tried
from .marks import command_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .link import Link

RECOUNT_SECONDS = 10
_LISTENING = b"0A"
_V6_LOOPBACK = bytes(15) + b"\1"
_REACHED_AT = {
    **dict.fromkeys([bytes(4), b"\x7f\0\0\1", bytes(10) + b"\xff\xff\x7f\0\0\1"], "127.0.0.1"),
    **dict.fromkeys([bytes(16), _V6_LOOPBACK], "::1"),
}
"""The gateway's own listeners have other addresses."""


class Doors(Lines):
    """Lines to the desk have odd numbers, and the runner gives its own even ones."""

    def __init__(self, host: Link) -> None:
        super().__init__(host, "line")
        self._count = -1
        self._ports: dict[int, str] = {}
        self._sockets: list[bytes] = []
        self._recount_at = 0.0
        self._desk = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM | _socket.SOCK_NONBLOCK)
        self._desk.bind(DESK)
        self._desk.listen(64)

    def interests(self) -> dict[int, int]:
        has_room = sum(number % 2 for number in self._by_number) < MOST_AT_THE_DESK
        return super().interests() | ({self._desk.fileno(): select.POLLIN} if has_room else {})

    def handle(self, descriptor: int, events: int) -> None:
        if descriptor != self._desk.fileno():
            super().handle(descriptor, events)
        elif accepted := tried(self._desk._accept):  # type: ignore[attr-defined]
            self._count += 2
            self._add(self._count, end := _socket.socket(fileno=accepted[0]))
            asker = tried(end.getsockopt, _socket.SOL_SOCKET, _socket.SO_PEERCRED, 12) or b""  # its pid comes first
            self._tell("open", self._count, command=command_of(int.from_bytes(asker[:4], sys.byteorder)))

    def obey(self, message: dict[str, Any], body: bytes) -> None:
        if message["step"] == "dial":
            self._dial(message["number"], message["port"])
        else:
            super().obey(message, body)

    def _dial(self, number: int, port: int) -> None:
        address = self._ports.get(port, "127.0.0.1")
        self._add(number, end := _socket.socket(_socket.AF_INET6 if ":" in address else _socket.AF_INET))
        end.connect_ex((address, port))  # a failure shows at the first read

    def glance_at_ports(self) -> None:
        """Listing them walks a table of the whole machine's, on the session's CPU time. Counting them does not."""
        if (sockets := _sockets_in_use()) != self._sockets or time.monotonic() >= self._recount_at:
            self._sockets, self._recount_at = sockets, time.monotonic() + RECOUNT_SECONDS
            self.tell_of_ports()

    def tell_of_ports(self, may_be_any: bool = True) -> None:
        if (ports := _listened_on() if may_be_any else {}) != self._ports:
            self._ports = ports
            self._host.send("ports", ports=sorted(ports)[:1000])


def _sockets_in_use() -> list[bytes]:
    counts = []
    for table in ("sockstat", "sockstat6"):
        if lines := tried(open, f"/proc/net/{table}", "rb"):
            with lines:
                counts += [row[2] for row in map(bytes.split, lines) if row[0].startswith(b"TCP")]
    return counts


def _listened_on() -> dict[int, str]:
    found = {}
    for table in ("tcp6", "tcp"):
        if lines := tried(open, f"/proc/net/{table}", "rb"):
            with lines:
                rows = [row[1].partition(b":") for row in map(bytes.split, lines) if row[3] == _LISTENING]
            for words, _, port in rows:
                address = (int(words[at : at + 8], 16).to_bytes(4, sys.byteorder) for at in range(0, len(words), 8))
                if reached_at := _REACHED_AT.get(b"".join(address)):
                    found[int(port, 16)] = reached_at
    return found
