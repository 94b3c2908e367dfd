"""A write through a memory map may leave a file's times as they were, so on a tmpfs only its content tells."""

from __future__ import annotations

import os
import time
from binascii import crc32

from .frames import CHUNK

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Container, Iterator


class Checksums:
    def __init__(self) -> None:
        self._known: dict[str, tuple[int, int | None]] = {}
        """Each with the time of access that it keeps until it is read or mapped, if nobody has it open."""

    def add(self, path: str, piece: bytes, is_first: bool, accessed: int | None = None) -> None:
        self._known[path] = crc32(piece, 0 if is_first else self._known.get(path, (0,))[0]), accessed

    def read(self, path: str) -> Iterator[bytes]:
        """Its pieces, which count as its content from now on."""
        with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            self.add(path, b"", True)
            while piece := file.read(CHUNK):
                self.add(path, piece, False)
                yield piece

    def take(self, path: str) -> int | None:
        """Of the file as it is now, if it can be read."""
        try:
            for _ in self.read(path):
                pass
        except OSError:
            return None
        return self._known[path][0]

    def keep_only(self, paths: Container[str]) -> None:
        self._known = {path: known for path, known in self._known.items() if path in paths}

    def date_unseen_writes(self, looks_unchanged: Callable[[str, os.stat_result], bool]) -> None:
        """Gives each such file the time that a plain write would have."""
        for path, (checksum, accessed) in list(self._known.items()):
            try:
                status = os.lstat(path)
                may_differ = status.st_atime_ns != accessed and looks_unchanged(path, status)
                if may_differ and self.take(path) not in (checksum, None):
                    os.utime(path, ns=(now := time.time_ns(), now), follow_symlinks=False)
            except OSError:  # it is gone, which shows by itself
                continue
