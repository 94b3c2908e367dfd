"""One end of a framed stream, over plain descriptors."""

from __future__ import annotations

import os
import select

from .frames import CHUNK, Decoder, encode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .frames import Frame

PIPEFUL = 64 * 1024
"""A larger read has its buffer mapped and unmapped, which costs more than the read."""


class Link:
    def __init__(self, incoming: int, outgoing: int) -> None:
        self.incoming = incoming
        self.outgoing = outgoing
        self.decoder = Decoder(max_body=2**30, max_message=2**30)  # the runner is trusted

    def read(self, size: int) -> bytes:
        return os.read(self.incoming, min(size, PIPEFUL))

    def receive(self) -> Frame:
        return self.decoder.wait(self.read)

    def send(self, kind: str, body: bytes = b"", /, **fields: object) -> None:
        write_all(self.outgoing, encode(kind, body, **fields))

    def close(self) -> None:
        os.close(self.incoming)
        os.close(self.outgoing)


class DuplexLink(Link):
    """Goes on listening while it waits to write. Or both ends could wait to write, each for the other."""

    def __init__(self, link: Link) -> None:
        super().__init__(link.incoming, link.outgoing)
        self.decoder = link.decoder
        os.set_blocking(self.outgoing, False)

    def listen(self) -> None:
        try:
            data = self.read(CHUNK)
        except BlockingIOError:
            return
        if not data:
            raise EOFError
        self.decoder.feed(data)

    def send(self, kind: str, body: bytes = b"", /, **fields: object) -> None:
        rest = memoryview(encode(kind, body, **fields))
        while rest:
            try:
                rest = rest[os.write(self.outgoing, rest) :]
            except BlockingIOError:
                if self.incoming in dict(wait_for({self.incoming: select.POLLIN, self.outgoing: select.POLLOUT})):
                    self.listen()


def wait_for(interests: dict[int, int], seconds: float | None = None) -> list[tuple[int, int]]:
    waiting = select.poll()
    for descriptor, events in interests.items():
        waiting.register(descriptor, events)
    return waiting.poll(None if seconds is None else seconds * 1000)


def write_all(descriptor: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]
