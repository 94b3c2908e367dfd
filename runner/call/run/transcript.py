"""What a skill has said so far, kept within bounds while it streams."""

import time
from collections.abc import Callable
from typing import Any

from runner.base.channel import field
from runner.base.words import printable
from runner.guest.frames import Decoder, TooLarge

LOG_BYTES = 32 * 1024
FREE_PROGRESS_LINES, PROGRESS_SECONDS = 100, 0.1
_LEAST_REPLY_BYTES = 256 * 1024  # a traceback always fits
_MOST_EXCESS_BYTES = 64 * 1024 * 1024  # read past the limit in search of the end, and not kept
_KILLED = -9


class TooMuchOutput(Exception):
    pass


class Stream:
    """Keeps the start and the end of a stream."""

    def __init__(self, most: int) -> None:
        self.size = 0
        self._half = most // 2 + 1
        self._head, self._tail = bytearray(), bytearray()

    def add(self, data: bytes) -> None:
        self.size += len(data)
        room = self._half - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        del self._tail[: -self._half]

    @property
    def is_cut(self) -> bool:
        return self.size > 2 * self._half

    def text(self, most: int | None = None) -> str:
        kept = self._head + self._tail
        half = min(self._half, most // 2) if most else self._half
        if self.size > 2 * half:
            kept = kept[:half] + b"\n[%d bytes left out]\n" % (self.size - 2 * half) + kept[-half:]
        return kept.decode(errors="replace")


class Transcript:
    def __init__(self, output_limit: int, is_script: bool) -> None:
        """A script's streams are its result, and count against the limit. A function's are logs, and are cut short."""
        self.progress: Callable[[str], None] = lambda _line: None
        self.on_call: Callable[[int, bytes], None] | None = None
        self.is_ready = False
        self.unbuilt = ""
        """Which of its packages' install scripts were left out, and why."""
        self.reply: tuple[str, bytes] | None = None
        self.stdout, self.stderr = (Stream(output_limit if is_script else LOG_BYTES) for _ in range(2))
        self._limit = output_limit
        self._is_script = is_script
        self._worker = Decoder(max_body=max(output_limit, _LEAST_REPLY_BYTES))
        self._lines, self._next_line = 0, 0.0
        self._oversized: Stream | None = None

    @property
    def is_past_limit(self) -> bool:
        return self._is_script and self.stdout.size + self.stderr.size > self._limit

    def add(self, stream: str, data: bytes) -> None:
        if stream != "worker":
            (self.stdout if stream == "stdout" else self.stderr).add(data)
            if self._is_script and self.stdout.size + self.stderr.size > self._limit + _MOST_EXCESS_BYTES:
                raise TooMuchOutput
            return
        self._worker.feed(data)
        try:
            while frame := self._worker.take():
                if frame[0]["kind"] == "call" and self.on_call:
                    self.on_call(field(frame[0], "number", int), frame[1])
                elif frame[0]["kind"] == "too_large":
                    self._oversized = Stream(min(self._limit // 2, LOG_BYTES))
                    self._oversized.add(frame[1])
                    self._oversized.size = field(frame[0], "size", int)
                    raise TooMuchOutput
                else:
                    self._heard(frame[0]["kind"], frame[1])
        except TooLarge:
            raise TooMuchOutput from None

    def _heard(self, kind: str, body: bytes) -> None:
        if kind == "ready":
            self.is_ready, self.unbuilt = True, printable(body[:2000].decode(errors="replace"))
        elif kind == "progress":
            self._lines += 1
            if self._lines <= FREE_PROGRESS_LINES or time.monotonic() >= self._next_line:
                self._next_line = time.monotonic() + PROGRESS_SECONDS
                self.progress(" ".join(printable(body[:1000].decode(errors="replace")).split()))
        elif kind == "returned" and len(body) > self._limit:
            raise TooMuchOutput
        elif self.reply is None:
            self.reply = kind, body

    def start_and_end(self, exit_code: int | None) -> dict[str, Any]:
        """What a caller gets of too much output."""
        if not self._is_script:
            return {"returned": self._oversized.text()} if self._oversized else {}
        most = max(2, min(self._limit // 2, LOG_BYTES))
        ending = _KILLED if exit_code is None else exit_code
        return {"exit_code": ending, "stdout": self.stdout.text(most), "stderr": self.stderr.text(most)}

    def logs(self) -> dict[str, str]:
        return {"stdout": self.stdout.text(LOG_BYTES), "stderr": self.stderr.text(LOG_BYTES)}
