"""The page's files, and the data that it asks for."""

import json
import re
import time
from collections.abc import Callable
from importlib.resources import files
from itertools import islice
from typing import Any
from urllib.parse import urlencode

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from runner.base.failure import CODES
from runner.base.words import clipped
from runner.fronts.http.inspector.breakers import failures_behind, failures_in_a_row, failures_of, open_breakers
from runner.fronts.http.inspector.query import (
    MOST_CALLS,
    chosen_numbers,
    filter_of,
    matches_running,
    number_of,
    session_of,
)
from runner.fronts.http.records import as_shown, may_see
from runner.fronts.http.service import Service
from runner.records.log import Filter

EXCERPT, MOST_FILES = 300, 5
"""Of a command in the list: characters of its text and of each stream, and changed files."""
IN_THE_LIST = (
    *("number", "trace_id", "call_id", "parent_id", "started", "skill", "version", "action", "caller"),
    *("status", "code", "duration_ms", "cached", "dry_run"),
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
        """Those that are running, and the latest that were recorded between the numbers `after` and `before`."""
        wanted, sees_all, recorded = filter_of(request), request.state.sees_all, self._log.numbers()
        self._log.index()
        before, chosen = self._end_of_page(request, wanted, recorded), chosen_numbers(request)
        span = range(max(recorded.start, number_of(request, "after") + 1), min(recorded.stop, before or recorded.stop))
        spans = [range(each, each + 1) for each in chosen if each in span] if chosen else [span[::-1]]
        found = (call for each in spans for call in self._log.records(wanted, each) if may_see(request, call))
        finished = [self._in_short(request, each) for each in islice(found, MOST_CALLS + 1)]
        running = [] if before or chosen else self._running_for(request)
        return {
            "user": None if sees_all else wanted.user,
            "running": [self._in_short(request, each) for each in running if matches_running(wanted, each)],
            "finished": finished[:MOST_CALLS][::-1],
            "has_older": len(finished) > MOST_CALLS,
            "before": before,
            "read_to": recorded.stop - 1,
            "codes": sorted(CODES),
            "problems": self._services.last_good.problems.copy() if sees_all else {},
            "breakers": list(open_breakers(self._services.breakers, self._service.host())) if sees_all else [],
            # The page has no use for it, but it was released.
            "open_circuits": sorted({each.name for _, each in self._services.breakers.refusing() if sees_all}),
        }

    def _end_of_page(self, request: Request, wanted: Filter, recorded: range) -> int:
        """`from` asks for the page that starts at a number. The latest page has no end, which is 0."""
        if not (first := number_of(request, "from")):
            return number_of(request, "before")
        onwards = self._log.records(wanted, range(max(first, recorded.start), recorded.stop))
        return next((each["number"] for each in islice(onwards, MOST_CALLS, None)), 0)

    def _in_short(self, request: Request, call: Call) -> Call:
        short = {key: call.get(key) for key in IN_THE_LIST} | {"refusals": len(call.get("denied", ()))}
        if call["action"] != "shell":
            return short
        shown = as_shown(self._service, request, call)  # before it is cut, which could split a path
        command, files = _command_of(shown), shown.get("files", [])
        return short | {
            "command": command | {"text": clipped(command["text"], EXCERPT)},
            "logs": {name: _end_of(text) for name, text in (shown.get("logs") or {}).items()},
            "files": files[:MOST_FILES],
            "more_files": len(files) > MOST_FILES,
        }

    def trace(self, request: Request) -> object:
        """With `call`, a tree that has that call, also while its parent runs in another process."""
        trace_id, call_id = request.path_params["trace_id"], request.query_params.get("call")
        running = (each for each in self._running_for(request) if each["trace_id"] == trace_id)
        root = self._log.tree(running) or self._log.trace(trace_id)
        if call_id and not (root and _holds(root, call_id)):
            root = self._log.tree(filter(None, [self._log.call(trace_id, call_id)]))
        return _in_full(as_shown(self._service, request, _if_theirs(request, root)))

    def cause(self, request: Request) -> Response:
        """Leads to the failures behind a refused call, or behind an open breaker, at an address that stays true."""
        given = request.query_params.get
        if "call" in request.query_params:
            refused = _if_theirs(request, self._log.call(given("trace", ""), given("call", "")))
            failures = failures_behind(self._log, refused) if failures_in_a_row(refused) else []
        elif request.state.sees_all:
            count = number_of(request, "failures")
            failures = failures_of(self._log, given("skill", ""), given("digest", ""), count, self._log.numbers())
        else:
            raise HTTPException(403, "Only an operator sees the breakers")
        seen = [each for each in failures if may_see(request, each)]
        query = urlencode({"numbers": ",".join(str(each["number"]) for each in seen) or 0}, safe=",")
        latest = "#{trace_id}/{call_id}".format_map(seen[0]) if seen else ""
        return Response(None, 303, HEADERS | {"Location": f"../inspector?{query}{latest}"})

    def latency(self, request: Request) -> object:
        """Over the last `seconds`, or else over all that is recorded."""
        wanted, seconds = filter_of(request), number_of(request, "seconds")
        return self._log.statistics(wanted._replace(since=max(wanted.since, seconds and time.time() - seconds)))


def _if_theirs(request: Request, call: Call | None) -> Call:
    if not (call and may_see(request, call)):
        raise HTTPException(404, "There is no record of that call")
    return call


def _holds(call: Call, call_id: str) -> bool:
    return call["call_id"] == call_id or any(_holds(child, call_id) for child in call["children"])


def _end_of(text: str) -> str:
    return text if len(text) <= EXCERPT else f"…{text[-EXCERPT:]}"


def _command_of(call: Call) -> Call:
    """Parameters or a result that were too long to keep are the start of their JSON."""
    params, data = call["params"], call.get("data")
    if isinstance(data, str) and (ended := re.match(r'{"exit_code": (\d+)', data)):
        data = {"exit_code": int(ended[1])}
    return {
        "text": str((params.get("command") if isinstance(params, dict) else params) or ""),
        "session": session_of(call),
        "exit_code": data.get("exit_code") if isinstance(data, dict) else None,
    }


def _in_full(call: Call) -> Call:
    """Values are written out here, since JavaScript would round a long number and reorder keys."""
    texts = {
        f"{key}_text": json.dumps(call[key], indent=2, ensure_ascii=False) for key in ("params", "data") if key in call
    }
    more = {"command": _command_of(call) if call["action"] == "shell" else None, "in_a_row": failures_in_a_row(call)}
    return call | texts | more | {"children": list(map(_in_full, call["children"]))}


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
        Route("/inspector/cause", inspector.cause),
    ]
