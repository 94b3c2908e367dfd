"""Reading a file without costing the host program its locks on it.

Closing any descriptor of a file drops every POSIX lock that the process has on that file, and the runner may be a
library in the very program that holds a database. So such a descriptor is parked, and used again, until that program
has closed its own.
"""

import io
import os
import struct
import sys
from contextlib import suppress

if sys.platform != "win32":
    import fcntl

SMALLEST_PAGE = 512
_FLOCK = struct.Struct("hhqqi4x")
_Inode = tuple[int, int]
_parked: dict[int, _Inode] = {}
"""Whoever pops a descriptor owns it, so that threads need no lock."""


def is_paged(size: int) -> bool:
    """True of every database and of few other files, and known without opening them."""
    return size > 0 and size % SMALLEST_PAGE == 0


class Reader(io.BufferedReader):
    def __init__(self, descriptor: int) -> None:
        super().__init__(io.FileIO(descriptor, closefd=False))

    def close(self) -> None:
        if self.closed:
            return
        descriptor = self.fileno()
        super().close()
        status = os.fstat(descriptor)
        # A database's next lock may come at any moment, so that it has none now says nothing.
        if sys.platform != "win32" and (is_paged(status.st_size) or is_locked(descriptor)):
            _parked[descriptor] = status.st_dev, status.st_ino
            close_parked()
        else:
            os.close(descriptor)


def has_parked() -> bool:
    return bool(_parked)


def unpark(status: os.stat_result | None) -> int | None:
    for descriptor, inode in _parked.copy().items():
        if status and inode == (status.st_dev, status.st_ino) and _claim(descriptor, inode):
            os.lseek(descriptor, 0, os.SEEK_SET)
            return descriptor
    return None


def close_parked() -> None:
    """Those of files that the program has not open otherwise."""
    if not (parked := _parked.copy()):
        return
    in_use = set()
    with suppress(FileNotFoundError):
        for descriptor in set(map(int, os.listdir("/proc/self/fd" if sys.platform == "linux" else "/dev/fd"))):
            with suppress(OSError):
                if descriptor not in parked:
                    in_use.add(((status := os.fstat(descriptor)).st_dev, status.st_ino))
    for descriptor, inode in parked.items():
        if inode not in in_use and _claim(descriptor, inode):
            os.close(descriptor)


def _forget_parked() -> None:
    """A forked child has no locks to lose yet, and would share each descriptor's position with its parent."""
    while _parked:
        os.close(_parked.popitem()[0])


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_forget_parked)


def _claim(descriptor: int, inode: _Inode) -> bool:
    if (found := _parked.pop(descriptor, None)) not in (None, inode):  # the number has become another file's
        _parked[descriptor] = found
    return found == inode


def is_locked(descriptor: int, start: int = 0, length: int = 0, by_a_writer: bool = False) -> bool:
    """By any process, this one too. Only Linux can tell."""
    if sys.platform == "linux":
        with suppress(OSError):
            asked = _FLOCK.pack(fcntl.F_RDLCK if by_a_writer else fcntl.F_WRLCK, os.SEEK_SET, start, length, 0)
            return bool(_FLOCK.unpack(fcntl.fcntl(descriptor, fcntl.F_OFD_GETLK, asked))[0] != fcntl.F_UNLCK)
    return False


def share(descriptor: int, start: int, length: int, is_wanted: bool = True) -> bool:
    """Takes or gives up a reader's lock that is this descriptor's own, and not the process's. Only Linux has those."""
    if sys.platform == "linux":
        with suppress(OSError):
            kind = fcntl.F_RDLCK if is_wanted else fcntl.F_UNLCK
            fcntl.fcntl(descriptor, fcntl.F_OFD_SETLK, _FLOCK.pack(kind, os.SEEK_SET, start, length, 0))
            return True
    return False
