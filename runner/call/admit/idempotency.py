"""No loops and no doubles: a failing call that is made again and again, and one that is sent twice."""

import json
import os
import time
from collections.abc import Callable
from contextlib import suppress

from runner.base.failure import Failure
from runner.base.jsontext import texts_in
from runner.base.locks import locked_without_trace
from runner.base.paths import within
from runner.base.progress_monitor import Monitor
from runner.base.result import Result
from runner.base.store import key_of
from runner.call.decide.plan import Job
from runner.call.host import Host
from runner.call.report.report import Report
from runner.call.request import Request
from runner.skill.model import Skill

MOST_REPEATS, REPEAT_SECONDS = 3, 120
RECEIPT_SECONDS = 24 * 3600


def refuse_a_loop(skill: Skill, request: Request, host: Host, report: Report) -> None:
    """A call is another one as soon as the skill, or a file that it names in the workspace, has changed."""
    if not request.caller.conversation or request.siblings:
        return
    try:
        params = json.dumps(request.params or {}, sort_keys=True)
        paths = (os.path.normpath(os.path.join(host.workspace, text)) for text in texts_in(request.params))
        named = request.uploads or [_changed(path) for path in paths if within(path, host.workspace)]
    except (TypeError, ValueError, RecursionError):
        params, named = "not JSON", []
    asked = (skill.source, skill.digest, skill.policy, request.action, request.dry_run, request.extras)
    report.fingerprint = key_of(asked, request.caller, host.scope, params, named)
    earlier = host.audit.log.latest_like(report.fingerprint, MOST_REPEATS)
    if len(earlier) == MOST_REPEATS and all(each["code"] for each in earlier):
        wait = round(earlier[0]["started"] + earlier[0]["duration_ms"] / 1000 + REPEAT_SECONDS - time.time())
        if wait > 0:
            error = f"This same call has failed {MOST_REPEATS} times in a row, so it was not run again."
            advice = "Change the parameters or try another way, or tell the user what is in the way."
            problem = f"{error} It last gave {earlier[0]['code']}: {earlier[0]['summary']}"
            raise Failure(
                "circuit_open", problem, advice, fix_by="caller", retryable=False, details={"retry_after": wait}
            )


def _changed(path: str) -> int:
    with suppress(OSError, ValueError):
        return os.stat(path).st_ctime_ns
    return 0


def only_once(
    job: Job, request: Request, host: Host, report: Report, monitor: Monitor, act: Callable[[], Result]
) -> Result:
    """With an idempotency key, gives the first call's result to every later one. They wait while it runs."""
    if not request.idempotency_key or request.dry_run:
        return act()
    database, key = host.audit.database, key_of(request.caller.user, request.idempotency_key)
    params = json.dumps(job.params, sort_keys=True)
    asked = key_of(job.skill.source, job.action.name, params, request.uploads, host.scope)
    with locked_without_trace(host.home.state_folder("locks") / f"key-{key}", monitor.check):
        database.change("DELETE FROM receipts WHERE expires < ?", (time.time(),))
        for first, stored in database.rows("SELECT request, result FROM receipts WHERE key = ?", (key,)):
            return report.replayed(_first_result(stored, is_same=first == asked))
        database.change("INSERT INTO receipts VALUES (?, ?, ?, NULL)", (key, time.time() + RECEIPT_SECONDS, asked))
        try:
            result = act()
        except Failure as failure:
            if not report.may_have_acted:
                database.change("DELETE FROM receipts WHERE key = ?", (key,))
                raise
            result = report.failure(failure)
        database.change("UPDATE receipts SET result = ? WHERE key = ?", (result.to_json(), key))
        return result


def _first_result(stored: str | None, is_same: bool) -> Result:
    if not is_same:
        error = "That idempotency key was used for another skill, action, workspace, or set of parameters and files."
        raise Failure("conflict", error, "Use a new key for a new request.", retryable=False)
    if stored is None:
        error = "The first call with that idempotency key was cut off, and whether it acted is not known."
        raise Failure("conflict", error, "Check what it did. To act again, use a new key.", retryable=False)
    return Result.from_dict(json.loads(stored))
