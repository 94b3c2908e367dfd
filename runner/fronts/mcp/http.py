"""Streamable HTTP: an endpoint that any ASGI app can route to, and a server with only that."""

import hmac
import ipaddress
import signal
import sys
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager

import uvicorn
from mcp.server.auth.middleware.bearer_auth import AuthenticatedUser
from mcp.server.auth.provider import AccessToken
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings
from mcp.types.version import MODERN_PROTOCOL_VERSIONS
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from runner.base.failure import Failure
from runner.base.store import key_of
from runner.base.units import MB
from runner.fronts.mcp.calls import Context
from runner.fronts.mcp.loading import in_the_background
from runner.fronts.mcp.server import SkillServer
from runner.fronts.mcp.session_names import issued_only
from runner.fronts.mcp.visitor import Visitor
from runner.fronts.sockets import listening_on_port
from runner.skill.params import MAX_BYTES
from runner.tools.menu import MAX_TOOLS

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "[::1]")
MAX_BODY_BYTES = MAX_BYTES + 1 * MB
MAX_SESSIONS = 1000
LEAST_TOKEN_LENGTH = 16
_VISITOR = "runner.visitor"


class Endpoint:
    """Use it as `Route("/mcp", endpoint)`, inside `async with endpoint.running()`."""

    def __init__(
        self,
        admit: Callable[[Request], Visitor | None],
        names: Sequence[str] = LOOPBACK_NAMES,
        max_tools: int = MAX_TOOLS,
    ) -> None:
        """`admit` says whose each request is, or None to refuse it. `names` may stand in Host and Origin."""
        hosts = [each for name in names for each in (name, f"{name}:*")]
        origins = [f"{scheme}://{host}" for scheme in ("http", "https") for host in hosts]
        self._admit = admit
        self._sessions = StreamableHTTPSessionManager(
            SkillServer(_visitor_of, max_tools),
            security_settings=TransportSecuritySettings(allowed_hosts=hosts, allowed_origins=origins),
            max_request_body_size=MAX_BODY_BYTES,
            max_sessions=MAX_SESSIONS,
        )

    def running(self) -> AbstractAsyncContextManager[None]:
        return self._sessions.run()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not (visitor := self._admit(Request(scope))):
            refusal = PlainTextResponse("A valid bearer token is needed.", 401, {"WWW-Authenticate": "Bearer"})
            return await refusal(scope, receive, send)
        visitor = visitor._replace(caller=visitor.caller._replace(roles=tuple(visitor.caller.roles)))
        # The SDK lets only the user who opened a session use it.
        owner = AccessToken(token="", client_id=key_of(id(visitor.runner), visitor.caller), scopes=[])
        scope = {**scope, _VISITOR: visitor, "user": AuthenticatedUser(owner)}
        return await self._sessions.handle_request(scope, receive, send)


def _visitor_of(context: Context) -> Visitor:
    """Where a revision has sessions, each is a conversation. Only there has the SDK checked the header."""
    assert context.request
    visitor: Visitor = context.request.scope[_VISITOR]
    if visitor.caller.conversation or context.protocol_version in MODERN_PROTOCOL_VERSIONS:
        return visitor._replace(name_session=issued_only)
    conversation = f"mcp-{key_of(context.request.headers.get('mcp-session-id'))[:16]}"
    return visitor._replace(caller=visitor.caller._replace(conversation=conversation))


def check_exposure(address: str, names: Sequence[str], token: str | None) -> None:
    """Another name means that a proxy brings requests from elsewhere. Raises Failure."""
    remedy = "Set RUNNER_MCP_TOKEN to a random text, such as what `openssl rand -hex 32` prints."
    if token is None and (names or not ipaddress.ip_address(address).is_loopback):
        raise Failure("not_permitted", "A server that other machines can reach needs a token.", remedy)
    if token is not None and len(token) < LEAST_TOKEN_LENGTH:
        raise Failure("not_permitted", f"The token has fewer than {LEAST_TOKEN_LENGTH} characters.", remedy)


def serve_http(
    visitor: Visitor,
    address: str,
    port: int,
    names: Sequence[str],
    token: str | None,
    max_tools: int,
    load: Callable[[], object],
) -> None:
    """Until a signal ends it. Raises Failure."""

    def admit(request: Request) -> Visitor | None:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        is_right = token and scheme.lower() == "bearer" and hmac.compare_digest(given.encode("latin-1"), token.encode())
        return visitor if token is None or is_right else None

    check_exposure(address, names, token)
    own_name = f"[{address}]" if ":" in address else address
    listener = listening_on_port(address, port, called=f"{own_name}:{port}")
    endpoint = Endpoint(admit, [*LOOPBACK_NAMES, own_name, *names], max_tools)

    @asynccontextmanager
    async def lifespan(_app: object) -> AsyncIterator[None]:
        async with endpoint.running():
            in_the_background(load)
            yield

    app = Starlette(routes=[Route("/mcp", endpoint)], lifespan=lifespan)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # uvicorn passes it on, once it has stopped
    print(f"Serving MCP at http://{own_name}:{listener.getsockname()[1]}/mcp", file=sys.stderr, flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=2)).run([listener])
