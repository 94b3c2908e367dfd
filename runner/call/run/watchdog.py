"""The host keeps the clock. A thread kills the sandbox when a limit is passed or the caller cancels."""

import _thread
import math
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Self

from runner.base.failure import Failure
from runner.base.progress_monitor import Monitor
from runner.call.run.limit_failures import past_asked_timeout, past_limit, slow_start
from runner.engine.protocol import Sandbox, Usage
from runner.policy.model import Limits

LOOK_SECONDS = 0.02
RARE_LOOK_SECONDS = 0.2
"""For a long call whose limits the kernel holds. Each look takes the interpreter away from every other call."""
LEAST_IMPORT_SECONDS = 5
TRANSFER_SECONDS = 60
INTERRUPT_SECONDS = 3
_CORES = os.cpu_count() or 1024


class Watchdog:
    """Leaving it raises what it found."""

    def __init__(
        self,
        sandbox: Sandbox,
        skill: str,
        limits: Limits,
        monitor: Monitor,
        is_enforced: bool,
        looking: _thread.LockType,
    ) -> None:
        """All that watch one sandbox share `looking`."""
        self.usage = Usage()
        self.gave_way = False
        self._sandbox = sandbox
        self._skill = skill
        self._limits = limits
        self._monitor = monitor
        self._is_enforced = is_enforced
        self._run_since = math.inf
        self._asked_timeout: float | None = None
        self.should_give_way: Callable[[float], bool] | None = None
        """Is told the CPU seconds of the run so far, until it says yes."""
        self.interrupt: Callable[[], None] | None = None
        """In a session: ends the command alone. There the limit on CPU time is for all commands together."""
        self.interrupted: Failure | None = None
        self.called_off: Failure | None = None
        """Stops the run as a cancel does."""
        self._pauses, self._paused_at = 0, 0.0
        self._verdict: Exception | None = None
        self._done = threading.Event()
        self._looking = looking
        self._is_beside_others = self._is_untimed = False
        self._phase, self._deadline, self._cpu_deadline = "", float("inf"), float("inf")

    @property
    def has_struck(self) -> bool:
        return self._verdict is not None

    def __enter__(self) -> Self:
        _thread.start_new_thread(self._watch, ())  # `Thread.start` would wait until it has had a turn on a core
        return self

    def begin_imports(self) -> None:
        timeout, cpu_time = (max(limit, LEAST_IMPORT_SECONDS) for limit in self._limits[:2])
        self._begin("imports", timeout, cpu_time)

    def begin_run(self) -> None:
        self._begin("run", math.inf if self._is_untimed else self._limits.timeout, self._limits.cpu_time)
        self._run_since = time.monotonic()

    def spare_the_others(self, is_untimed: bool) -> None:
        """For a command that overlaps. A cancel waits for its run, and its end may wait for another's files."""
        self._is_beside_others, self._is_untimed = True, is_untimed

    @property
    def grace(self) -> float:
        """Seconds for a session to end one command, before the whole of it is killed."""
        return TRANSFER_SECONDS if self._is_beside_others else INTERRUPT_SECONDS

    def end_run(self) -> None:
        """From any thread. The command has exited, and waits for its turn."""
        with self._looking:
            if self._phase == "run":
                self._phase, self._deadline = "rest", math.inf

    def lower_timeout(self, seconds: float) -> None:
        """Of the run that has just begun."""
        if seconds < self._limits.timeout:
            self._asked_timeout = seconds
            self.stop_within(seconds)

    def begin_rest(self) -> None:
        """Between a session's commands."""
        self._begin("rest", math.inf, math.inf)
        self._run_since = 0

    @contextmanager
    def paused(self) -> Iterator[None]:
        """The time does not count towards the timeout."""
        with self._looking:
            self._pauses += 1
            if self._pauses == 1:
                self._paused_at = time.monotonic()
        try:
            yield
        finally:
            with self._looking:
                self._pauses -= 1
                if not (self._pauses or self.interrupted):
                    self._deadline += time.monotonic() - self._paused_at

    @property
    def is_paused(self) -> bool:
        return bool(self._pauses)

    @property
    def seconds_left(self) -> float:
        return min(max(0, self._deadline - time.monotonic()), self._limits.timeout)

    def begin_transfer(self) -> None:
        """Moving files is the runner's work, and is not charged to the skill. It still has to end."""
        self._begin("transfer", TRANSFER_SECONDS + self._limits.timeout, TRANSFER_SECONDS if self._phase else math.inf)

    def _begin(self, phase: str, seconds: float, cpu_seconds: float) -> None:
        if self._phase or phase != "transfer":  # a spare has been at rest, and is looked at when its run begins
            self.check()
        with self._looking:
            self._phase = phase
            self._deadline, self._cpu_deadline = time.monotonic() + seconds, self.usage.cpu_seconds + cpu_seconds
            if self.interrupt and phase != "transfer":
                self._cpu_deadline = self._limits.cpu_time

    def stop_within(self, seconds: float) -> None:
        with self._looking:
            self._deadline = min(self._deadline, time.monotonic() + seconds)

    def check(self) -> None:
        """Looks once more, since a breach may be only a moment old."""
        self._look()
        if self._verdict:
            raise self._verdict

    def _watch(self) -> None:
        while not self._verdict and not self._done.wait(self._pause()):
            self._look()

    def _pause(self) -> float:
        """It grows with the run, but never past the moment when a limit on time could be reached."""
        now, cpu_left = time.monotonic(), self._cpu_deadline - self.usage.cpu_seconds
        affordable = min(RARE_LOOK_SECONDS, now - self._run_since, self._deadline - now, cpu_left / _CORES)
        return max(LOOK_SECONDS, affordable) if self._is_enforced or self._phase == "rest" else LOOK_SECONDS

    def _look(self) -> None:
        with self._looking:
            if self._verdict or self._done.is_set():
                return
            try:
                self.usage = self._sandbox.usage()
                self._look_at_the_caller_and_the_clock()
                if key := self._passed_limit():
                    raise self._failure(key)
                used = self.usage.cpu_seconds - self._cpu_deadline + self._limits.cpu_time
                if self._phase == "run" and self.should_give_way and self.should_give_way(used):
                    self.should_give_way, self.gave_way = None, True
                    self._sandbox.give_way()
            except Exception as verdict:  # a sandbox that cannot be watched is stopped too
                self._verdict = verdict
                self._sandbox.kill()

    def _look_at_the_caller_and_the_clock(self) -> None:
        is_late = time.monotonic() > self._deadline
        if self.interrupted:
            if is_late:
                raise self.interrupted
            return
        must_wait = self._is_beside_others or (self.interrupt and not self._phase)  # or a cancel would end the session
        try:
            if self._phase == "run" or not must_wait:
                self._monitor.check()
            if self.called_off and self._phase == "run":
                raise self.called_off
            if is_late and not (self.usage.breach or (self._pauses and self._phase == "run")):
                raise self._failure("timeout")
        except Failure as failure:
            if not (self.interrupt and self._phase == "run"):
                raise
            self.interrupted, self._deadline = failure, time.monotonic() + self.grace
            threading.Thread(target=self.interrupt, daemon=True).start()  # the channel may be full

    def _passed_limit(self) -> str | None:
        if self.usage.breach:
            return self.usage.breach
        return "cpu_time" if self.usage.cpu_seconds > self._cpu_deadline else None

    def _failure(self, key: str) -> Failure:
        if self._phase == "imports" and key in ("timeout", "cpu_time"):
            return slow_start(self._skill, key, max(getattr(self._limits, key), LEAST_IMPORT_SECONDS))
        if self._phase == "run" and key == "timeout" and self._asked_timeout:
            return past_asked_timeout(self._asked_timeout, self._limits)
        return past_limit(self._skill, key, self._limits)

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            if kind is None or issubclass(kind, Exception):
                self.check()  # whatever else went wrong followed from this
        finally:
            with self._looking:
                self._done.set()
