"""A call that keeps failing in one conversation is not run again and again."""

import json
import os
import time
from contextlib import suppress

from runner.base.failure import Failure
from runner.base.jsontext import texts_in
from runner.base.paths import within
from runner.base.store import key_of
from runner.call.request import Request
from runner.records.log import CallLog
from runner.skill.model import Skill

MOST_REPEATS, REPEAT_SECONDS = 3, 120


def fingerprint_of(skill: Skill, request: Request, workspace: str, scope: str) -> str:
    """A call is another one as soon as the skill, or a file that it names in the workspace, has changed."""
    try:
        params = json.dumps(request.params or {}, sort_keys=True)
        paths = (os.path.normpath(os.path.join(workspace, text)) for text in texts_in(request.params))
        named = request.uploads or [_changed(path) for path in paths if within(path, workspace)]
    except (TypeError, ValueError, RecursionError):
        params, named = "not JSON", []
    asked = (skill.source, skill.digest, skill.policy, request.action, request.dry_run, request.extras)
    return key_of(asked, request.caller, scope, params, named)


def refuse_a_loop(fingerprint: str, log: CallLog) -> None:
    earlier = log.latest_like(fingerprint, MOST_REPEATS)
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
