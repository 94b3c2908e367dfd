"""A call's entry in the audit log, and its events. No secret's value is in them."""

import json
from typing import Any

from runner.base.failure import Failure
from runner.base.result import Result
from runner.base.words import clipped
from runner.call.report.report import Report
from runner.config.model import Retention
from runner.gateway.masking import masked
from runner.records.audit import Audit
from runner.records.memory.protocol import Unusable

RECORDED_CHARACTERS = 16_000
_NO_LOOP = ("confirmation_required", "not_approved", "busy", "cancelled", "circuit_open")
"""To call again after these is what a caller is told to do."""


def recorded(report: Report, audit: Audit, retention: Retention | None) -> Result:
    try:
        record = _record_of(report)
        try:
            audit.log.add(record, retention)
        finally:
            audit.publish("finished", record)
    except Exception as error:  # the work is done, so the caller must still hear of it
        report.result.meta["unrecorded"] = str(error)
    return report.result


def heading_of(report: Report) -> dict[str, Any]:
    request, skill = report.decision.request, report.decision.skill
    return {
        **report.meta,
        "call_id": request.trace.call_id,
        "parent_id": request.trace.parent_id,
        "started": request.trace.started,
        "source": skill and skill.source,
        "digest": skill and skill.digest,
        "caller": request.caller._asdict(),
        "params": _bounded(request.params, report),
    }


def _record_of(report: Report) -> dict[str, Any]:
    result, outcome, secrets = report.result, report.outcome, report.secrets
    code = result.data["code"] if result.status == "error" else None
    return {
        **heading_of(report),
        "dry_run": report.decision.request.dry_run,
        "fingerprint": None if code in _NO_LOOP or isinstance(report.error, Unusable) else report.fingerprint or None,
        "allowed": report.decision.plan().limits._asdict() if outcome.start else None,
        "fix_by": result.data["fix_by"] if code else None,
        "status": result.status,
        "code": code,
        "summary": masked(result.summary, secrets),
        "data": _bounded(result.data, report),
        "files": result.files[:200],
        "denied": result.denied,
        "connections": report.masked(list(outcome.connections)),
        "logs": outcome.logs and {name: masked(text, secrets) for name, text in outcome.logs.items()},
        "traceback": masked(_own_traceback(report.error) or outcome.traceback, secrets),
    }


def _own_traceback(error: Exception | None) -> str | None:
    if error is None or isinstance(error, Failure):
        return None
    import traceback

    return "".join(traceback.format_exception(error))


def _bounded(value: object, report: Report) -> object:
    try:
        text = json.dumps(value := masked(value, report.secrets), allow_nan=False)
    except (TypeError, ValueError, RecursionError):  # parameters that were refused for that
        return None
    return value if len(text) <= RECORDED_CHARACTERS else clipped(text, RECORDED_CHARACTERS)
