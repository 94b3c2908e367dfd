"""The runner's end of a shell's own connections: from its programs to the desk, and to the ports that it listens on."""

import itertools
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from runner.base.channel import Channel, field
from runner.gateway.streams import GuestStream
from runner.guest.frames import BadFrame
from runner.guest.layout import MOST_AT_THE_DESK


class Lines:
    def __init__(self, channel: Channel, desk: Callable[[GuestStream, object], None]) -> None:
        """`desk` is also told which command the sandbox says is asking."""
        self._channel, self._desk = channel, desk
        self._open: dict[int, GuestStream] = {}
        self._numbers = itertools.count(2, 2)

    def hear(self, message: dict[str, Any], body: bytes) -> None:
        step, number = field(message, "step", str), field(message, "number", int)
        if step == "open":
            if not number % 2 or number in self._open or sum(each % 2 for each in [*self._open]) >= MOST_AT_THE_DESK:
                raise BadFrame("a line that it had no right to open")
            self._serve(number, lambda stream: self._desk(stream, message.get("command")))
        elif stream := self._open.get(number):
            stream.hear(step, field(message, "size", int) if step == "took" else 0, body)

    def dial(self, port: int, carry: Callable[[GuestStream], None]) -> None:
        def dial_and_carry(stream: GuestStream) -> None:
            stream.tell("dial", port=port)
            carry(stream)

        self._serve(next(self._numbers), dial_and_carry)

    def _serve(self, number: int, serve: Callable[[GuestStream], None]) -> None:
        self._open[number] = stream = GuestStream(number, self._channel, "line")

        def work() -> None:
            try:
                with suppress(OSError, ValueError):  # the other end is gone
                    serve(stream)
            finally:
                del self._open[number]
                stream.hear("gone", 0, b"")
                with suppress(OSError, ValueError):
                    stream.tell("close")

        threading.Thread(target=work, name="skill-line", daemon=True).start()

    def hang_up(self) -> None:
        for stream in [*self._open.values()]:
            stream.hear("gone", 0, b"")
