"""Running a skill for a remote caller, cancelling that, and fetching what it wrote."""

import asyncio
import base64
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from runner.api import Runner, _EitherEvent
from runner.base.failure import Failure
from runner.base.result import Result
from runner.base.units import size_text
from runner.call import flow
from runner.call import request as library
from runner.call.trace import Trace
from runner.fronts.http.hidden_paths import discreet_result, without_paths
from runner.fronts.http.inputs import body_of, content_of, query_of
from runner.fronts.http.output_files import OutputFiles
from runner.fronts.http.progress import EVENT_STREAM, Progress
from runner.fronts.http.responses import as_json, as_response
from runner.fronts.http.service import Service
from runner.fronts.http.session_workspaces import SessionWorkspaces
from runner.fronts.http.skills import as_asked
from runner.fronts.http.workspaces import Workspaces

MOST_OPEN_CALLS = 512
"""For one user. Each holds a thread."""
MOST_FULL_BODIES = 8
"""The bodies of one user's open calls may add up to this many times `max_body`."""
Name = Annotated[str, Field(min_length=1, max_length=200)]


class File(BaseModel):
    """Has either `text` or `base64`."""

    model_config = ConfigDict(extra="forbid", strict=True)
    text: str | None = None
    base64: str | None = None

    @model_validator(mode="after")
    def _has_content(self) -> Self:
        if (self.text is None) == (self.base64 is None):
            raise ValueError("give either `text` or `base64`")
        return self

    def content(self) -> bytes:
        """Raises Failure."""
        try:
            return base64.b64decode(self.base64 or "", validate=True) if self.text is None else self.text.encode()
        except ValueError as error:
            raise Failure("invalid_params", f"A file cannot be decoded: {error}.", "Send it as base64.") from None


class _Asked(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)
    skill: Name = Field(description="NAME or SOURCE/NAME from the catalog, with @VERSION to pin a release.")
    files: dict[str, File] = Field({}, max_length=1000, description="What the workspace holds, by relative path.")
    dry_run: bool = False
    conversation: Name | None = None
    idempotency_key: Name | None = Field(None, description="A later call with this key gets this one's result.")
    request_id: str | None = Field(None, pattern="^[A-Za-z0-9_-]{1,200}$", description="A name to cancel it by.")

    def take_files(self) -> dict[str, bytes]:
        """So that a call which waits does not keep them in memory. Raises Failure."""
        files, self.files = self.files, {}
        return {name: file.content() for name, file in files.items()}


class Call(_Asked):
    action: Name | None = Field(None, description="May be left out when the skill has one.")
    params: dict[str, Any] = {}

    def run(self, runner: Runner, reference: str, options: dict[str, Any]) -> Result:
        return runner.run(reference, self.params, action=self.action, **options)


class Command(_Asked):
    command: str = Field(description="As for `bash -c`.")
    stdin: str | File = ""
    cwd: str | None = Field(None, description="A folder in the workspace, to start in.")
    session: Name | None = Field(None, description="Commands with this name share a sandbox and a workspace.")

    def run(self, runner: Runner, reference: str, options: dict[str, Any]) -> Result:
        stdin = self.stdin.content() if isinstance(self.stdin, File) else self.stdin
        return runner.shell(reference, self.command, stdin, self.session, self.cwd, **options)


class Whose(BaseModel):
    conversation: Name | None = Field(None, description="The one that the session was started in.")


class Calls:
    def __init__(self, service: Service) -> None:
        self._service, self._workspaces, self.produced = service, Workspaces(service), OutputFiles(service)
        self._sessions = SessionWorkspaces(service)
        self._named: dict[tuple[str | None, str], threading.Event] = {}
        self._open: defaultdict[str | None, list[int]] = defaultdict(list)
        """By user, the size of each open call's body."""
        self._threads = ThreadPoolExecutor(2**16, "skill-call")  # never a queue: that is admission's work
        self._threads.submit(self._workspaces.warm_as_configured)

    def routes(self) -> list[Route]:
        return [
            Route("/v1/shell", self._shell, methods=["POST"]),
            Route(
                "/v1/sessions", lambda asked: as_json({"sessions": self._sessions.described(asked.state.caller.user)})
            ),
            Route("/v1/sessions/{name}", self._end_session, methods=["DELETE"]),
            Route("/v1/requests/{request_id}", self._cancel, methods=["DELETE"]),
            Route("/v1/calls/{trace_id}/files/{path:path}", self._fetch),
        ]

    def tidy(self) -> None:
        self.produced.tidy()
        self._sessions.tidy()

    async def run(self, request: Request) -> Response:
        return as_response(await self._result_of(request, Call))

    async def _shell(self, request: Request) -> Response:
        if EVENT_STREAM not in request.headers.get("accept", ""):
            return as_response(await self._result_of(request, Command))
        return await Progress().response(partial(self._result_of, request, Command))

    async def _result_of(
        self, request: Request, model: type[Call | Command], progress: Progress | None = None
    ) -> Result:
        cancel, most = _EitherEvent(self._service.stopping), self._service.settings.max_body
        is_chunked = "transfer-encoding" in request.headers
        size = most if is_chunked else min(int(request.headers.get("content-length", 0)), most)
        with self._counted(request.state.caller.user, size, most * MOST_FULL_BODIES), self._service.working():
            content = await content_of(request, most)
            hanging_up = asyncio.ensure_future(request.receive())
            hanging_up.add_done_callback(lambda _: cancel.set())
            if progress:
                progress.begin()
            try:
                answer = partial(self._answer, request, content, model, cancel, progress.add if progress else None)
                return await asyncio.wrap_future(self._threads.submit(answer))
            finally:
                hanging_up.cancel()

    @contextmanager
    def _counted(self, user: str | None, size: int, most_bytes: int) -> Iterator[None]:
        sizes = self._open[user]
        if len(sizes) >= MOST_OPEN_CALLS or sum(sizes) + size > most_bytes:
            problem = f"This caller already has {len(sizes)} calls open, with {size_text(sum(sizes))} of bodies."
            raise Failure("busy", problem, "Call again in 1 s.", details={"retry_after": 1})
        sizes.append(size)
        try:
            yield
        finally:
            sizes.remove(size)

    def _answer(
        self,
        request: Request,
        content: bytearray,
        model: type[Call | Command],
        cancel: threading.Event,
        tell: Callable[[str], None] | None,
    ) -> Result:
        caller, name, reference = request.state.caller, "", ""
        host, traceparent = self._service.host(), request.headers.get("traceparent")

        def progress(line: str) -> None:
            if tell:
                tell(line if request.state.sees_all else without_paths(line, host, reference))

        try:
            call = body_of(content, model)
            content.clear()
            name, caller = call.skill, caller._replace(conversation=call.conversation or caller.conversation)
            reference = as_asked(request, name, host)
            options = {"caller": caller, "traceparent": traceparent, "cancel": cancel, "progress": progress}
            options |= {"dry_run": call.dry_run, "idempotency_key": call.idempotency_key}
            with self._cancellable(caller.user, call.request_id, cancel):
                if isinstance(call, Command) and call.session:
                    result = self._run_in_session(call, call.session, reference, options)
                else:
                    result = self._run(call, reference, options)
        except Exception as error:
            asked = library.Request(name, Trace.begin(traceparent), caller=caller)
            result = flow.refuse(asked, error, host.audit, host.config.records)
        return result if request.state.sees_all else discreet_result(result, host, reference)

    def _run(self, call: Call | Command, reference: str, options: dict[str, Any]) -> Result:
        with self._workspaces.lease(reference) as workspace:
            has_files = bool(call.files)
            workspace.fill(call.take_files())
            result = call.run(workspace.runner, reference, options)
            if result.status == "error" and result.data["code"] == "not_found" and not has_files:
                result.data["suggestion"] += " Each call starts in an empty workspace: send files under `files`."
            self.produced.keep(result, workspace.folder, options["caller"].user)
            return result

    def _run_in_session(self, call: Command, session: str, reference: str, options: dict[str, Any]) -> Result:
        with self._sessions.lease(session, options["caller"], options["cancel"]) as workspace:
            key = None if call.dry_run else call.idempotency_key
            result = workspace.run(call.take_files(), key, partial(call.run, workspace.runner, reference, options))
            self.produced.keep(result, workspace.folder, options["caller"].user, leave=True)
            return result

    def _end_session(self, request: Request) -> Response:
        caller, asked = request.state.caller, query_of(request, Whose)
        self._sessions.end(
            request.path_params["name"], caller._replace(conversation=asked.conversation or caller.conversation)
        )
        return Response(status_code=204)

    @contextmanager
    def _cancellable(self, user: str | None, request_id: str | None, cancel: threading.Event) -> Iterator[None]:
        if request_id and self._named.setdefault((user, request_id), cancel) is not cancel:
            raise Failure("conflict", "A call with that request_id is still open.", "Choose another.")
        try:
            yield
        finally:
            self._named.pop((user, request_id or ""), None)

    async def _cancel(self, request: Request) -> Response:
        if not (cancel := self._named.get((request.state.caller.user, request.path_params["request_id"]))):
            raise Failure("not_found", "This caller has no open call with that request_id.", "It may have finished.")
        cancel.set()
        return Response(status_code=204)

    def _fetch(self, request: Request) -> Response:
        file = self.produced.open(
            request.state.caller.user, request.path_params["trace_id"], request.path_params["path"]
        )

        def chunks() -> Iterator[bytes]:
            with file:
                yield from iter(lambda: file.read(2**18), b"")

        # A page that a skill wrote must not run with this origin's credentials.
        headers = {"Content-Disposition": "attachment", "Content-Security-Policy": "sandbox"}
        return StreamingResponse(chunks(), headers=headers, media_type="application/octet-stream")
