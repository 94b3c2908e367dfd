"""What changes on the host below some folders, for as long as a session lasts.

It goes by inotify, so it is blind on other systems, on a network's file system, and in a tree of too many folders.
"""

import ctypes
import errno
import os
import re
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

from runner.base.forks import Descriptor, kept_from_forks, no_fork
from runner.base.paths import within
from runner.staging import inotify
from runner.staging.formats import look
from runner.staging.stamps import stamp_of

MOST_FOLDERS, MOST_CHANGES = 100_000, 200_000
_MASK = inotify.NAMES | inotify.IN_MODIFY | inotify.IN_ATTRIB
_LOCAL = {"ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "bcachefs", "tmpfs", "ramfs", "overlay", "ecryptfs"}
_SPARES = re.compile(rb"\.runner-[0-9a-f]{12}")
"""A folder that is there while changes are applied."""

Changed = dict[str, bool]
"""Each path, and whether its name was given to something else or taken away."""


class TreeWatch:
    def __init__(self) -> None:
        self.is_blind = sys.platform != "linux"
        self._queue: Descriptor | None = None
        self._tops: dict[str, object] = {}
        self._folders: dict[int, str] = {}
        self._known: dict[str, tuple[int, int]] = {}
        """Each folder's watch and mode."""
        self._changed: Changed = {}
        self._is_lost = True
        self._since = 0
        self._lock = threading.RLock()

    def has_news(self) -> bool:
        self.catch_up()
        return self.is_blind or self._is_lost or bool(self._changed)

    def take(self, tops: list[str], is_shown: Callable[[str], bool]) -> Changed | None:
        """All since the last time, with all that is in new folders. None if that is not known."""
        with self._lock:
            self.catch_up()
            is_known = not self._is_lost and tops == list(self._tops)
            changed, self._changed, self._since = self._changed, {}, time.time_ns()
            try:
                if is_known:
                    self._follow(changed, is_shown)
                elif not self.is_blind:
                    self._start(tops, is_shown)
            except OSError:  # the user has no more watches
                self.is_blind = True
            if self.is_blind:
                self.close()
            return changed if is_known and not self.is_blind else None

    def _start(self, tops: list[str], is_shown: Callable[[str], bool]) -> None:
        self.close()
        self._tops = {top: _looks(top) for top in tops}
        if not _are_local(tops):
            raise OSError(errno.EREMOTE, "changes made elsewhere go untold")
        with no_fork:
            if (queue := inotify.new_queue()) < 0:
                raise OSError(errno.EMFILE, "no more queues")
            self._queue = kept_from_forks(Descriptor(queue))
        with open("/proc/sys/fs/inotify/max_user_watches", "rb") as most:
            self._most = min(MOST_FOLDERS, int(most.read()) // 2)  # the person's editor needs some too
        for top in tops:
            for _ in self._watch_below(top, is_shown):
                pass
        self._is_lost, self._since = False, time.time_ns()

    def _follow(self, changed: Changed, is_shown: Callable[[str], bool]) -> None:
        for path, is_name in changed.items():  # a folder that was closed or opened is as good as another one
            changed[path] = is_name or (path in self._known) != _can_be_listed(path)
        renamed = [path for path, is_name in changed.items() if is_name]
        if gone := tuple(path + os.sep for path in renamed if path in self._known):
            for folder in [each for each in self._known if (each + os.sep).startswith(gone)]:
                del self._folders[number := self._known.pop(folder)[0]]
                inotify.unwatch(self._queue.fileno() if self._queue else -1, number)
        for path in changed.keys() & self._known.keys():
            if status := look(path):
                self._known[path] = self._known[path][0], status.st_mode
        for path in renamed:
            changed |= dict.fromkeys(self._watch_below(path, is_shown), True)

    def _watch_below(self, top: str, is_shown: Callable[[str], bool]) -> Iterator[str]:
        pending = [top]
        while pending and self._queue:
            if (folder := pending.pop()) in self._known or not (is_shown(folder) and _can_be_listed(folder)):
                continue
            number = inotify.watch(self._queue.fileno(), folder, _MASK)
            if len(self._known) >= self._most or (number < 0 and ctypes.get_errno() == errno.ENOSPC):
                raise OSError(errno.ENOSPC, "too many folders")
            if number >= 0 and (status := look(folder)):
                self._known.pop(self._folders.get(number, ""), None)  # it has been moved meanwhile
                self._folders[number], self._known[folder] = folder, (number, status.st_mode)
                with suppress(OSError), os.scandir(folder) as entries:
                    for entry in entries:
                        yield entry.path
                        pending += [entry.path] if entry.is_dir(follow_symlinks=False) else []

    def catch_up(self) -> None:
        """Call it often while much may change, since the kernel keeps only so many events."""
        with self._lock:
            if not self._queue:
                return
            for number, mask, name in inotify.events(self._queue.fileno()):
                self._is_lost |= bool(mask & inotify.IN_Q_OVERFLOW) or len(self._changed) > MOST_CHANGES
                if (folder := self._folders.get(number)) and not (self._is_lost or _SPARES.fullmatch(name)):
                    path = os.path.join(folder, os.fsdecode(name)) if name else folder
                    self._changed[path] = self._changed.get(path, False) or bool(mask & inotify.NAMES)
            for top, looks in self._tops.items():
                if (now := _looks(top)) != looks:
                    self._tops[top], self._changed[top] = now, True
                    self._is_lost |= top in self._known

    def is_older(self, status: os.stat_result | None) -> bool:
        return status is not None and status.st_ctime_ns <= self._since

    def mode_before(self, folder: str) -> int | None:
        return self._known[folder][1] if folder in self._known else None

    def is_untouched(self, path: str) -> bool:
        if self._is_lost or path in self._changed:
            return False
        while (above := os.path.dirname(path)) != path:
            if self._changed.get(path := above):
                return False
        return True

    def close(self) -> None:
        with self._lock:
            if self._queue:
                self._queue.close()
            self._queue, self._is_lost, self._folders, self._known = None, True, {}, {}


def _can_be_listed(path: str) -> bool:
    return os.access(path, os.R_OK | os.X_OK) and os.path.isdir(path) and not os.path.islink(path)


def _looks(top: str) -> object:
    """A file has no watch, and a folder's own does not tell of a move above it."""
    stamp = stamp_of(look(top))
    return stamp.inode if stamp and stamp.is_folder else stamp


def _are_local(tops: list[str]) -> bool:
    import psutil

    kinds = {each.mountpoint: each.fstype for each in psutil.disk_partitions(all=True)}
    around = [max((point for point in kinds if within(top, point)), key=len, default="") for top in tops]
    inside = [point for point in kinds if any(within(point, top) for top in tops)]
    return all(kinds.get(point) in _LOCAL for point in (*around, *inside))
