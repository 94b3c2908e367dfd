"""A call that has passed every check."""

from typing import Any, NamedTuple

from runner.engine.protocol import Engine
from runner.gateway.access import Access
from runner.policy.grant import Grant
from runner.policy.model import Limits
from runner.skill.model import Action, Skill


class Job(NamedTuple):
    skill: Skill
    action: Action
    params: dict[str, Any]
    limits: Limits
    grant: Grant
    access: Access
    engine: Engine
    runtime: str
    """What the engine's `prepare` returned."""
