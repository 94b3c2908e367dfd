"""Stops calling a skill that keeps failing, and tries it again after a while."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from runner.base.failure import Failure
from runner.config.model import BreakerSettings
from runner.skill.model import Skill


class Trouble(NamedTuple):
    name: str
    failures: int
    latest_code: str
    closed_at: float
    """When a call may try it again."""
    only_for: object
    """The one caller who has had all these failures, which may then be that caller's own doing; or else None."""


class Breakers:
    """One for each skill and content, so an edit or a rollback starts afresh."""

    def __init__(self, settings: BreakerSettings) -> None:
        self.settings = settings
        self._troubles: dict[tuple[str, str], Trouble] = {}
        self._lock = threading.Lock()

    def refusing(self) -> list[tuple[tuple[str, str], Trouble]]:
        """The open ones, each with its skill's source and digest."""
        troubles, now = sorted(self._troubles.copy().items()), time.monotonic()
        return [
            (key, each)
            for key, each in troubles
            if each.closed_at > now and 0 < self.settings.failures <= each.failures
        ]

    @contextmanager
    def guard(self, skill: Skill, caller: object) -> Iterator[None]:
        key, (most, cooldown) = (skill.source, skill.digest), self.settings
        no_trouble = Trouble(skill.name, 0, "", 0, caller)
        with self._lock:
            trouble = self._troubles.get(key, no_trouble)
            if is_trial := 0 < most <= trouble.failures and trouble.only_for in (None, caller):
                self._refuse_if_open(trouble)
                self._troubles[key] = trouble._replace(closed_at=time.monotonic() + cooldown)  # to all but this call
        try:
            yield
        except Failure as failure:
            with self._lock:
                trouble = self._troubles.get(key, no_trouble)
                if is_the_skills_fault(failure):
                    closed_at = time.monotonic() + cooldown if most and trouble.failures + 1 >= most else 0
                    only_for = caller if trouble.only_for == caller else None
                    self._troubles[key] = Trouble(skill.name, trouble.failures + 1, failure.code, closed_at, only_for)
                elif is_trial:  # which has shown nothing
                    self._troubles[key] = trouble._replace(closed_at=0)
            raise
        self._troubles.pop(key, None)

    def _refuse_if_open(self, trouble: Trouble) -> None:
        if (wait := math.ceil(trouble.closed_at - time.monotonic())) > 0:
            error = f"{trouble.name} has failed {trouble.failures} times in a row, lately with {trouble.latest_code}."
            advice = f"It is not being run for now. Call again in {wait} s, or use another skill."
            raise Failure("circuit_open", error, advice, details={"retry_after": wait, "failures": trouble.failures})


def is_the_skills_fault(failure: Failure) -> bool:
    if "exit_code" in failure.details and failure.code == "skill_error":  # often a verdict, or a wrong argument
        return failure.details["exit_code"] not in range(256) or "Traceback" in str(failure.details.get("stderr"))
    return failure.code in ("skill_error", "service_unavailable", "invalid_output", "timeout", "cpu_limit")
