"""A sandbox's claim on the CPU, which is low while no call waits for it."""

import threading
from collections.abc import Callable


class Priority:
    """Exists before its sandbox does, and may be set from any thread."""

    def __init__(self, is_low: bool = False) -> None:
        self.is_low = is_low
        self._apply: Callable[[bool], None] = lambda _is_low: None
        self._lock = threading.Lock()

    def follow_with(self, apply: Callable[[bool], None]) -> None:
        """For an engine that can lower it, and also raise it again."""
        with self._lock:
            self._apply = apply
            if self.is_low:
                apply(True)

    def set(self, *, is_low: bool) -> None:
        with self._lock:
            if is_low != self.is_low:
                self.is_low = is_low
                self._apply(is_low)
