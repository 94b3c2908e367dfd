"""One call's progress and then its result, as server-sent events."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any

from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from runner.base.result import Result
from runner.fronts.http.events import COMMENT_SECONDS, Backlog, Event

EVENT_STREAM = "text/event-stream"
_END: Event = {"event": "end"}


class Progress:
    def __init__(self) -> None:
        self._backlog = Backlog(lambda _: True)
        self._begun = asyncio.get_running_loop().create_future()

    def begin(self) -> None:
        """Once the body is read. What fails before that has its own status."""
        self._begun.set_result(None)

    def add(self, line: str) -> None:
        """From any thread."""
        self._backlog.add({"event": "progress", "message": line})

    async def response(self, work: Callable[["Progress"], Coroutine[Any, Any, Result]]) -> Response:
        task = asyncio.create_task(work(self))
        await asyncio.wait([task, self._begun], return_when=asyncio.FIRST_COMPLETED)
        if not self._begun.done():
            task.result()
        task.add_done_callback(lambda _: self._backlog.add(_END))
        headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
        return _Stream(self._lines(task), media_type=EVENT_STREAM, headers=headers)

    async def _lines(self, task: asyncio.Task[Result]) -> AsyncIterator[str]:
        events: list[Event] = []
        while _END not in events:
            events = await self._backlog.take(COMMENT_SECONDS)
            yield "".join(_text(each["event"], each) for each in events if each is not _END) or ":\n\n"
        yield _text("result", task.result().to_dict())


def _text(kind: str, data: object) -> str:
    return f"event: {kind}\ndata: {json.dumps(data)}\n\n"


class _Stream(StreamingResponse):
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """The call itself listens for a hang-up."""
        await self.stream_response(send)
