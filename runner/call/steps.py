"""How long each step of a call took, for whoever listens to the logger `runner.call` at DEBUG."""

import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import ParamSpec, TypeVar

from runner.call.trace import Trace

LOGGER = "runner.call"
_DEBUG = 10
P = ParamSpec("P")
T = TypeVar("T")


class Steps:
    """Within it, `step_done` on this thread tells of this call."""

    def __init__(self, trace: Trace) -> None:
        self._trace, self._since = trace, trace.clock

    def __enter__(self) -> None:
        self._outer, _thread.steps = _thread.steps, self if _is_heard() else None

    def __exit__(self, *_: object) -> None:
        _thread.steps = self._outer

    def done(self, step: str) -> None:
        import logging

        trace, since, self._since = self._trace, self._since, time.monotonic()
        took = (self._since - since) * 1000
        facts = {"trace_id": trace.trace_id, "call_id": trace.call_id, "step": step, "duration_ms": took}
        logging.getLogger(LOGGER).debug("%s %s %.2f ms", trace.trace_id, step, took, extra=facts)


class _OfThread(threading.local):
    steps: Steps | None = None


_thread = _OfThread()


def step_done(step: str) -> None:
    """It is given the time since the step before."""
    if _thread.steps:
        _thread.steps.done(step)


def in_this_context(work: Callable[P, T]) -> Callable[P, T]:
    """For a call on another thread, whose listeners may tell calls apart by context variables."""
    from contextvars import copy_context

    return partial(copy_context().run, work)


def _is_heard() -> bool:
    if "logging" not in sys.modules:  # then nobody listens, and it is slow to import
        return False
    import logging

    return logging.getLogger(LOGGER).isEnabledFor(_DEBUG)
