"""How long work tells of its progress, and learns that it is cancelled."""

import threading
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from runner.base.failure import Failure


class Monitor(NamedTuple):
    progress: Callable[[str], None] = lambda _message: None
    """Takes one line for a person."""
    cancel_signals: Sequence[threading.Event] = ()

    def check(self) -> None:
        """Raises once the caller has cancelled."""
        if any(signal.is_set() for signal in self.cancel_signals):
            raise cancelled()

    def pause(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while time.monotonic() < until:
            self.check()
            time.sleep(0.01)


def cancelled() -> Failure:
    return Failure("cancelled", "The call was cancelled.", "Call again if you still need the result.")
