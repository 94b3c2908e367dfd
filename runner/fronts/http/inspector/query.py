"""Which calls a request asks for."""

import re
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request

from runner.records.log import Filter

MOST_CALLS = 200
_WHOLE = "[0-9]{1,15}"


def filter_of(request: Request) -> Filter:
    given, user = request.query_params.get, request.state.caller.user
    if not (request.state.sees_all or user):  # a filter without a user would match everyone
        raise HTTPException(403, "This caller has no user, and so no calls of its own")
    if given("status", "") not in ("", "success", "error"):
        raise HTTPException(400, "status must be success or error")
    return Filter(
        skill=given("skill"),
        action=given("action"),
        user=given("user") if request.state.sees_all else user,
        conversation=given("conversation"),
        code=given("code"),
        status=given("status"),
        since=number_of(request, "since"),
        until=number_of(request, "until"),
        part_of_skill=given("name"),
        shell_session=given("session"),
    )


def number_of(request: Request, name: str) -> int:
    if not re.fullmatch(_WHOLE, given := request.query_params.get(name, "0")):
        raise HTTPException(400, f"{name} must be a whole number of at most 15 digits")
    return int(given)


def chosen_numbers(request: Request) -> list[int]:
    """The latest first."""
    given = request.query_params.get("numbers", "")
    if given and not (re.fullmatch(f"{_WHOLE}(,{_WHOLE})*", given) and given.count(",") < MOST_CALLS):
        raise HTTPException(400, f"numbers must be up to {MOST_CALLS} whole numbers, with commas between them")
    return sorted({int(each) for each in given.split(",") if each}, reverse=True)


def matches_running(wanted: Filter, call: dict[str, Any]) -> bool:
    """As the records would answer, for a call that has no outcome yet."""
    exact = (
        (wanted.skill, call["skill"]),
        (wanted.action, call["action"]),
        (wanted.user, call["caller"]["user"]),
        (wanted.conversation, call["caller"]["conversation"]),
        (wanted.shell_session, session_of(call)),
    )
    return (
        not (wanted.status or wanted.code)
        and all(asked == actual for asked, actual in exact if asked)
        and (wanted.part_of_skill or "").lower() in call["skill"].lower()
        and wanted.since <= call["started"] < (wanted.until or float("inf"))
    )


def session_of(call: dict[str, Any]) -> str | None:
    """Only the parameters have it while a command runs, and only `session` when those were too long to keep."""
    asked = call["params"].get("session") if call["action"] == "shell" and isinstance(call["params"], dict) else None
    return call.get("session") or (asked if isinstance(asked, str) else None)
