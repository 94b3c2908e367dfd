"""With an idempotency key, the first call's result goes to every later one. They wait while it runs."""

import json
from collections.abc import Callable

from runner.base.failure import Failure
from runner.base.progress_monitor import Monitor
from runner.base.result import Result
from runner.base.store import key_of
from runner.call.plan import Plan
from runner.call.report.report import Report
from runner.records.memory.protocol import Memory, Receipt


def only_once(plan: Plan, report: Report, memory: Memory, monitor: Monitor, act: Callable[[], Report]) -> Report:
    request = plan.request
    if not request.idempotency_key or request.dry_run:
        return act()
    key = key_of(request.caller.user, request.idempotency_key)
    asked = key_of(plan.known_as, plan.action.name, plan.params_text, request.uploads, plan.scope)
    with memory.claim(key, asked, monitor.check) as claim:
        if isinstance(claim, Receipt):
            return report.replayed(_first_result(claim, asked))
        try:
            report = act()
        except Failure as failure:
            report = report.failed(failure)
        if isinstance(report.error, Failure) and not (report.outcome.start and _acts_beyond_files(plan)):
            claim.has_done_nothing = True
        elif isinstance(report.error, Failure | None):  # after a crash, it stays unknown whether the call acted
            claim.result = report.result.to_json()
        return report


def _acts_beyond_files(plan: Plan) -> bool:
    """A call that failed has changed no file."""
    return plan.skill.policy._replace(write=(), git=(), state=()).changes_things


def _first_result(receipt: Receipt, asked: str) -> Result:
    if receipt.request != asked:
        error = "That idempotency key was used for another skill, action, workspace, or set of parameters and files."
        raise Failure("conflict", error, "Use a new key for a new request.", retryable=False)
    if receipt.result is None:
        error = "The first call with that idempotency key was cut off, and whether it acted is not known."
        advice = "Check what it did. To act again, use a new key."
        if receipt.may_still_run:
            advice = f"Its replica may only have lost Redis, and then the same call gets its result later. {advice}"
        raise Failure("conflict", error, advice, retryable=False)
    first = Result.from_dict(json.loads(receipt.result))
    if first.status == "error" and not first.meta.get("replayed"):
        first.data["suggestion"] += " The first call with this key may have acted. Only a new key runs it again."
    return first
