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
            return report.replayed(_first_result(claim.result, is_same=claim.request == asked))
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


def _first_result(stored: str | None, is_same: bool) -> Result:
    if not is_same:
        error = "That idempotency key was used for another skill, action, workspace, or set of parameters and files."
        raise Failure("conflict", error, "Use a new key for a new request.", retryable=False)
    if stored is None:
        error = "The first call with that idempotency key was cut off, and whether it acted is not known."
        raise Failure("conflict", error, "Check what it did. To act again, use a new key.", retryable=False)
    return Result.from_dict(json.loads(stored))
