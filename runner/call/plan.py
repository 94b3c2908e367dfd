"""What has been decided about a call."""

import json
import os
from collections.abc import Callable
from typing import Any, NamedTuple

from runner.call.request import Request
from runner.config.model import UndoSettings
from runner.engine.protocol import Enforcement, Engine
from runner.gateway.access import Access
from runner.policy.grant import Grant
from runner.policy.model import Limits
from runner.skill.model import Action, Skill
from runner.staging.git.identity import Identity
from runner.staging.quota import Quota
from runner.surroundings.model import Loan, Zone


class Plan(NamedTuple):
    """A call that has passed every check."""

    request: Request
    skill: Skill
    action: Action
    params: dict[str, Any]
    limits: Limits
    grant: Grant
    access: Access
    engine: Engine
    enforcement: Enforcement
    scope: str
    """The workspace, or what stands for it in state, keys and confirmations."""
    settings: dict[str, object]
    may_reuse: bool
    may_wait: bool = True
    quota: Quota | None = None
    loan: Loan = Loan()
    zone: Zone = Zone()
    identity: Callable[[], Identity] = tuple
    """The person's, for Git. Asking takes as long as a whole command in a session."""
    runtime: str = ""
    """What the engine made of the skill's needs, once `prepare` has had them installed."""
    may_overlay: bool = True
    folder: str = ""
    """Where a command starts, if not in the workspace."""
    undo: UndoSettings | None = None
    """None where nobody could want the old files back."""
    spellings: tuple[tuple[str, str], ...] = ()
    """The links that it takes for a command's other names of its folders to lead there."""
    known_as: str = ""
    """The skill's folder, or what stands for it in keys and confirmations."""

    def can_mount(self, path: str, status: os.stat_result, for_writing: bool) -> bool:
        return (self.may_overlay or not for_writing) and self.engine.can_mount(path, status, for_writing)

    @property
    def params_text(self) -> str:
        return json.dumps(self.params, sort_keys=True)


class Decision(NamedTuple):
    """A plan or a refusal, with all that had become known by then."""

    request: Request
    """With its parameters as checked, and as a dry run if the operator only observes the skill."""
    skill: Skill | None = None
    action: str | None = None
    is_observed: bool = False
    stale: str | None = None
    """Why the skill's folder cannot be loaded, while its last good version serves."""
    verdict: Plan | Exception = LookupError("nothing has been decided")

    def plan(self) -> Plan:
        if isinstance(self.verdict, Exception):
            raise self.verdict
        return self.verdict
