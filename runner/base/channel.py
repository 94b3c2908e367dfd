"""The runner's end of the one byte stream to a sandbox. All that arrives is untrusted."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from runner.guest.frames import CHUNK, BadFrame, Decoder, encode

T = TypeVar("T")


class Channel:
    def __init__(self, read: Callable[[int], bytes], write: Callable[[bytes], object]) -> None:
        self._read = read
        self._write = write
        self._decoder = Decoder()
        self._gathered: bytearray | None = None
        self._sending = threading.Lock()

    def send(self, kind: str, body: bytes = b"", /, **fields: object) -> None:
        self.write(encode(kind, body, **fields))

    def write(self, data: bytes) -> None:
        with self._sending:
            if self._gathered is None:
                self._write(data)
                return
            self._gathered += data
            if len(self._gathered) >= CHUNK:
                self._write(bytes(self._gathered))
                self._gathered.clear()

    @contextmanager
    def gathering(self) -> Iterator[None]:
        """Sends small frames together, since each write wakes the other side."""
        self._gathered = bytearray()
        try:
            yield
        except Exception:
            with suppress(OSError, ValueError):  # other threads' frames are among them
                self._flush()
            raise
        except BaseException:
            self._gathered = None
            raise
        self._flush()

    def _flush(self) -> None:
        with self._sending:
            gathered, self._gathered = self._gathered, None
            self._write(bytes(gathered or b""))

    def receive(self) -> tuple[dict[str, Any], bytes]:
        """Raises EOFError or ConnectionError once the sandbox is gone."""
        return self._decoder.wait(self._read)


def field(message: dict[str, Any], name: str, kind: type[T]) -> T:
    """A text, or a number that is not negative."""
    value = message.get(name)
    if type(value) is not kind or (isinstance(value, int) and not 0 <= value < 2**63):
        raise BadFrame(f"a frame's {name} is missing or wrong")
    return value
