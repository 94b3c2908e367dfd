"""Sandboxes that were started ahead of time, with their imports done, and the work on them that no call waits for."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue

from runner.base.failure import Failure
from runner.base.progress_monitor import Monitor
from runner.base.units import MB
from runner.call.run.recipe import Setup
from runner.call.run.round import Session
from runner.config.model import SpareSettings

LEAST_MEMORY = 16 * MB
MOST_CALLS_IN_A_SANDBOX = 1000
DEMAND_SECONDS = 30
"""How long the most calls at once is remembered."""
HEAD_START_SECONDS = 0.001
"""For the call that has just ended to return, before the interpreter has to be shared."""


class _Line:
    """The sandboxes of one set-up."""

    def __init__(self) -> None:
        self.ready: list[Session] = []
        self.coming: Counter[object] = Counter()
        """By owner. A new one has none."""
        self.in_use = self.wanted = self.calls = 0
        self.used_at = self.busiest_at = time.monotonic()
        self.memory = LEAST_MEMORY
        self.stays = False

    def take(self, owner: object) -> Session | None:
        """One that has served this caller, or else one that has served nobody."""
        fitting = [each for each in self.ready if each.owner == owner]
        if not fitting and not self.coming[owner]:
            fitting = [each for each in self.ready if each.owner is None]
        return self.ready.pop(self.ready.index(fitting[0])) if fitting else None


class Spares:
    def __init__(self, settings: SpareSettings) -> None:
        self.settings = settings
        self._lines: dict[Setup, _Line] = {}
        self._state = threading.Condition()
        self._closing = threading.Event()
        self._chores: SimpleQueue[Callable[[], object] | None] = SimpleQueue()
        self._workers: list[threading.Thread] = []
        self._free_workers = 0

    @contextmanager
    def lease(self, setup: Setup, caller: object) -> Iterator[Session]:
        """A spare, or else a new sandbox. It dies with the call, unless it may go again for the same caller."""
        with self._state:
            line = self._line_for(setup)
            line.calls, line.in_use = line.calls + 1, line.in_use + 1
            if line.calls > 1:  # so that a single call leaves no spare
                self._note_demand(line, line.in_use + (line.in_use > 1 or not line.ready) * (not setup.is_reusable))
            while not (spare := line.take(caller)) and line.coming[caller]:  # which takes far less than a new one
                self._state.wait()
        session = None
        try:
            if spare and not spare.is_still_ready():
                self._discard(spare)
                spare = None
            session = spare or Session(setup)
            yield session
        finally:
            self._release(line, session, caller)

    def _release(self, line: _Line, session: Session | None, caller: object) -> None:
        goes_again = session and session.can_go_again and session.number < MOST_CALLS_IN_A_SANDBOX
        if session and not goes_again:
            self._discard(session)
        with self._state:
            line.in_use -= 1
            line.used_at = time.monotonic()
            if session and goes_again:
                session.owner = caller
                self._bring(line, session.setup, session)
            elif session:
                self._refill(line, session.setup)

    def warm(self, setup: Setup, monitor: Monitor, stays: bool) -> Session | None:
        """Returns once one is ready, or else returns the one whose imports failed."""
        with self._state:
            line = self._line_for(setup)
            line.calls, line.stays, line.used_at = line.calls + 1, line.stays or stays, time.monotonic()
            self._note_demand(line, 1)
            while line.coming.total() and not line.ready:
                monitor.check()
                self._state.wait(0.05)
            if line.ready:
                return None
            line.coming[None] += 1
            self._later(lambda: None)  # somebody has to see when it has been idle too long
        return self._get_ready(line, setup, None, monitor)

    def _line_for(self, setup: Setup) -> _Line:
        if (line := self._lines.get(setup)) is None:
            line, blueprint = _Line(), setup.blueprint
            for other in [each for each in self._lines if each.family == setup.family]:
                if (other.blueprint.snapshot, other.limits) != (blueprint.snapshot, setup.limits):
                    line.stays |= self._lines[other].stays
                    self._drop(other)
            self._lines[setup] = line
        return line

    def _note_demand(self, line: _Line, count: int) -> None:
        if count >= line.wanted or time.monotonic() > line.busiest_at + DEMAND_SECONDS:
            line.wanted, line.busiest_at = count, time.monotonic()

    def _refill(self, line: _Line, setup: Setup) -> None:
        if setup.blueprint.mounts:  # it was made for one grant
            return
        for _ in range(min(line.wanted, setup.limits.concurrency) - len(line.ready) - line.coming.total()):
            if self._lines.get(setup) is line and self._make_room(line.memory, line):
                self._bring(line, setup, None)

    def _make_room(self, memory: int, line: _Line) -> bool:
        """At the cost of the sandboxes that were used least lately."""
        lines = self._lines.values()
        while (
            sum(each.memory * (len(each.ready) + each.coming.total()) for each in lines) + memory > self.settings.memory
        ):
            others = [each for each in lines if each.ready and each is not line and not each.stays]
            if not others:
                return False
            self._discard(min(others, key=lambda each: each.used_at).ready.pop(0))
        return True

    def _bring(self, line: _Line, setup: Setup, earlier: Session | None) -> None:
        def chore() -> None:
            time.sleep(0 if earlier else HEAD_START_SECONDS)
            with suppress(Failure):  # the next call will see it for itself
                self._get_ready(line, setup, earlier, Monitor(cancel_signals=[self._closing]))

        line.coming[earlier and earlier.owner] += 1
        self._later(chore)

    def _get_ready(self, line: _Line, setup: Setup, earlier: Session | None, monitor: Monitor) -> Session | None:
        session, is_ready = None, False
        try:
            session = Session(setup, earlier)
            session.get_ready(monitor)
            is_ready = session.exit_code is None
        finally:
            with self._state:
                line.coming -= Counter([earlier and earlier.owner])
                if session and is_ready and not earlier:
                    line.memory = max(session.usage.peak_memory, LEAST_MEMORY)
                if session and is_ready and self._lines.get(setup) is line and self._has_room_for_one(line):
                    line.ready.append(session)
                    line.used_at = time.monotonic()  # the time that it took to start was not idle
                elif session:
                    self._discard(session)
                self._state.notify_all()
        return None if is_ready else session

    def _has_room_for_one(self, line: _Line) -> bool:
        while not self._make_room(line.memory, line):
            if not line.ready:
                return False
            self._discard(line.ready.pop(0))  # with `reuse: fork`, another caller's
        return True

    def _drop(self, setup: Setup) -> None:
        line = self._lines.pop(setup)
        while line.ready:
            self._discard(line.ready.pop())

    def _drop_the_idle(self) -> None:
        long_ago = time.monotonic() - self.settings.idle
        for setup, line in list(self._lines.items()):
            if line.used_at < long_ago and not (line.in_use or line.coming or line.stays):
                self._drop(setup)
            for session in [each for each in line.ready if each.rests_since < long_ago]:
                if session.owner is not None or len(line.ready) > 1:
                    line.ready.remove(session)
                    self._discard(session)

    def _discard(self, session: Session) -> None:
        def chore() -> None:
            time.sleep(HEAD_START_SECONDS)
            session.close()

        session.stop()
        self._later(chore)

    def _later(self, chore: Callable[[], object]) -> None:
        with self._state:
            if self._free_workers:
                self._free_workers -= 1
            else:
                self._workers.append(threading.Thread(target=self._work, name="skill-spares", daemon=True))
                self._workers[-1].start()
            self._chores.put(chore)

    def _work(self) -> None:
        while True:
            try:
                if (chore := self._chores.get(timeout=min(self.settings.idle / 2, 5))) is None:
                    return
                with suppress(Exception):  # and go on to the next
                    chore()
                with self._state:
                    self._free_workers += 1
                    self._state.notify_all()
            except Empty:
                pass
            with self._state:
                self._drop_the_idle()

    def close(self) -> None:
        self._closing.set()
        with self._state:
            for setup in list(self._lines):
                self._drop(setup)
            self._state.wait_for(lambda: self._free_workers == len(self._workers))
            for _ in self._workers:
                self._chores.put(None)
            self._workers, self._free_workers = [], 0
