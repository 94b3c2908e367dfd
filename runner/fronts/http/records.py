"""The record of calls. A caller who is no operator sees only their own."""

from typing import Any, Literal

from pydantic import BaseModel, Field
from starlette.requests import Request
from starlette.responses import Response

from runner.base.failure import Failure
from runner.fronts.http.hidden_paths import discreet_record
from runner.fronts.http.inputs import query_of
from runner.fronts.http.responses import as_json
from runner.fronts.http.service import Service
from runner.records.log import Filter


class Wanted(BaseModel):
    skill: str | None = None
    action: str | None = None
    user: str | None = None
    conversation: str | None = None
    code: str | None = None
    status: Literal["success", "error"] | None = None
    since: float = Field(0, ge=0, allow_inf_nan=False, description="In seconds since 1970.")
    after: int = Field(0, ge=0, le=2**53, description="Only records with a higher `number`.")
    limit: int = Field(50, ge=1, le=1000, description="How many of the latest.")


def may_see(request: Request, event: dict[str, Any]) -> bool:
    """What has no user, such as a problem or a call by the operator, is only for those who see all."""
    user = request.state.caller.user
    return bool(request.state.sees_all or (user and event.get("caller", {}).get("user") == user))


def as_shown(service: Service, request: Request, event: dict[str, Any]) -> dict[str, Any]:
    return event if request.state.sees_all else discreet_record(event, service.host())


def latest(service: Service, request: Request) -> Response:
    asked, host, user = query_of(request, Wanted), service.host(), request.state.caller.user
    wanted = Filter(**asked.model_dump(exclude={"after", "limit"}))
    if request.state.sees_all:
        return as_json({"calls": host.audit.log.latest(wanted, asked.limit, asked.after)})
    found = host.audit.log.latest(wanted._replace(user=wanted.user or user), asked.limit, asked.after)
    return as_json({"calls": [discreet_record(each, host) for each in found if each["caller"]["user"] == user]})


def one(service: Service, request: Request) -> Response:
    record = service.host().audit.log.trace(request.path_params["trace_id"])
    if record and may_see(request, record):
        return as_json(as_shown(service, request, record))
    raise Failure("not_found", "This caller has no record of such a call.", "Use a result's meta.trace_id.")
