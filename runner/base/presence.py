"""Lets `runner prune` know whether any runner may be using the cache or an image."""

import atexit
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from runner.base.forks import Descriptor, in_each_child
from runner.base.home import Home
from runner.base.locks import locked, try_lock


class _Signs:
    """This process's own. A forked child has none until it announces itself."""

    def __init__(self) -> None:
        self.by_home: dict[Home, tuple[Descriptor, Path]] = {}
        in_each_child(self, _Signs.__init__)

    def take_down(self) -> None:
        for lock, sign in list(self.by_home.values()):
            _leave(lock, sign)


_signs = _Signs()
atexit.register(_signs.take_down)


def announce(home: Home, while_waiting: Callable[[], None] = lambda: None) -> None:
    """Holds until the process ends, since a spare uses its files long after a call. Waits while a prune runs."""
    if home in _signs.by_home:
        return
    folder = home.state_folder("present")
    with locked(folder / "door", while_waiting=while_waiting):
        sign = folder / f"{os.urandom(8).hex()}.runner"
        if home not in _signs.by_home and (lock := try_lock(sign)):
            _signs.by_home[home] = lock, sign


@contextmanager
def door_shut(home: Home) -> Iterator[bool]:
    """Keeps further runners waiting. Yields whether there is none inside."""
    folder = home.state_folder("present")
    with locked(folder / "door"):
        is_empty = True
        for sign in folder.glob("*.runner"):
            if (lock := try_lock(sign)) is None:
                is_empty = False
            else:
                _leave(lock, sign)
        yield is_empty


def _leave(lock: Descriptor, sign: Path) -> None:
    lock.close()
    with suppress(OSError):
        sign.unlink()
