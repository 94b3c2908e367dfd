"""Sandboxes that were started ahead of time, with their imports done, and the work on them that no call waits for."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from queue import Empty, SimpleQueue

from runner.base.failure import Failure
from runner.base.progress_monitor import Monitor
from runner.base.units import MB
from runner.call.run.recipe import Recipe
from runner.call.run.round import Round
from runner.call.run.sandbox import OpenSandbox
from runner.call.run.starts import Starts
from runner.config.model import SpareSettings
from runner.engine.priority import Priority

LEAST_MEMORY = 16 * MB
DEMAND_SECONDS = 30
"""How long the most calls at once is remembered."""
HEAD_START_SECONDS = 0.001
"""For the call that has just ended to return, before the interpreter has to be shared."""
LATELY_SECONDS = 2


class _Line:
    """The sandboxes of one recipe."""

    def __init__(self, lock: "threading.RLock") -> None:
        self.changed = threading.Condition(lock)
        self.ready: list[OpenSandbox] = []
        self.coming: Counter[object] = Counter()
        """By owner. A new one has none."""
        self.making: dict[Priority, bool] = {}
        """The new ones among those, oldest first, and whether a call waits for each."""
        self.seconds_to_make = 0.0
        self.in_use = self.wanted = self.calls = 0
        self.used_at = self.busiest_at = time.monotonic()
        self.memory = LEAST_MEMORY
        self.stays = False

    def take(self, owner: object) -> OpenSandbox | None:
        """One that has served this caller, or else one that has served nobody."""
        fitting = [each for each in self.ready if each.owner == owner]
        if not fitting and not self.coming[owner]:
            fitting = [each for each in self.ready if each.owner is None]
        return self.ready.pop(self.ready.index(fitting[0])) if fitting else None


class Spares:
    def __init__(self, settings: SpareSettings) -> None:
        self.settings, self.expects_repeats = settings, False
        self._lines: dict[Recipe, _Line] = {}
        self._lock = threading.RLock()
        self._state = threading.Condition(self._lock)
        self._starts = Starts()
        self._closing = threading.Event()
        self._chores: SimpleQueue[Callable[[], object] | None] = SimpleQueue()
        self._workers: list[threading.Thread] = []
        self._free_workers = 0

    @contextmanager
    def lease(self, recipe: Recipe, caller: object, monitor: Monitor) -> Iterator[Round]:
        """A spare, or else a new sandbox. It dies with the call, unless it may go again for the same caller."""
        with self._state:
            line = self._line_for(recipe)
            line.calls, line.in_use = line.calls + 1, line.in_use + 1
            if line.calls > 1 or self.expects_repeats:  # or else a single call leaves no spare
                self._note_demand(line, line.in_use + (line.in_use > 1 or not line.ready) * (not recipe.is_reusable))
        sandbox = None
        try:
            spare = self._take(line, recipe, caller, monitor)
            if spare and not spare.is_still_ready():
                self._discard(spare)
                spare = None
            sandbox = spare or self._open(recipe, Priority(), monitor)
            yield sandbox.round
        finally:
            self._release(line, sandbox, caller)

    def _take(self, line: _Line, recipe: Recipe, caller: object, monitor: Monitor) -> OpenSandbox | None:
        """Waits for one that is on its way, since that has a head start on a new one."""
        with self._state:
            while not (spare := line.take(caller)) and line.coming[caller]:
                line.changed.wait()
            awaited = next((each for each, is_awaited in line.making.items() if not is_awaited), None)
            if spare or not (awaited and line.seconds_to_make):  # or else its imports may never end
                return spare
            line.making[awaited] = True
            awaited.set(is_low=False)
            deadline = time.monotonic() + min(2 * line.seconds_to_make + 0.1, recipe.limits.timeout)
            while not (spare := line.take(caller)) and awaited in line.making and time.monotonic() < deadline:
                monitor.check()
                line.changed.wait(0.05)
            if spare and awaited in line.making:  # another came first, and its own call may now need this one
                line.making[awaited] = False
            return spare

    def _open(self, recipe: Recipe, priority: Priority, monitor: Monitor) -> OpenSandbox:
        with self._starts.turn(recipe.family, priority, partial(self._is_in_a_crowd, recipe), monitor):
            return OpenSandbox(recipe, priority)

    def _is_in_a_crowd(self, recipe: Recipe) -> bool:
        """Another engine's start is mostly waiting."""
        lately = time.monotonic() - LATELY_SECONDS
        with self._state:
            others = (line for other, line in self._lines.items() if other.family != recipe.family)
            return recipe.engine.name == "native" and any(line.in_use or line.used_at > lately for line in others)

    def _release(self, line: _Line, sandbox: OpenSandbox | None, caller: object) -> None:
        goes_again = sandbox and sandbox.can_go_again
        if sandbox and not goes_again:
            sandbox.priority.set(is_low=bool(line.wanted))  # after a single call, `close` may soon wait for it
            self._discard(sandbox)
        with self._state:
            line.in_use -= 1
            line.used_at = time.monotonic()
            if sandbox and goes_again:
                sandbox.owner = caller
                self._bring(line, sandbox.recipe, sandbox)
            elif sandbox:
                self._refill(line, sandbox.recipe)

    def warm(self, recipe: Recipe, monitor: Monitor, stays: bool) -> Round | None:
        """Returns once one is ready, or else returns the round whose imports failed."""
        with self._state:
            line = self._line_for(recipe)
            line.calls, line.stays, line.used_at = line.calls + 1, line.stays or stays, time.monotonic()
            self._note_demand(line, 1)
            while line.coming.total() and not line.ready:
                monitor.check()
                for priority in line.making:
                    priority.set(is_low=False)
                line.changed.wait(0.05)
            if line.ready:
                return None
            line.coming[None] += 1
            self._later(lambda: None)  # somebody has to see when it has been idle too long
        return self._get_ready(line, recipe, None, Priority(), monitor)

    def described(self) -> list[dict[str, object]]:
        with self._state:
            return [
                {
                    "skill": recipe.name,
                    "runs": recipe.target or recipe.kind,
                    "workspace": recipe.blueprint.workspace,
                    "ready": len(line.ready),
                    "memory_bytes": len(line.ready) * line.memory,
                }
                for recipe, line in self._lines.items()
                if line.ready
            ]

    def _line_for(self, recipe: Recipe) -> _Line:
        if (line := self._lines.get(recipe)) is None:
            line, blueprint = _Line(self._lock), recipe.blueprint
            for other in [each for each in self._lines if each.family == recipe.family]:
                has_other_limits = other.action == recipe.action and other.limits != recipe.limits
                if other.blueprint.snapshot != blueprint.snapshot or has_other_limits:
                    line.stays |= self._lines[other].stays
                    self._drop(other)
            self._lines[recipe] = line
        return line

    def _note_demand(self, line: _Line, count: int) -> None:
        if count >= line.wanted or time.monotonic() > line.busiest_at + DEMAND_SECONDS:
            line.wanted, line.busiest_at = count, time.monotonic()

    def _refill(self, line: _Line, recipe: Recipe) -> None:
        if recipe.blueprint.mounts:  # it was made for one grant
            return
        for _ in range(min(line.wanted, recipe.limits.concurrency) - len(line.ready) - line.coming.total()):
            if self._lines.get(recipe) is line and self._make_room(line.memory, line):
                self._bring(line, recipe, None)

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

    def _bring(self, line: _Line, recipe: Recipe, earlier: OpenSandbox | None) -> None:
        def chore() -> None:
            time.sleep(0 if earlier else HEAD_START_SECONDS)
            with suppress(Failure):  # the next call will see it for itself
                self._get_ready(line, recipe, earlier, priority, Monitor(cancel_signals=[self._closing]))

        priority = earlier.priority if earlier else Priority(is_low=True)
        if not earlier:
            line.making[priority] = False
        line.coming[earlier and earlier.owner] += 1
        self._later(chore)

    def _get_ready(
        self, line: _Line, recipe: Recipe, earlier: OpenSandbox | None, priority: Priority, monitor: Monitor
    ) -> Round | None:
        sandbox, is_ready, began = None, False, time.monotonic()
        try:
            sandbox = earlier or self._open(recipe, priority, monitor)
            is_ready = sandbox.get_ready(monitor)
        finally:
            priority.set(is_low=False)
            with self._state:
                line.making.pop(priority, None)
                line.coming -= Counter([earlier and earlier.owner])
                if sandbox and is_ready and not earlier:
                    line.memory = max(sandbox.round.usage.peak_memory, LEAST_MEMORY)
                    line.seconds_to_make = time.monotonic() - began
                if sandbox and is_ready and self._lines.get(recipe) is line and self._has_room_for_one(line):
                    line.ready.append(sandbox)
                    line.used_at = time.monotonic()  # the time that it took to start was not idle
                elif sandbox:
                    self._discard(sandbox)
                line.changed.notify_all()
        return None if is_ready else sandbox.round

    def _has_room_for_one(self, line: _Line) -> bool:
        while not self._make_room(line.memory, line):
            if not line.ready:
                return False
            self._discard(line.ready.pop(0))  # with `reuse: fork`, another caller's
        return True

    def _drop(self, recipe: Recipe) -> None:
        line = self._lines.pop(recipe)
        while line.ready:
            self._discard(line.ready.pop())

    def _drop_the_idle(self) -> None:
        long_ago = time.monotonic() - self.settings.idle
        for recipe, line in list(self._lines.items()):
            if line.used_at < long_ago and not (line.in_use or line.coming or line.stays):
                self._drop(recipe)
            for sandbox in [each for each in line.ready if each.rests_since < long_ago]:
                if sandbox.owner is not None or len(line.ready) > 1:
                    line.ready.remove(sandbox)
                    self._discard(sandbox)

    def _discard(self, sandbox: OpenSandbox) -> None:
        def chore() -> None:
            time.sleep(HEAD_START_SECONDS)
            sandbox.close()

        sandbox.stop()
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
            for recipe in list(self._lines):
                self._drop(recipe)
            self._state.wait_for(lambda: self._free_workers == len(self._workers))
            for _ in self._workers:
                self._chores.put(None)
            self._workers, self._free_workers = [], 0
