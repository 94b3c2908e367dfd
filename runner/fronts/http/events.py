"""Calls as they start and finish, as server-sent events."""

import asyncio
import json
import threading
import time
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from functools import partial
from typing import Any

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from runner.fronts.http.access import is_still_admitted
from runner.fronts.http.records import as_shown, may_see
from runner.fronts.http.service import Service

MOST_WAITING = 256
COMMENT_SECONDS = 15
"""A comment is sent this often, so that a proxy keeps the connection."""
LOOK_SECONDS = 0.25
"""How soon a stream notices that the server has stopped."""

Event = dict[str, Any]


class Backlog:
    """What one reader has not been sent yet. A call never waits for a reader: the oldest events are dropped."""

    def __init__(self, wanted: Callable[[Event], bool]) -> None:
        self._wanted = wanted
        self._events: deque[Event] = deque(maxlen=MOST_WAITING)
        self._dropped = 0
        self._lock = threading.Lock()
        self._loop, self._filled = asyncio.get_running_loop(), asyncio.Event()

    def add(self, event: Event) -> None:
        """From any thread."""
        if self._wanted(event):
            with self._lock:
                self._dropped += len(self._events) == MOST_WAITING
                self._events.append(event)
            self._loop.call_soon_threadsafe(self._filled.set)

    async def take(self, seconds: float) -> list[Event]:
        """Nothing, if nothing comes in that time."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._filled.wait(), seconds)
        self._filled.clear()
        with self._lock:
            gap = [{"event": "dropped", "count": self._dropped}] if self._dropped else []
            events, self._dropped = [*gap, *self._events], 0
            self._events.clear()
        return events


def routes(service: Service) -> list[Route]:
    async def lines(request: Request) -> AsyncIterator[str]:
        backlog = Backlog(partial(may_see, request))
        unsubscribe = service.runner.subscribe(backlog.add)
        try:
            yield ": subscribed\n\n"
            commented, is_last = time.monotonic(), False
            while not is_last:
                is_last = service.stopping.is_set() and service.is_idle
                events = await backlog.take(LOOK_SECONDS)
                if not is_still_admitted(request, service.settings):
                    return
                for event in events:
                    yield f"event: {event['event']}\ndata: {json.dumps(as_shown(service, request, event))}\n\n"
                if time.monotonic() - commented > COMMENT_SECONDS:
                    commented = time.monotonic()
                    yield ":\n\n"
        finally:
            unsubscribe()

    async def stream(request: Request) -> Response:
        headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
        return StreamingResponse(lines(request), media_type="text/event-stream", headers=headers)

    return [Route("/v1/events", stream)]
