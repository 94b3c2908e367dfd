"""A burst of one skill's sandboxes must leave the other skills some of the CPU."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from runner.base.progress_monitor import Monitor
from runner.engine.priority import Priority

MOST_IN_A_CROWD = max(1, (os.cpu_count() or 1) // 2)
_Ticket = tuple[Priority, threading.Event]


class Starts:
    def __init__(self) -> None:
        self.queues: dict[str, list[_Ticket]] = {}
        """By skill. The first few are starting."""
        self._lock = threading.Lock()

    @contextmanager
    def turn(self, skill: str, priority: Priority, is_crowded: Callable[[], bool], monitor: Monitor) -> Iterator[None]:
        ticket = priority, threading.Event()
        with self._lock:
            (queue := self.queues.setdefault(skill, [])).append(ticket)
        try:
            while len(ahead := self._ahead_of(ticket, queue)) >= MOST_IN_A_CROWD and is_crowded():
                monitor.check()
                for each in () if priority.is_low else ahead:  # a call waits, and so for those too
                    each.set(is_low=False)
                ticket[1].wait(0.1)
            yield
        finally:
            with self._lock:
                queue.remove(ticket)
                for _, its_turn in queue[:MOST_IN_A_CROWD]:
                    its_turn.set()
                if not queue:
                    del self.queues[skill]

    def _ahead_of(self, ticket: _Ticket, queue: list[_Ticket]) -> list[Priority]:
        with self._lock:
            return [priority for priority, _ in queue[: queue.index(ticket)]]
