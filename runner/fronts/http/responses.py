"""Results and failures as HTTP responses."""

import json
from typing import Any

from starlette.responses import Response

from runner.base.failure import Failure
from runner.base.result import Result, failed

STATUSES = {
    400: ("invalid_params",),
    403: ("not_permitted", "not_approved", "path_denied"),
    404: ("unknown_skill", "not_found"),
    409: ("confirmation_required", "conflict", "cancelled"),
    429: ("busy",),
    500: ("internal_error",),
    503: ("circuit_open", "engine_unavailable", "service_unavailable"),
}
SKILL_FAILED = 422
_STATUS_OF = {code: status for status, codes in STATUSES.items() for code in codes}


class Refusal(Exception):
    """A failure that HTTP has a status of its own for."""

    def __init__(self, status: int, code: str, error: str, suggestion: str) -> None:
        self.status, self.failure = status, Failure(code, error, suggestion, fix_by="caller")


def as_json(value: Any, status: int = 200) -> Response:
    """In ASCII, since a skill's text may hold half a surrogate pair."""
    return Response(json.dumps(value), status, media_type="application/json")


def as_response(result: Result, status: int | None = None) -> Response:
    if result.status == "success":
        return as_json(result.to_dict())
    response = as_json(result.to_dict(), status or _STATUS_OF.get(result.data["code"], SKILL_FAILED))
    if isinstance(seconds := result.data.get("retry_after"), int):
        response.headers["Retry-After"] = str(seconds)
    return response


def refused(refusal: Refusal) -> Response:
    return as_response(failed(refusal.failure), refusal.status)
