"""Whose turn it is. One slow, greedy or broken skill must not take the others down."""

import math
import os
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from runner.base.failure import Failure
from runner.base.home import Home
from runner.base.locks import locked
from runner.base.progress_monitor import Monitor
from runner.base.store import key_of
from runner.call.plan import Plan
from runner.config.model import AdmissionSettings

CPU_BOUND_SECONDS, CPU_BOUND_SHARE = 0.1, 0.2
"""An action whose calls take this much CPU time, and this share of their time, is CPU-bound whatever it says."""
LATELY_SECONDS = 2


class _Habit:
    """Moving averages of one action's calls."""

    seconds: float | None = None
    cpu_seconds = 0.0

    def learn(self, seconds: float, cpu_seconds: float) -> None:
        weight = 1 if self.seconds is None else 0.3
        self.seconds = (self.seconds or 0) * (1 - weight) + seconds * weight
        self.cpu_seconds = self.cpu_seconds * (1 - weight) + cpu_seconds * weight

    @property
    def is_cpu_bound(self) -> bool:
        return self.cpu_seconds >= max(CPU_BOUND_SECONDS, CPU_BOUND_SHARE * (self.seconds or 0))


class Admission:
    """Capacity and queues are this runner's. A skill's own `concurrency` holds over every runner on this home."""

    def __init__(self, settings: AdmissionSettings, home: Home) -> None:
        self.settings = settings
        self.running: Counter[str] = Counter()
        """By source, and by kind of work."""
        self.queues: dict[str, list[threading.Condition]] = {}
        self._home = home
        self._habits: dict[tuple[str, str], _Habit] = {}
        self._light_calls: dict[str, float] = {}
        self._state = threading.Lock()

    def learn(self, plan: Plan, seconds: float, cpu_seconds: float) -> None:
        self._habits.setdefault(_action_of(plan), _Habit()).learn(seconds, cpu_seconds)

    def is_in_the_way(self, plan: Plan, cpu_seconds: float) -> bool:
        """Whether a running call is CPU-bound, as it or others have shown, while a light skill was called lately."""
        if cpu_seconds < CPU_BOUND_SECONDS and not (
            (known := self._habits.get(_action_of(plan))) and known.is_cpu_bound
        ):
            return False
        if not (habit := self._habits.setdefault(_action_of(plan), _Habit())).seconds:
            habit.learn(cpu_seconds, cpu_seconds)  # or a burst of first calls would all count as waiting for I/O
        lately = time.monotonic() - LATELY_SECONDS
        return any(source != plan.skill.source and at > lately for source, at in self._light_calls.copy().items())

    @contextmanager
    def turn(self, plan: Plan, monitor: Monitor) -> Iterator[None]:
        """Waits for as long as one call may take. A skill's callee runs on its caller's capacity."""
        source, deadline = plan.skill.source, time.monotonic() + plan.limits.timeout * plan.may_wait
        is_nested = plan.request.parent is not None

        def while_waiting(why: str = _AT_ITS_LIMIT.format(plan.limits.concurrency)) -> None:
            monitor.check()
            if time.monotonic() >= deadline:
                raise self._busy(plan, why)

        with self._state:
            queue, ticket = self.queues.setdefault(source, []), threading.Condition(self._state)
            if len(queue) >= self.settings.queue and (why := self._obstacle(plan, is_nested)):
                raise self._busy(plan, f"{why}, and its queue is full")
            queue.append(ticket)
            try:
                while (why := self._obstacle(plan, is_nested)) or not (is_nested or queue[0] is ticket):
                    while_waiting(why or "has earlier calls waiting")
                    ticket.wait(0.1)
            finally:
                queue.remove(ticket)
                self._wake_the_next()
            taken = Counter([source, *([] if is_nested else [self._kind(plan), "all"])])
            self.running += taken
            if "io" in taken:
                self._light_calls[source] = time.monotonic()
        try:
            folder, key = self._home.state_folder("turns"), key_of(source)
            slots = (f"{folder}{os.sep}{key}-{slot}" for slot in range(plan.limits.concurrency))
            with locked(*slots, while_waiting=while_waiting):
                yield
        finally:
            with self._state:
                self.running -= taken
                self._wake_the_next()

    def _wake_the_next(self) -> None:
        for queue in filter(None, self.queues.values()):
            queue[0].notify()

    def _kind(self, plan: Plan) -> str:
        habit = self._habits.get(_action_of(plan))
        return "cpu" if plan.action.workload == "cpu" or (habit and habit.is_cpu_bound) else "io"

    def _obstacle(self, plan: Plan, is_nested: bool) -> str | None:
        kind, own, settings = self._kind(plan), self.running[plan.skill.source], self.settings
        if own >= plan.limits.concurrency:
            return _AT_ITS_LIMIT.format(plan.limits.concurrency)
        if is_nested:
            return None
        if own >= math.ceil(min(settings.io, settings.calls) * 3 / 4):
            return "has its whole share of the runner"
        full = next((key for key in (kind, "all") if self.running[key] >= settings.capacity(key)), None)
        return full and f"has to wait, since the runner is at admission.{full.replace('all', 'calls')}"

    def _busy(self, plan: Plan, why: str) -> Failure:
        habit, ahead = (
            self._habits.get(_action_of(plan)),
            len(self.queues.get(plan.skill.source, ())),
        )
        each = (habit and habit.seconds) or 1
        wait = min(math.ceil(each * (1 + ahead / max(1, self.running[plan.skill.source]))), 300)
        return Failure("busy", f"{plan.skill.name} {why}.", f"Call again in {wait} s.", details={"retry_after": wait})


def _action_of(plan: Plan) -> tuple[str, str]:
    return plan.skill.source, plan.action.name


_AT_ITS_LIMIT = "is already running as many calls as limits.concurrency allows ({})"
