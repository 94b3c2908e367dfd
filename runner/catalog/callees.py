"""The skills that one reaches through `calls`."""

from collections.abc import Callable

from runner.base.failure import Failure
from runner.skill.model import Skill

FindCallee = Callable[[Skill, str], Skill]


def callees_of(skill: Skill, find: FindCallee) -> dict[str, Skill]:
    """All that it can reach, directly or not, by source. One that cannot be loaded cannot be called."""
    found, pending = {}, [skill]
    for caller in pending:
        for name in caller.policy.calls:
            try:
                callee = find(caller, name)
            except Failure:
                continue
            if callee.source not in found and callee.source != skill.source:
                found[callee.source] = callee
                pending.append(callee)
    return found
