"""Telling whether a file is still the one that it was."""

import os
import stat
import sys
import time
from typing import NamedTuple

_CLOCK_REALTIME_COARSE = 5
_LONGEST_TICK_NS = 10**7


class Stamp(NamedTuple):
    mode: int
    inode: int
    size: int
    modified: int
    changed: int

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)

    @property
    def identity(self) -> list[int]:
        """What stays the same when a file is renamed, and not when it is edited."""
        return [self.inode, self.size, self.modified]

    def is_still(self, status: os.stat_result | None) -> bool:
        """A folder's entries are compared one by one, and do not count here."""
        now = stamp_of(status)
        return bool(now and now[:2] == self[:2]) if self.is_folder else now == self


def stamp_of(status: os.stat_result | None) -> Stamp | None:
    if status is None:
        return None
    mode, changed = status.st_mode, status.st_ctime_ns
    if sys.platform == "win32":  # where `stat` and `fstat` give different answers for these
        mode, changed = mode & ~0o111, 0
    return Stamp(mode, status.st_ino, status.st_size, status.st_mtime_ns, changed)


def identity_of(status: os.stat_result | None) -> list[int] | None:
    return stamp.identity if (stamp := stamp_of(status)) else None


def wait_until_after(moment: int) -> None:
    """Linux stamps files by a clock that moves in ticks. Two changes within one tick would look alike."""
    while (
        sys.platform == "linux" and 0 <= moment - time.clock_gettime_ns(_CLOCK_REALTIME_COARSE) < 4 * _LONGEST_TICK_NS
    ):
        time.sleep(0.001)
