"""An overlay cannot rename a folder that was there before, and a hard link to such a file changes its inode, which
`git clone` takes for an attack. A call that failed of either can be run again on a copy."""

import re

from runner.base.failure import Failure
from runner.call.outcome import Outcome
from runner.call.plan import Plan

_SMALLER = "or grant a smaller folder under `write`."
_ADVICE = {
    r"(?i)cross-device link|EXDEV": (
        "A large folder lies under an overlay, where the folders in it cannot be renamed in one step. "
        f"Use `mv`, which copies them instead, {_SMALLER}"
    ),
    r"hardlink different from source": (
        f"A large folder lies under an overlay, where Git cannot link files. Use `git clone --no-hardlinks`, {_SMALLER}"
    ),
}


def may_succeed_on_a_copy(plan: Plan, outcome: Outcome) -> bool:
    """Only if it has had no effect: its files are dropped, but a request or a call of another skill is not undone."""
    return bool(_advice_on_failure(outcome)) and not outcome.connections and not plan.skill.policy.calls


def with_overlay_advice(outcome: Outcome) -> Outcome:
    """A script that went on after the error is told of too."""
    if (advice := _advice_on_failure(outcome)) and isinstance(outcome.error, Failure):
        outcome.error.suggestion = advice
    elif outcome.had_overlay and outcome.logs and (advice := _advice_on(outcome.logs["stderr"])):
        return outcome._replace(notes=[*outcome.notes, f"Its stderr suggests that a step failed. {advice}"])
    return outcome


def _advice_on_failure(outcome: Outcome) -> str | None:
    failure = outcome.error
    if not (outcome.had_overlay and isinstance(failure, Failure) and failure.code == "skill_error"):
        return None
    return _advice_on(failure.error)


def _advice_on(said: str) -> str | None:
    return next((advice for pattern, advice in _ADVICE.items() if re.search(pattern, said)), None)
