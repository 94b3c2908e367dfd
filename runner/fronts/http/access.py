"""Who is asking. No request reaches a route without passing here."""

import base64
import hashlib
import hmac
import os
import re
from collections.abc import Iterator

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from runner.base.failure import Failure
from runner.base.result import failed
from runner.call.request import Caller
from runner.config.model import Config, ServerSettings, Token
from runner.fronts.http.responses import Refusal, as_response, refused
from runner.fronts.http.service import Service
from runner.fronts.mcp.http import LEAST_TOKEN_LENGTH, LOOPBACK_NAMES

HEALTH = "/v1/health"
OPERATOR = "operator"
_READING = ("GET", "HEAD")


class Gate:
    """Sets `request.state.caller` and `request.state.sees_all`. Only for health may the caller be None."""

    def __init__(self, app: ASGIApp, service: Service, local: Caller | None) -> None:
        """`local` is who calls over a Unix socket. On TCP it is None."""
        self._app, self._service, self._local = app, service, local

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.setdefault("X-Content-Type-Options", "nosniff")
                headers.setdefault("Cache-Control", "no-store")
            await send(message)

        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        return await (self._refusal(Request(scope)) or self._app)(scope, receive, send_guarded)

    def _refusal(self, request: Request) -> Response | None:
        settings = self._service.settings
        if not self._local and (stranger := _stranger(request, settings)):
            return refused(stranger)
        caller = request.state.caller = self._local or _caller(request, settings)
        request.state.is_local = bool(self._local)
        request.state.sees_all = bool(self._local or (caller and OPERATOR in caller.roles))
        if not caller and request.scope["path"] != HEALTH:
            response = refused(Refusal(401, "not_permitted", "A valid token is needed.", "Send it as a bearer token."))
            for scheme in ("Bearer", "Basic") if request.method in _READING else ("Bearer",):
                response.headers.append("WWW-Authenticate", f'{scheme} realm="Skill Runner"')
            return response
        if self._service.is_draining and request.method == "POST":
            problem, wait = "The server is shutting down.", {"retry_after": 1}
            return as_response(failed(Failure("service_unavailable", problem, "Call again.", details=wait)))
        return None


def is_still_admitted(request: Request, settings: ServerSettings) -> bool:
    """For an answer that streams, and so may outlast its token or its roles."""
    return bool(request.state.is_local or _caller(request, settings) == request.state.caller)


def _stranger(request: Request, settings: ServerSettings) -> Refusal | None:
    """A page on another site can make a browser send requests here, under a name that it controls."""
    host, address = request.headers.get("host", "").lower(), request.scope["server"][0]
    if re.sub(r":\d+$", "", host) not in (*LOOPBACK_NAMES, address, f"[{address}]", *settings.hosts):
        advice = "Ask the operator to add it to server.hosts."
        return Refusal(421, "not_permitted", "The server does not go by the name in Host.", advice)
    origins = (f"http://{host}", f"https://{host}", *settings.origins)
    if any(each.lower() not in origins for each in request.headers.getlist("origin")):
        advice = "Ask the operator to add it to server.origins."
        return Refusal(403, "not_permitted", "Requests from that Origin are not allowed.", advice)
    return None


def _caller(request: Request, settings: ServerSettings) -> Caller | None:
    scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
    given = credentials.strip().encode("latin-1")
    if scheme.lower() == "basic" and request.method in _READING:  # a browser adds it unasked, so it changes nothing
        try:
            given = base64.b64decode(given, validate=True).partition(b":")[2]
        except ValueError:
            return None
    elif scheme.lower() != "bearer":
        return None
    digest = hashlib.sha256(given).hexdigest()
    matching = [token for known, token in _digests(settings) if hmac.compare_digest(known, digest)]
    return Caller(matching[0].user, matching[0].roles) if len(matching) == 1 and _is_long_enough(given) else None


def _digests(settings: ServerSettings) -> Iterator[tuple[str, Token]]:
    return ((token.sha256 or hashlib.sha256(_value(token)).hexdigest(), token) for token in settings.tokens)


def _value(token: Token) -> bytes:
    return os.fsencode(os.environ.get(token.env or "", "").strip())


def _is_long_enough(value: bytes) -> bool:
    return len(value) >= LEAST_TOKEN_LENGTH


def check_tokens(config: Config) -> None:
    """Raises Failure unless the server is fit for TCP."""
    tokens, random = config.server.tokens, "a random text, such as what `openssl rand -hex 32` prints"
    if not tokens:
        raise Failure("not_permitted", "A server on TCP needs tokens.", f"Add server.tokens to {config.path}.")
    if weak := next((token for token in tokens if token.env and not _is_long_enough(_value(token))), None):
        problem = f"${weak.env} is not set, or has fewer than {LEAST_TOKEN_LENGTH} characters."
        raise Failure("not_permitted", problem, f"Set it to {random}.")
    if len(dict(_digests(config.server))) < len(tokens):
        raise Failure("not_permitted", "Two entries of server.tokens have the same token.", f"Give each {random}.")
