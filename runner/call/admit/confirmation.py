"""A destructive action runs only once a person has confirmed those very parameters."""

import json

from runner.base.failure import Failure
from runner.base.store import key_of
from runner.call.plan import Plan
from runner.records.memory.protocol import Memory


def confirmed_by(plan: Plan, memory: Memory) -> str:
    """Raises `confirmation_required`."""
    skill, request, caller = plan.skill, plan.request, plan.request.caller
    exactly = (plan.known_as, skill.digest, skill.policy, plan.action.name, plan.params_text)
    question = {
        "id": key_of(exactly, request.uploads, plan.scope, caller.user, caller.conversation)[:20],
        "skill": skill.name,
        "source": skill.source,
        "action": plan.action.name,
        "description": plan.action.description,
        "params": plan.params,
        "user": caller.user,
        "workspace": plan.grant.workspace,
    }
    if by := memory.use(str(question["id"])):
        return by
    answer = request.confirm(json.loads(json.dumps(question))) if request.confirm else None
    if answer is True:
        return "the host's prompt"
    what = f"{skill.name}'s action {plan.action.name} is destructive"
    if answer is False:
        raise Failure("confirmation_required", f"{what}, and the person said no.", "Do not call it again unless asked.")
    memory.ask(question)
    advice = (
        f"Ask the user to run `runner confirm {question['id']}` in a terminal of their own. "
        "Then call again with the same parameters. A dry run needs no confirmation."
    )
    error = f"{what}, and needs a person to confirm these parameters."
    raise Failure("confirmation_required", error, advice, details={"confirmation_id": question["id"]})
