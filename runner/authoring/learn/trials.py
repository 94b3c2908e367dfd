"""Runs a skill's examples under trial policies. Each run is dry, with no network, no callee and no real secret."""

import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from runner.api import Runner
from runner.authoring.examples import Trial, try_examples
from runner.base.failure import Failure
from runner.policy.model import Ceiling, Policy
from runner.policy.writing import as_yaml
from runner.skill.model import Skill

DUMMY = "runner-dummy-value"
_WHATEVER_THE_POLICY = (
    *("not_approved", "not_permitted", "unknown_skill", "invalid_skill", "build_failed"),
    *("engine_unavailable", "busy", "cancelled", "internal_error"),
)


class Ending(NamedTuple):
    """What must stay the same when a rule is taken away."""

    has_passed: bool
    code: str | None
    hosts: frozenset[str]
    changed_in: list[str]
    """Folders, since a file's own name may hold the time."""


def ending_of(trial: Trial) -> Ending:
    result = trial.result
    return Ending(
        not trial.differences,
        result.data["code"] if result.status == "error" else None,
        frozenset(each["target"] for each in result.denied if each["kind"] == "domain"),
        sorted(os.path.dirname(file["path"]) for file in result.files),
    )


class Trials:
    def __init__(
        self, skill: Skill, ceiling: Ceiling, runner_for: Callable[[str], Runner], progress: Callable[[str], None]
    ) -> None:
        self.skill, self.ceiling, self.count = skill, ceiling, 0
        self._runner_for, self._progress = runner_for, progress

    def can_fake(self, secret: str) -> bool:
        return self.ceiling.env is None or secret in self.ceiling.env

    def run(self, policy: Policy) -> Iterator[Trial]:
        """Raises Failure where no other policy would help."""
        dummies = tuple((name, DUMMY) for name in policy.secrets if self.can_fake(name))
        cut_off = policy._replace(domains=(), calls=(), secrets=()).plus(Policy(env=dummies))
        sections = (each._replace(policy=each.policy.plus(Policy(env=dummies))) for each in policy.actions)
        cut_off = cut_off._replace(actions=tuple(sections))
        self.count += 1
        self._progress(f"Trial {self.count}")
        progress = None if self.count > 1 else self._progress  # the first may install packages
        with tempfile.TemporaryDirectory(prefix="runner-trial-") as folder:
            (file := Path(folder, "trial.yaml")).write_text(as_yaml(cut_off))
            for trial in try_examples(self.skill, self._runner_for, policy=file, dry_run=True, progress=progress):
                if trial.differences and (code := ending_of(trial).code) in _WHATEVER_THE_POLICY:
                    raise Failure(code, trial.result.data["error"], trial.result.data["suggestion"])
                yield trial

    def end_alike(self, policy: Policy, earlier: list[Trial]) -> bool:
        return all(ending_of(now) == ending_of(then) for now, then in zip(self.run(policy), earlier, strict=True))
