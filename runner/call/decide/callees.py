"""Which skills a skill may call."""

from runner.base.failure import Failure
from runner.base.words import clipped, listed
from runner.call.request import MOST_CALLS, MOST_DEPTH, Parent
from runner.catalog.callees import callees_of
from runner.catalog.catalog import Catalog
from runner.skill.model import Skill


def find_callee(parent: Parent, name: str, catalog: Catalog, conversation: str) -> Skill:
    skill = parent.skill
    if name not in skill.policy.calls:
        error = f"{skill.name} may call {listed(skill.policy.calls) or 'no skill'}, and not {clipped(name)}."
        raise _refusal(error, denied=name)
    if next(parent.counter) > MOST_CALLS or len(parent.ancestors) > MOST_DEPTH:
        raise _refusal(f"One call may lead to at most {MOST_CALLS} others, {MOST_DEPTH} deep.")
    if (callee := catalog.callee(skill, name, conversation)).source in parent.ancestors:
        raise _refusal(f"{callee.name} is already running further up, and calls may not form a cycle.")
    return callee


def may_wait(parent: Parent, callee: Skill, catalog: Catalog) -> bool:
    """Not if a call that has its turn could be waiting for one of ours."""
    return callees_of(callee, catalog.callee).keys().isdisjoint(parent.ancestors)


def _refusal(error: str, denied: str = "") -> Failure:
    failure = Failure("not_permitted", error, "Ask the calling skill's owner to look at `calls`.", fix_by="author")
    failure.denied = [{"kind": "skill", "target": clipped(denied)}] if denied else []
    return failure
