"""The two ends of a connection, and TLS over either. One thread may read while another writes."""

import socket
import ssl
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol

from runner.base.channel import Channel
from runner.base.forks import kept_from_forks
from runner.guest.frames import CHUNK, BadFrame
from runner.guest.layout import WINDOW


class Stream(Protocol):
    def read(self) -> bytes:
        """Nothing once the other side has finished."""

    def write(self, data: bytes) -> None: ...

    def finish(self) -> None:
        """Nothing more will be written."""


class GuestStream:
    """One of the skill's connections. Neither side sends more than a window ahead of what the other has taken."""

    def __init__(self, number: int, channel: Channel, kind: str = "net") -> None:
        self.number, self._kind = number, kind
        self.was_finished = False
        self._channel = channel
        self._state = threading.Condition()
        self._arrived: deque[bytes] = deque()
        self._may_arrive = self._may_send = WINDOW
        self._taken = 0
        self._has_finished = self._is_gone = False

    def hear(self, step: str, size: int, body: bytes) -> None:
        """Called by the channel's reader, so it never waits."""
        with self._state:
            if step == "data" and body:
                self._may_arrive -= len(body)
                if self._may_arrive < 0:
                    raise BadFrame("a connection sent more than it had room for")
                if self._arrived and len(self._arrived[-1]) + len(body) < 4096:  # or tiny ones would cost far more
                    body = self._arrived.pop() + body
                self._arrived.append(body)
            elif step == "took":
                self._may_send += size
            self._has_finished |= step in ("eof", "gone")
            self._is_gone |= step == "gone"
            self._state.notify_all()

    def has_spoken(self, seconds: float) -> bool:
        with self._state:
            return self._state.wait_for(lambda: bool(self._arrived) or self._has_finished, seconds)

    def read(self) -> bytes:
        with self._state:
            self._state.wait_for(lambda: self._arrived or self._has_finished)
            data = self._arrived.popleft() if self._arrived else b""
            self._taken += len(data)
            if taken := self._taken if self._taken >= WINDOW // 4 else 0:
                self._may_arrive, self._taken = self._may_arrive + taken, 0
        if taken and not self._is_gone:
            self.tell("took", size=taken)
        return data

    def write(self, data: bytes) -> None:
        while data:
            with self._state:
                self._state.wait_for(lambda: self._may_send > 0 or self._is_gone)
                if self._is_gone:
                    raise BrokenPipeError
                size = min(len(data), self._may_send, CHUNK)
                self._may_send -= size
            self.tell("data", data[:size])
            data = data[size:]

    def finish(self) -> None:
        self.was_finished = True
        self.tell("eof")

    def tell(self, step: str, body: bytes = b"", **fields: object) -> None:
        self._channel.send(self._kind, body, step=step, number=self.number, **fields)


class ServerStream:
    def __init__(self, connection: socket.socket, count: Callable[[int, int], None]) -> None:
        """`count` is told the bytes sent and received, and raises when they are too many."""
        self.socket = kept_from_forks(connection)
        self._count = count

    def read(self) -> bytes:
        data = self.socket.recv(CHUNK)
        self._count(0, len(data))
        return data

    def write(self, data: bytes) -> None:
        self._count(len(data), 0)
        self.socket.sendall(data)

    def finish(self) -> None:
        self.shut(socket.SHUT_WR)

    def shut(self, how: int) -> None:
        with suppress(OSError):
            self.socket.shutdown(how)


class Rewound:
    """A stream, with what was read from it to see what it is."""

    def __init__(self, start: bytes, stream: Stream) -> None:
        self.write, self.finish = stream.write, stream.finish
        self._start, self._stream = start, stream

    def read(self) -> bytes:
        start, self._start = self._start, b""
        return start or self._stream.read()


class Tls:
    """Shakes hands as the server or, given a `host`, as its client. Raises ssl.SSLError."""

    def __init__(self, stream: Stream, context: ssl.SSLContext, host: str | None = None) -> None:
        self._stream = stream
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._tls = context.wrap_bio(self._incoming, self._outgoing, server_side=not host, server_hostname=host)
        self._using, self._writing = threading.Lock(), threading.Lock()
        while True:
            try:
                self._tls.do_handshake()
                break
            except ssl.SSLWantReadError:
                pass
            finally:
                self._flush()
            self._fill()

    def _fill(self) -> None:
        data = self._stream.read()
        with self._using:
            self._incoming.write(data) if data else self._incoming.write_eof()

    def _flush(self) -> None:
        with self._writing:
            with self._using:
                data = self._outgoing.read()
            if data:
                self._stream.write(data)

    def read(self) -> bytes:
        pieces: list[bytes] = []
        while True:
            try:
                with self._using:
                    while piece := self._tls.read(CHUNK):
                        pieces.append(piece)
            except ssl.SSLWantReadError:
                if not pieces:
                    self._fill()
                    continue
            except (ssl.SSLEOFError, ssl.SSLZeroReturnError):  # many close without notice; HTTP knows if it was early
                pass
            return b"".join(pieces)

    def write(self, data: bytes) -> None:
        with self._using:
            self._tls.write(data)
        self._flush()

    def finish(self) -> None:
        with self._using, suppress(ssl.SSLError):
            self._tls.unwrap()
        self._flush()
        self._stream.finish()
