"""A tool call under way: its progress, its questions to a person, and its end.

Up to revision 2025-11-25, a server asks while the request is open. Since 2026-07-28, it answers with the question,
and the client repeats the request with the reply. The call waits in between, so nothing is run twice.
"""

import asyncio
import json
import secrets
from contextlib import suppress
from itertools import count
from typing import Any, NamedTuple

from mcp import MCPError, types
from mcp.server import ServerRequestContext
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from runner.base.result import Result
from runner.base.words import clipped, printable
from runner.fronts.mcp.visitor import Visitor
from runner.records.memory.protocol import QUESTION_SECONDS

Context = ServerRequestContext[Any, Any]

IDEMPOTENCY_KEY = "skill-runner/idempotency-key"
MAX_WAITING = 32
"""For one visitor. Each holds a thread."""
MAX_UNSENT_LINES = 100
MAX_SHOWN_CHARACTERS = 8000
QUIET_SECONDS = 10
"""Clients give up on a call of which they hear nothing, and an install can be silent for minutes."""
_CONFIRM = "confirm"
_FORM = {
    "type": "object",
    "properties": {_CONFIRM: {"type": "boolean", "title": "Run it", "default": False}},
    "required": [_CONFIRM],
}


class _Question(NamedTuple):
    message: str
    answer: asyncio.Future[bool | None]

    def settle(self, reply: object) -> None:
        """A form that was only dismissed leaves the way through `runner confirm` open."""
        if self.answer.done():
            return
        if isinstance(reply, types.ElicitResult) and reply.action != "cancel":
            self.answer.set_result(reply.action == "accept" and (reply.content or {}).get(_CONFIRM) is True)
        else:
            self.answer.set_result(None)


class _Call:
    def __init__(self, visitor: Visitor, params: types.CallToolRequestParams, meta: dict[str, Any], asks: bool) -> None:
        self.visitor, self.asked = visitor, {"name": params.name, "arguments": params.arguments}
        self.events: asyncio.Queue[str | _Question | None] = asyncio.Queue()
        self._asks, self._questions = asks, list[_Question]()
        given = {"traceparent": meta.get("traceparent"), "idempotency_key": meta.get(IDEMPOTENCY_KEY)}
        if wrong := [key for key, value in given.items() if not isinstance(value, str | None)]:
            raise MCPError(types.INVALID_PARAMS, f"The {wrong[0].replace('_', ' ')} in _meta should be text.")
        options = {"caller": visitor.caller, "progress": self._progress, "confirm": self._confirm, **given}
        self.task = asyncio.create_task(visitor.runner._adispatch(self.asked, options, visitor.name_session))
        self.task.add_done_callback(lambda _: self.events.put_nowait(None))

    def _progress(self, line: str) -> None:
        if self.events.qsize() < MAX_UNSENT_LINES:
            self.events.put_nowait(line)

    async def next_event(self) -> str | _Question | None:
        try:
            async with asyncio.timeout(QUIET_SECONDS):
                return await self.events.get()
        except TimeoutError:
            return "Still working"

    async def _confirm(self, asked: dict[str, Any]) -> bool | None:
        params = printable(json.dumps(asked["params"], indent=2, ensure_ascii=False))
        # A person cannot confirm what a dialog cuts off. In restricted mode, the client may be the model itself.
        if not self._asks or len(params) > MAX_SHOWN_CHARACTERS or self.visitor.toolbox.is_restricted():
            return None
        what = printable(clipped(f"{asked['skill']}'s action {asked['action']}"))
        message = f"{what} is destructive. Run it in {printable(asked['workspace'])} with these parameters?\n{params}"
        self._questions.append(question := _Question(message, asyncio.get_running_loop().create_future()))
        self.events.put_nowait(question)
        with suppress(TimeoutError):
            return await asyncio.wait_for(question.answer, QUESTION_SECONDS)
        return None

    def abandon(self) -> None:
        """Kills the sandbox."""
        self._asks = False
        self.task.cancel()
        for question in self._questions:
            question.settle(None)


class Calls:
    def __init__(self) -> None:
        self._waiting: dict[str, tuple[_Call, _Question]] = {}
        """By `requestState`, which is a random name and serves once."""

    async def answer(
        self, context: Context, visitor: Visitor, params: types.CallToolRequestParams
    ) -> Result | types.InputRequiredResult:
        if params.request_state is None:
            call = _Call(visitor, params, dict(context.meta or {}), _has_forms(context))
        else:
            call = self._resumed(params.request_state, visitor, params)
        try:
            return await self._follow(context, call)
        except BaseException:
            call.abandon()
            raise

    def abandon_waiting(self) -> None:
        for call, _ in self._waiting.values():
            call.abandon()

    async def _follow(self, context: Context, call: _Call) -> Result | types.InputRequiredResult:
        steps = count(1)
        while (event := await call.next_event()) is not None:
            if isinstance(event, str):
                await context.session.report_progress(next(steps), message=printable(event))
            elif context.protocol_version not in MODERN_PROTOCOL_VERSIONS:
                event.settle(await _ask(context, event.message))
            elif _has_forms(context) and self._has_room(call.visitor):
                return self._park(call, event)
            else:
                event.settle(None)
        return call.task.result()

    def _has_room(self, visitor: Visitor) -> bool:
        return sum(call.visitor == visitor for call, _ in self._waiting.values()) < MAX_WAITING

    def _park(self, call: _Call, question: _Question) -> types.InputRequiredResult:
        self._waiting[state := secrets.token_urlsafe()] = call, question
        call.task.add_done_callback(lambda _: self._waiting.pop(state, None))
        form = types.ElicitRequestFormParams(message=question.message, requested_schema=_FORM)
        requests: types.InputRequests = {_CONFIRM: types.ElicitRequest(params=form)}
        return types.InputRequiredResult(input_requests=requests, request_state=state)

    def _resumed(self, state: str, visitor: Visitor, params: types.CallToolRequestParams) -> _Call:
        call, question = self._waiting.get(state, (None, None))
        asked = {"name": params.name, "arguments": params.arguments}
        if not (call and question) or (call.visitor, call.asked) != (visitor, asked):
            raise MCPError(types.INVALID_PARAMS, "No such call waits for this requestState. Call again without it.")
        del self._waiting[state]
        if reply := (params.input_responses or {}).get(_CONFIRM):
            question.settle(reply)
        else:
            call.events.put_nowait(question)
        return call


async def _ask(context: Context, message: str) -> types.ElicitResult | None:
    with suppress(MCPError, ValueError, TimeoutError):
        async with asyncio.timeout(QUESTION_SECONDS):
            return await context.session.elicit_form(message, _FORM, context.request_id)
    return None


def _has_forms(context: Context) -> bool:
    """Before there were modes, an empty capability meant forms."""
    capabilities = context.session.client_capabilities
    offered = capabilities.elicitation if capabilities else None
    return offered is not None and (offered.form is not None or offered.url is None)
