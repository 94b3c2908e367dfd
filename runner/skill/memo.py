"""`functools.cache` for what lives as long as one skill is parsed, where making that costs more than it saves."""

from collections.abc import Callable
from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")


class Memo(dict[K, V]):
    def __init__(self, work_out: Callable[[K], V]) -> None:
        self._work_out = work_out

    def __missing__(self, key: K) -> V:
        return self.setdefault(key, self._work_out(key))
