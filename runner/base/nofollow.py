"""Reaching a resolved path without following a link in any part of it, even one swapped in a moment ago."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

from runner.base.record_locks import Reader, has_parked, unpark

_NOFOLLOW = getattr(os, "O_NOFOLLOW", 0)
_PASS_THROUGH = getattr(os, "O_PATH", os.O_RDONLY) | getattr(os, "O_DIRECTORY", 0) | _NOFOLLOW


class Place(NamedTuple):
    """The `dir_fd` and the name to give to a function of `os`."""

    folder: int | None
    name: str

    def status(self) -> os.stat_result | None:
        try:
            return os.stat(self.name, dir_fd=self.folder, follow_symlinks=False)
        except FileNotFoundError:
            return None

    def open(self, flags: int, mode: int = 0o666) -> int:
        return os.open(self.name, flags | _NOFOLLOW | getattr(os, "O_BINARY", 0), mode, dir_fd=self.folder)


@contextmanager
def reach(path: str, start: int | None = None) -> Iterator[Place]:
    """The last part of `path`, in its parent. With `start`, the path is relative to that open folder."""
    parent, name = os.path.split(path)
    if os.open not in os.supports_dir_fd:  # Windows can only look first
        if os.path.normcase(os.path.realpath(parent)) != os.path.normcase(parent):
            raise NotADirectoryError(errno.ENOTDIR, "a link is in the way", path)
        yield Place(None, path)
        return
    folder = os.open("/", _PASS_THROUGH) if start is None else os.dup(start)
    try:
        for part in filter(None, parent.split("/")):
            below = os.open(part, _PASS_THROUGH, dir_fd=folder)
            os.close(folder)
            folder = below
        yield Place(folder, name or ".")
    finally:
        os.close(folder)


class Neighbours:
    """Opens files one after another, and reaches a folder only once for those that lie in it."""

    def __init__(self) -> None:
        self._reached = ExitStack()
        self._latest: tuple[str, int | None] | None = None
        self.close = self._reached.close

    def open_regular(self, path: str) -> BinaryIO:
        parent, name = os.path.split(path)
        if not self._latest or self._latest[0] != parent:
            self._latest = None
            self._reached.close()
            self._latest = parent, self._reached.enter_context(reach(path)).folder
        return _open_regular(Place(self._latest[1], path if self._latest[1] is None else name), path)


def status_of(path: str) -> os.stat_result | None:
    """None if nothing is there, or if a link or a file stands where a folder should."""
    try:
        with reach(path) as place:
            return place.status()
    except (FileNotFoundError, NotADirectoryError):
        return None


def is_folder(status: os.stat_result | None) -> bool:
    return status is not None and stat.S_ISDIR(status.st_mode)


def open_regular(path: str, start: int | None = None) -> BinaryIO:
    with reach(path, start) as place:
        return _open_regular(place, path)


def _open_regular(place: Place, path: str) -> BinaryIO:
    if not has_parked() or (descriptor := unpark(place.status())) is None:
        descriptor = place.open(os.O_RDONLY | getattr(os, "O_NONBLOCK", 0))  # opening a FIFO would block
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError(errno.EINVAL, "not a regular file", path)
    return Reader(descriptor)


def entries_of(path: str, start: int | None = None) -> Iterator[tuple[str, os.stat_result]]:
    """The names in a folder, each with its own status."""
    with reach(path, start) as place:
        folder = path if place.folder is None else place.open(os.O_RDONLY | os.O_DIRECTORY)
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                try:
                    yield entry.name, entry.stat(follow_symlinks=False)
                except FileNotFoundError:
                    continue
    finally:
        if isinstance(folder, int):
            os.close(folder)


def replace_file(path: Path, content: bytes) -> None:
    """Whole or not at all. A link at `path` is replaced, never written through."""
    draft = path.with_name(f".{path.name}.{os.urandom(8).hex()}")
    try:
        with draft.open("xb") as file:
            file.write(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
