"""Every route of the server."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp

from runner.base.failure import Failure
from runner.base.home_faults import fault_of_home
from runner.base.result import failed
from runner.call.request import Caller
from runner.fronts.http import events, inspector, metrics, records, skills
from runner.fronts.http.access import HEALTH, Gate
from runner.fronts.http.calls import Calls
from runner.fronts.http.hidden_paths import discreet_result
from runner.fronts.http.mcp_route import McpRoute
from runner.fronts.http.openapi import document
from runner.fronts.http.responses import Refusal, as_json, as_response, refused
from runner.fronts.http.service import Service

TIDY_SECONDS = 60


def make_app(service: Service, local: Caller | None) -> ASGIApp:
    """`local` is who calls over a Unix socket. Without it, every request needs a token."""
    calls, mcp, described = Calls(service), McpRoute(service, bool(local)), document()

    async def run_or_list(request: Request) -> Response:
        is_run = request.method == "POST"
        return await (calls.run(request) if is_run else run_in_threadpool(records.latest, service, request))

    routes = [
        Route("/", _signpost),
        Route(HEALTH, partial(_health, service)),
        Route("/v1/openapi.json", lambda _: as_json(described)),
        *skills.routes(service),
        Route("/v1/calls", run_or_list, methods=["GET", "POST"]),
        Route("/v1/calls/{trace_id}", partial(records.one, service)),
        *calls.routes(),
        *events.routes(service),
        *metrics.routes(service),
        *inspector.routes(service),
        Route("/mcp", mcp),
    ]

    async def tidy() -> None:
        while True:
            await asyncio.sleep(TIDY_SECONDS)
            await run_in_threadpool(calls.tidy)

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        tidying = asyncio.create_task(tidy())
        async with mcp.endpoint.running():
            yield
        tidying.cancel()

    kinds = (Failure, Refusal, HTTPException, ClientDisconnect, Exception)
    app = Starlette(
        routes=routes, lifespan=lifespan, exception_handlers=dict.fromkeys(kinds, partial(_failed, service))
    )
    return Gate(app, service, local)


async def _signpost(_: Request) -> Response:
    """A browser follows it, and curl prints it."""
    text = "Skill Runner. The inspector is at /inspector, and /v1/openapi.json describes the API.\n"
    return Response(text, 307, {"Location": "inspector"}, "text/plain")


async def _health(service: Service, request: Request) -> Response:
    health: dict[str, Any] = {"status": "draining" if service.is_draining else "ok"}
    if request.state.sees_all:
        health["problems"] = service.runner.services.last_good.problems.copy()
    return as_json(health, 503 if service.is_draining else 200)


async def _failed(service: Service, request: Request, error: Exception) -> Response:
    if isinstance(error, Refusal):
        return refused(error)
    if isinstance(error, ClientDisconnect):
        return Response(status_code=400)
    if isinstance(error, HTTPException):
        code = "not_found" if error.status_code == 404 else "invalid_params"
        response = refused(Refusal(error.status_code, code, f"{error.detail}.", "See /v1/openapi.json."))
        response.headers.update(error.headers or {})
        return response
    if not isinstance(error, Failure):
        crash = Failure("internal_error", "The server itself failed.", "Tell the operator, whose log has more.")
        error = fault_of_home(error) or crash
    return as_response(failed(error) if request.state.sees_all else discreet_result(failed(error), service.host()))
