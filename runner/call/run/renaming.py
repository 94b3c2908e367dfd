"""An overlay cannot rename a folder that was there before. A call that failed of that can be run again on a copy."""

import re

from runner.base.failure import Failure
from runner.call.outcome import Outcome
from runner.call.plan import Plan

_AS_PRINTED = r"(?i)cross-device link|EXDEV"
_ADVICE = (
    "A large folder lies under an overlay, where the folders in it cannot be renamed in one step. "
    "Use `mv`, which copies them instead, or grant a smaller folder under `write`."
)


def may_succeed_on_a_copy(plan: Plan, outcome: Outcome) -> bool:
    """Only if it has had no effect: its files are dropped, but a request or a call of another skill is not undone."""
    return _was_stopped_by_the_overlay(outcome) and not outcome.connections and not plan.skill.policy.calls


def with_renaming_advice(outcome: Outcome) -> Outcome:
    """A script that went on after the error is told of too."""
    if _was_stopped_by_the_overlay(outcome) and isinstance(outcome.error, Failure):
        outcome.error.suggestion = _ADVICE
    elif outcome.had_overlay and outcome.logs and re.search(_AS_PRINTED, outcome.logs["stderr"]):
        return outcome._replace(notes=[*outcome.notes, f"Its stderr suggests that a renaming failed. {_ADVICE}"])
    return outcome


def _was_stopped_by_the_overlay(outcome: Outcome) -> bool:
    failure = outcome.error
    if not (outcome.had_overlay and isinstance(failure, Failure) and failure.code == "skill_error"):
        return False
    return bool(re.search(_AS_PRINTED, failure.error))
