"""The kernel's word of changes in folders. The names are those of inotify(7)."""

import ctypes
import functools
import os
import struct
from collections.abc import Iterator
from contextlib import suppress

IN_MODIFY, IN_ATTRIB, IN_MOVED_FROM, IN_MOVED_TO, IN_CREATE, IN_DELETE = 0x2, 0x4, 0x40, 0x80, 0x100, 0x200
IN_Q_OVERFLOW, IN_IGNORED, _IN_ONLYDIR, _IN_DONT_FOLLOW = 0x4000, 0x8000, 0x1000000, 0x2000000
NAMES = IN_MOVED_FROM | IN_MOVED_TO | IN_CREATE | IN_DELETE
_EVENT = struct.Struct("iIII")


@functools.cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


def new_queue() -> int:
    """Negative if it fails, as is `watch`."""
    return int(_libc().inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC))


def watch(queue: int, folder: str, mask: int) -> int:
    return int(_libc().inotify_add_watch(queue, os.fsencode(folder), mask | _IN_ONLYDIR | _IN_DONT_FOLLOW))


def unwatch(queue: int, number: int) -> None:
    _libc().inotify_rm_watch(queue, number)


def events(queue: int) -> Iterator[tuple[int, int, bytes]]:
    """The watch, mask and name of each that is waiting."""
    with suppress(BlockingIOError):
        while waiting := os.read(queue, 2**16):
            start = 0
            while start < len(waiting):
                number, mask, _, size = _EVENT.unpack_from(waiting, start)
                start += _EVENT.size + size
                yield number, mask, waiting[start - size : start].rstrip(b"\0")
