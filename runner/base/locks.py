"""Locks between threads and processes, which the system lets go of when their holder dies."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from runner.base.forks import Descriptor, kept_from_forks, no_fork

RETRY_SECONDS = 0.005


def try_lock(path: Path | str) -> Descriptor | None:
    """A descriptor that holds the lock until it is closed, or None if somebody else has it."""
    with no_fork:
        lock = kept_from_forks(Descriptor(os.open(path, os.O_RDWR | os.O_CREAT, 0o600)))
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(lock.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        lock.close()
        return None
    return lock


@contextmanager
def locked(*slots: Path | str, while_waiting: Callable[[], None] = lambda: None) -> Iterator[int]:
    """Holds whichever of `slots` is free first. `while_waiting` raises to give up."""
    while (lock := next((held for slot in slots if (held := try_lock(slot)) is not None), None)) is None:
        while_waiting()
        time.sleep(RETRY_SECONDS)
    try:
        yield lock.fileno()
    finally:
        lock.close()


@contextmanager
def locked_without_trace(path: Path, while_waiting: Callable[[], None]) -> Iterator[None]:
    """For one of countless names: its file is removed afterwards."""
    while True:
        with locked(path, while_waiting=while_waiting) as descriptor:
            if os.fstat(descriptor).st_nlink:  # else the last holder removed it after it was opened here
                try:
                    yield
                finally:
                    with suppress(PermissionError):  # Windows keeps an open file
                        path.unlink(missing_ok=True)
                return
