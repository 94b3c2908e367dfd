"""The page's files, and the data that it asks for."""

import json
import re
import time
from collections.abc import Callable
from importlib.resources import files
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from runner.fronts.http.records import as_shown, may_see
from runner.fronts.http.service import Service
from runner.records.log import Filter, as_tree

MOST_CALLS = 200
IN_THE_LIST = (
    *("number", "trace_id", "call_id", "parent_id", "started", "skill", "version", "action", "caller"),
    *("status", "code", "duration_ms", "cached"),
)
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}

Call = dict[str, Any]


class Inspector:
    def __init__(self, service: Service) -> None:
        self._service, self._services = service, service.runner.services
        self._log = self._services.audit.log
        self._running: dict[str, Call] = {}
        service.runner.subscribe(self._hear)

    def _hear(self, event: Call) -> None:
        if event["event"] == "started":
            self._running[event["call_id"]] = event
        elif event["event"] == "finished":
            self._running.pop(event["call_id"], None)

    def _running_for(self, request: Request) -> list[Call]:
        now = time.time()
        return [
            call | {"status": "running", "duration_ms": round((now - call["started"]) * 1000)}
            for call in self._running.copy().values()
            if may_see(request, call)
        ]

    def calls(self, request: Request) -> object:
        """Those that are running, and those recorded since the number `after`."""
        wanted, sees_all = _filter(request), request.state.sees_all
        running = [each for each in self._running_for(request) if wanted.skill in (None, each["skill"])]
        finished = self._log.latest(wanted, MOST_CALLS, _number(request, "after"))
        return {
            "user": None if sees_all else wanted.user,
            "running": [] if wanted.status else list(map(_in_short, running)),
            "finished": [_in_short(each) for each in finished if may_see(request, each)],
            "problems": self._services.last_good.problems.copy() if sees_all else {},
            "open_circuits": sorted(self._services.breakers.open_ones()) if sees_all else [],
        }

    def trace(self, request: Request) -> object:
        trace_id = request.path_params["trace_id"]
        running = (each for each in self._running_for(request) if each["trace_id"] == trace_id)
        call = as_tree(running) or self._log.trace(trace_id)
        if not (call and may_see(request, call)):
            raise HTTPException(404, "There is no record of that call")
        return _in_full(as_shown(self._service, request, call))

    def latency(self, request: Request) -> object:
        """Over the last `seconds`, or else over all that is recorded."""
        seconds = _number(request, "seconds")
        return self._log.statistics(_filter(request)._replace(since=seconds and time.time() - seconds))


def _filter(request: Request) -> Filter:
    user = request.state.caller.user
    if not (request.state.sees_all or user):  # a filter without a user would match everyone
        raise HTTPException(403, "This caller has no user, and so no calls of its own")
    skill, status = (request.query_params.get(key) or None for key in ("skill", "status"))
    if status not in (None, "success", "error"):
        raise HTTPException(400, "status must be success or error")
    return Filter(skill=skill, status=status, user=None if request.state.sees_all else user)


def _number(request: Request, name: str) -> int:
    if not re.fullmatch("[0-9]{1,15}", given := request.query_params.get(name, "0")):
        raise HTTPException(400, f"{name} must be a whole number of at most 15 digits")
    return int(given)


def _in_short(call: Call) -> Call:
    return {key: call.get(key) for key in IN_THE_LIST} | {"refusals": len(call.get("denied", ()))}


def _in_full(call: Call) -> Call:
    """Values are written out here, since JavaScript would round a long number and reorder keys."""
    texts = {
        f"{key}_text": json.dumps(call[key], indent=2, ensure_ascii=False) for key in ("params", "data") if key in call
    }
    return call | texts | {"children": list(map(_in_full, call["children"]))}


def _file(path: str, name: str, media_type: str) -> Route:
    content = files("runner.fronts.http.inspector").joinpath(name).read_bytes()
    return Route(path, lambda _: Response(content, headers=HEADERS, media_type=media_type))


def _data(path: str, answer: Callable[[Request], object]) -> Route:
    return Route(path, lambda request: Response(json.dumps(answer(request)), 200, HEADERS, "application/json"))


def routes(service: Service) -> list[Route]:
    inspector = Inspector(service)
    return [
        _file("/inspector", "page.html", "text/html"),
        _file("/inspector/page.css", "page.css", "text/css"),
        _file("/inspector/page.js", "page.js", "text/javascript"),
        _data("/inspector/calls", inspector.calls),
        _data("/inspector/calls/{trace_id}", inspector.trace),
        _data("/inspector/latency", inspector.latency),
    ]
