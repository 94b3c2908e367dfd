"""A destructive action runs only once a person has confirmed those very parameters."""

import json

from runner.base.failure import Failure
from runner.base.store import key_of
from runner.call.decide.plan import Job
from runner.call.host import Host
from runner.call.request import Request
from runner.records.confirmations import Confirmations


def confirmed_by(job: Job, request: Request, host: Host) -> str:
    """Raises `confirmation_required`."""
    skill, caller, waiting = job.skill, request.caller, Confirmations(host.audit.database)
    exactly = (skill.source, skill.digest, skill.policy, job.action.name, json.dumps(job.params, sort_keys=True))
    question = {
        "id": key_of(exactly, request.uploads, host.scope, caller.user, caller.conversation)[:20],
        "skill": skill.name,
        "source": skill.source,
        "action": job.action.name,
        "description": job.action.description,
        "params": job.params,
        "user": caller.user,
        "workspace": host.workspace,
    }
    if by := waiting.use(str(question["id"])):
        return by
    answer = request.confirm(json.loads(json.dumps(question))) if request.confirm else None
    if answer is True:
        return "the host's prompt"
    what = f"{skill.name}'s action {job.action.name} is destructive"
    if answer is False:
        raise Failure("confirmation_required", f"{what}, and the person said no.", "Do not call it again unless asked.")
    waiting.ask(question)
    advice = (
        f"Ask the user to run `runner confirm {question['id']}` in a terminal of their own. "
        "Then call again with the same parameters. A dry run needs no confirmation."
    )
    error = f"{what}, and needs a person to confirm these parameters."
    raise Failure("confirmation_required", error, advice, details={"confirmation_id": question["id"]})
