"""A folder as a stream for a stand-in: for each file or link, a line of JSON and then its bytes."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

from runner.guest.frames import CHUNK
from runner.guest.layout import FILE_COST


def line(kind: str, **fields: object) -> bytes:
    return json.dumps({"kind": kind, **fields}).encode() + b"\n"


class Parcel:
    def __init__(self, folder: Path) -> None:
        self._start = len(str(folder)) + 1
        self._entries = list(_entries_in(str(folder)))
        self.size = sum(entry.stat(follow_symlinks=False).st_size + FILE_COST for entry in self._entries)

    def chunks(self) -> Iterator[bytes]:
        pending = bytearray()
        for piece in self._pieces():
            pending += piece
            if len(pending) >= CHUNK:
                yield bytes(pending)
                pending.clear()
        yield bytes(pending)

    def _pieces(self) -> Iterator[bytes]:
        for entry in self._entries:
            path = entry.path[self._start :].replace(os.sep, "/")
            if entry.is_symlink():
                yield line("link", path=path, target=os.readlink(entry))
                continue
            status = entry.stat()
            yield line("file", path=path, size=status.st_size, runs=bool(status.st_mode & 0o100))
            with open(entry, "rb", buffering=0) as file:
                while content := file.read(CHUNK):
                    yield content


def _entries_in(folder: str) -> Iterator[os.DirEntry[str]]:
    """An install script may have left links, so none is followed."""
    for entry in list(os.scandir(folder)):
        if entry.is_dir(follow_symlinks=False):
            yield from _entries_in(entry.path)
        else:
            yield entry
