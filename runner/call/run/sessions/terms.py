"""What a session's sandbox keeps from its start, and how a later plan may differ from that."""

from runner.call.plan import Plan
from runner.policy.model import Policy


def is_held_back(plan: Plan) -> bool:
    return plan.request.dry_run and bool(plan.access.domains)


def is_as_wide(new: Plan, old: Plan) -> bool:
    """Whether it has the same skill and surroundings, and all of the old rights."""
    pairs = zip(_rights(old), _rights(new), strict=True)
    has_all = all(set(had) <= set(has) for had, has in pairs)
    has_room = all(had <= has for had, has in zip(old.limits, new.limits, strict=True))
    return has_all and has_room and _surroundings(new) == _surroundings(old)


def fits_the_sandbox(new: Plan, old: Plan) -> bool:
    """Of a plan that is as wide. A sandbox that is running can be given more hosts and secrets, and nothing else."""
    fixed = [_rules(each)._replace(domains=(), secrets=()) for each in (new, old)]
    return fixed[0] == fixed[1] and new.limits == old.limits


def _rules(plan: Plan) -> Policy:
    return plan.skill.policy._replace(limits=())


def _rights(plan: Plan) -> tuple[tuple[object, ...], ...]:
    return *_rules(plan), plan.access.secrets


def _surroundings(plan: Plan) -> object:
    skill, grant, access = plan.skill, plan.grant, plan.access
    host = (access.pins, access.limits, is_held_back(plan), grant.workspace, grant.sensitive.lifted)
    return skill.digest, skill.needs, host, plan.engine.name, plan.loan._replace(fonts="")
