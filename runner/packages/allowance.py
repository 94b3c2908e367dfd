"""How much time and disk one command's installs may take from the host."""

import shutil
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

from runner.base.failure import Failure
from runner.base.units import GB, size_text

MOST_SECONDS = 15 * 60
ROOM_TIMES, SPARE_ROOM = 3, 1 * GB
"""The host holds a download, what it unpacks to, and a copy. Other programs write to its disk meanwhile."""
RESERVE = 5 * GB
"""Or a twentieth of a smaller disk."""


class Allowance:
    """For one install at a time."""

    def __init__(self, disk_limit: int, folders: Sequence[Path]) -> None:
        """Installs write to the disks that have `folders`."""
        self._seconds, self._folders = float(MOST_SECONDS), folders
        self._room = self._whole_room = ROOM_TIMES * disk_limit + SPARE_ROOM

    @contextmanager
    def off_the_clock(self, pause: Callable[[], AbstractContextManager[None]], most: float) -> Iterator[None]:
        """The clock runs again after `most` seconds, whatever the sandbox does to hold things up."""
        began = time.monotonic()
        with ExitStack() as paused:
            paused.enter_context(pause())
            timer = threading.Timer(min(most, self._seconds), paused.close)
            timer.daemon = True
            timer.start()
            try:
                yield
            finally:
                timer.cancel()
                timer.join()
                self._seconds -= min(most, time.monotonic() - began)

    @contextmanager
    def watching(self) -> Iterator[Callable[[], Failure | None]]:
        """Yields what tells whether the work has gone too far."""
        deadline, before = time.monotonic() + self._seconds, [shutil.disk_usage(each) for each in self._folders]

        def taken() -> int:
            return max(was.free - shutil.disk_usage(each).free for was, each in zip(before, self._folders, strict=True))

        def excess() -> Failure | None:
            if time.monotonic() >= deadline:
                error = f"One command's installs may take {MOST_SECONDS // 60} minutes in all."
                return Failure("timeout", error, "Install the rest in another command.")
            if taken() > self._room:
                error = f"One command's installs may take {size_text(self._whole_room)} of the host's disk."
                return Failure("disk_limit", error, "Install less at once, or ask for a higher `limits.disk`.")
            if any(now.free < min(RESERVE, now.total // 20) for now in map(shutil.disk_usage, self._folders)):
                error = "The host's disk is nearly full, so nothing more is fetched."
                return Failure("disk_limit", error, "Ask the operator to make room; `runner prune` clears the cache.")
            return None

        try:
            yield excess
        finally:
            self._room -= max(0, taken())
