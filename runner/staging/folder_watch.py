"""Whether the names under an overlay have meant the same files all through a call. Linux only.

An overlay shows the host's folder as it is at each moment, and keeps no note of what it showed. So a path counts as
untouched only with proof, for each name on the way to it. Either proves it:

- Linking, unlinking or renaming a name gives a new time of change both to its file and to its folder. One of the two
  is older than the call.
- The kernel has told of every change to that folder's names, and this name is not among them.

The first needs no look at the tree beforehand. The second is only there to spare needless conflicts, so it is bounded.
"""

import os
import time
from collections import deque
from contextlib import suppress
from typing import NamedTuple

from runner.base.nofollow import is_folder, status_of
from runner.staging import inotify
from runner.staging.hiding import NOT_SEARCHED
from runner.staging.stamps import wait_until_after

MOST_FOLDERS, MOST_ENTRIES = 1000, 20_000


class _Watched(NamedTuple):
    number: int
    status: os.stat_result


class FolderWatch:
    """Make it before the overlay."""

    def __init__(self, top: str, may_be_written: bool) -> None:
        self._top, self._top_status = top, status_of(top)
        self._watched: dict[str, _Watched] = {}
        self._events: set[tuple[int, bytes]] = set()
        self._verdicts: dict[str, bool] = {}
        self._queue = inotify.new_queue() if may_be_written else -1
        if self._queue >= 0:
            self._watch_from_the_top()
        self._since = time.time_ns()
        wait_until_after(self._since)

    def _watch_from_the_top(self) -> None:
        pending, entries_left = deque([self._top]), MOST_ENTRIES
        counting: set[int] = set()  # devices where a subfolder has been seen to add a link; on SMB none does
        while pending and len(self._watched) < MOST_FOLDERS:
            folder = pending.popleft()
            with suppress(OSError):
                if (number := inotify.watch(self._queue, folder, inotify.NAMES)) < 0:
                    continue
                self._watched[folder] = _Watched(number, status := os.lstat(folder))
                if status.st_nlink > 2:
                    counting.add(status.st_dev)
                is_a_leaf = status.st_nlink == 2 and status.st_dev in counting
                has_room = entries_left > 0 and len(self._watched) + len(pending) < MOST_FOLDERS
                if has_room and not is_a_leaf and os.path.basename(folder) not in NOT_SEARCHED:
                    with os.scandir(folder) as entries:
                        for entry in entries:
                            if (entries_left := entries_left - 1) < 0:
                                break
                            if entry.is_dir(follow_symlinks=False):
                                pending.append(entry.path)

    def is_older(self, status: os.stat_result | None) -> bool:
        return status is not None and status.st_ctime_ns <= self._since

    def mode_before(self, folder: str) -> int | None:
        watched = self._watched.get(folder)
        status = self._top_status if folder == self._top else watched and watched.status
        return status.st_mode if status else None

    def catch_up(self) -> None:
        """`is_untouched` then speaks for all that was seen of the host until now."""
        for number, mask, name in inotify.events(self._queue) if self._queue >= 0 else ():
            self._events.add((number, b"" if mask & inotify.IN_IGNORED else name))
            if mask & inotify.IN_Q_OVERFLOW:
                self._watched.clear()

    def is_untouched(self, path: str) -> bool:
        """It has named the same file or folder all along, or nothing all along."""
        way = [path]
        while way[-1] != self._top and way[-1] not in self._verdicts:
            way.append(os.path.dirname(way[-1]))
        verdict = True
        for step in reversed(way):
            if step not in self._verdicts:
                self._verdicts[step] = verdict and self._has_kept_its_meaning(step)
            verdict = self._verdicts[step]
        return verdict

    def _has_kept_its_meaning(self, path: str) -> bool:
        own = status_of(path)
        if path == self._top:  # the overlay holds on to that very folder, wherever it is moved
            return _is_same(own, self._top_status)
        parent, name = os.path.split(path)
        folder, watched = status_of(parent), self._watched.get(parent)
        if watched and (watched.number, os.fsencode(name)) in self._events:
            return False
        if not is_folder(folder) or self.is_older(folder) or self.is_older(own):
            return True
        if path in self._watched and not _is_same(own, self._watched[path].status):  # a network's changes go untold
            return False
        return bool(watched and _is_same(folder, watched.status) and (watched.number, b"") not in self._events)

    def close(self) -> None:
        """It takes the kernel several milliseconds."""
        if self._queue >= 0:
            os.close(self._queue)
        self._queue = -1


def _is_same(one: os.stat_result | None, other: os.stat_result | None) -> bool:
    return bool(one and other and os.path.samestat(one, other))
