"""HTTP/1.1 between a skill and one host. Each request is judged and written anew, so both read it the same way."""

import base64
import binascii
import threading
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import h11

from runner.base.words import clipped
from runner.gateway.access import BoundSecret
from runner.gateway.dial import Outage
from runner.gateway.masking import Scrubber, spellings
from runner.gateway.rules import Refusal, allows_request, normalise_path
from runner.gateway.streams import Rewound, Stream
from runner.policy.hostnames import names_host
from runner.policy.model import DomainRule

Headers = list[tuple[bytes, bytes]]
_CLOSE = (b"Connection", b"close")
_OVERRIDES = (b"x-http-method-override", b"x-http-method", b"x-method-override")
_REROUTES = (b"x-original-url", b"x-rewrite-url", b"x-forwarded-host")
_COULD_HIDE_AN_ECHO = (b"accept-encoding", b"range", b"if-range", b"request-range", b"te")


class Terms(NamedTuple):
    host: str
    port: int
    rules: list[DomainRule]
    secrets: list[BoundSecret]
    """Those for this host. They go in only where `is_verified`."""
    is_verified: bool
    is_dry_run: bool

    @property
    def is_ruled(self) -> bool:
        return all(rule.has_request_rules for rule in self.rules)

    @property
    def limits_requests(self) -> bool:
        return self.is_ruled or self.is_dry_run

    @property
    def is_strict(self) -> bool:
        return self.limits_requests or bool(self.secrets)


class _Side:
    """One thread may read while another sends."""

    def __init__(self, role: Any, stream: Stream) -> None:
        self.http, self.stream = h11.Connection(role), stream
        self._using = threading.Lock()

    def at_hand(self) -> Any:
        with self._using:
            return self.http.next_event()

    def next(self) -> Any:
        while (event := self.at_hand()) is h11.NEED_DATA:
            self.http.receive_data(self.stream.read())
        return event

    def send(self, *events: h11.Event) -> None:
        with self._using:
            data = b"".join(self.http.send(event) or b"" for event in events)
        if data:
            self.stream.write(data)

    def taken_over(self) -> Stream:
        return Rewound(self.http.trailing_data[0], self.stream)


class Requests:
    def __init__(self, terms: Terms, skill: Stream, dial: Callable[[], Stream], break_off: Callable[[], None]) -> None:
        """`dial` gives an open stream: the last one if it can still be used. `break_off` ends all waiting on either."""
        self._terms = terms
        self._skill = _Side(h11.SERVER, skill)
        self._dial, self._break_off = dial, break_off
        self._swaps = {
            form.encode(): secret.placeholder.encode() for secret in terms.secrets for form in spellings(secret.value)
        }
        self._swaps_of_request: dict[bytes, bytes] = {}

    def serve(self) -> tuple[Stream, Stream] | None:
        """Returns both streams if they have become a WebSocket. Raises Refusal or Outage, once the skill is told."""
        try:
            while isinstance(request := self._from_skill(), h11.Request):
                judged = self._judged(request)
                server = _Side(h11.CLIENT, self._dial())
                if self._exchange(judged, server):
                    return self._skill.taken_over(), server.taken_over()
                if (self._skill.http.our_state, self._skill.http.their_state) != (h11.DONE, h11.DONE):
                    break
                if server.http.our_state is not h11.DONE or server.http.trailing_data[0]:
                    break
                self._skill.http.start_next_cycle()
        except Refusal as refusal:
            self._answer(403, f"The runner refused this request because {refusal.reason}.")
            raise
        except Outage as outage:
            self._answer(502, f"The runner could not reach {self._terms.host} because {outage}.")
            raise
        self._skill.stream.finish()
        return None

    def _from_skill(self) -> Any:
        try:
            return self._skill.next()
        except h11.RemoteProtocolError:
            if self._skill.http.trailing_data[1]:  # it only hung up early
                raise BrokenPipeError from None
            raise Refusal("what it sent is not well-formed HTTP/1.1") from None

    def _answer(self, status: int, text: str) -> None:
        headers = [("Content-Type", "text/plain"), ("Content-Length", str(len(text.encode()))), ("Connection", "close")]
        with suppress(h11.LocalProtocolError, OSError):  # in the middle of a response, hanging up has to do
            reason = "Refused by the runner" if status == 403 else "Bad Gateway"
            self._skill.send(h11.Response(status_code=status, headers=headers, reason=reason))
            self._skill.send(h11.Data(text.encode()), h11.EndOfMessage())
            self._skill.stream.finish()

    def _judged(self, request: h11.Request) -> h11.Request:
        terms, found, method = self._terms, dict(request.headers), request.method.decode()
        path, mark, query = request.target.decode("latin-1").partition("?")
        if not path.startswith("/") or "#" in path or method == "CONNECT":
            raise Refusal("it asked the host to act as a proxy, or for something that is no path")
        named = found.get(b"host", terms.host.encode()).decode("latin-1")
        if not names_host(named.rpartition(":")[0] if named.rpartition(":")[2].isdigit() else named, terms.host):
            raise Refusal(
                f"the connection was to {terms.host}, and its Host header differs", clipped(ascii(named)[1:-1])
            )
        if b"transfer-encoding" in found and (b"content-length" in found or request.http_version != b"1.1"):
            raise Refusal("the request's length can be read in two ways")
        path = normalise_path(path) if terms.is_ruled else path
        target = clipped(f"{method} {terms.host}{'' if terms.port in (80, 443) else f':{terms.port}'}{path}")
        overriding = (value.decode("latin-1").upper() for name, value in request.headers if _is(name, _OVERRIDES))
        methods = {method, *overriding}
        is_covered = (allows_request(terms.rules, each, path) for each in methods)
        if (terms.is_ruled and len(methods) > 2) or not all(is_covered):
            raise Refusal("the policy's methods and paths for that host do not cover it", target)
        if terms.is_dry_run and not methods <= {"GET", "HEAD"}:
            raise Refusal("a dry run sends only GET and HEAD", target, "dry_run")
        if terms.is_strict and _asks_for_websocket(request):
            raise Refusal("a WebSocket cannot be checked, as methods, paths, secrets and dry runs require", target)
        headers = self._request_headers(request, found)
        return h11.Request(method=method, target=(path + mark + query).encode("latin-1"), headers=headers)

    def _request_headers(self, request: h11.Request, found: dict[bytes, bytes]) -> Headers:
        terms, dropped = self._terms, [b"expect"]
        added = [] if b"host" in found else [(b"Host", terms.host.encode())]
        if not _asks_for_websocket(request):
            dropped.append(b"upgrade")  # nothing after it could be judged
        if terms.limits_requests and _has_body(request):  # a server that ignores it would take it for the next request
            dropped.append(b"connection")
            added.append(_CLOSE)
        if terms.is_ruled:
            dropped += _REROUTES
        if terms.secrets:
            dropped += _COULD_HIDE_AN_ECHO
            added.append((b"Accept-Encoding", b"identity"))
        self._swaps_of_request.clear()
        kept = ((name, value) for name, value in request.headers.raw_items() if not _is(name, dropped))
        return [(name, self._with_secrets(name.lower(), value)) for name, value in kept] + added

    def _with_secrets(self, name: bytes, value: bytes) -> bytes:
        if not (self._terms.is_verified and self._terms.secrets) or name == b"host":
            return value
        if name == b"authorization" and value[:6].lower() == b"basic ":  # as git sends a token
            with suppress(binascii.Error):
                given = value[6:].strip()
                real = base64.b64encode(self._with_secrets(b"", base64.b64decode(given, validate=True)))
                self._swaps_of_request |= {real: given} if real != given else {}
                return value[:6] + real
        for secret in self._terms.secrets:
            value = value.replace(secret.placeholder.encode(), secret.value.encode())
        return value

    def _exchange(self, request: h11.Request, server: _Side) -> bool:
        """A server may answer while the body is still on its way. Returns whether the protocol was switched."""
        if not _has_body(request):
            self._pass_request(request, server)
            return self._pass_response(server, request)
        if self._skill.http.they_are_waiting_for_100_continue:
            self._skill.send(h11.InformationalResponse(status_code=100, headers=[]))
        problems: list[Exception] = []

        def attempt(step: Callable[[], bool | None]) -> bool:
            try:
                return bool(step())
            except Exception as problem:
                problems.append(problem)
                self._break_off()
                return False

        upload = partial(attempt, lambda: self._pass_request(request, server))
        (uploading := threading.Thread(target=upload, name="skill-upload", daemon=True)).start()
        is_switched = attempt(lambda: self._pass_response(server, request))
        uploading.join()
        if problems:
            raise problems[0]
        return is_switched

    def _pass_request(self, request: h11.Request, server: _Side) -> None:
        event: h11.Event = request
        while True:
            try:
                server.send(event)
            except OSError:  # it may have answered early, and hung up
                return
            if isinstance(event, h11.EndOfMessage):
                return
            event = self._from_skill()
            event = event if isinstance(event, h11.Data) else h11.EndOfMessage()  # trailers were not judged

    def _pass_response(self, server: _Side, request: h11.Request) -> bool:
        """Returns whether the protocol was switched."""
        while isinstance(response := _from_server(server), h11.InformationalResponse):
            if response.status_code == 101:
                self._skill.send(response)
                return True
        scrubber = Scrubber(self._swaps | self._swaps_of_request) if self._swaps else None
        headers, reason = response.headers.raw_items(), response.reason
        if response.http_version < b"1.1" or (b"connection", b"close") in request.headers:  # or the skill would go on
            headers = [*(pair for pair in headers if not _is(pair[0], [b"connection"])), _CLOSE]
        if scrubber:
            if any(name == b"content-encoding" and value.lower() != b"identity" for name, value in response.headers):
                raise Refusal("it compressed its answer, in which a secret could then hide")
            keeps_length = request.method == b"HEAD" or response.status_code in (204, 304)
            kept = (pair for pair in headers if keeps_length or pair[0].lower() != b"content-length")
            headers = [(scrubber.whole(name), scrubber.whole(value)) for name, value in kept]
            reason = scrubber.whole(reason)
        ready: list[h11.Event] = [h11.Response(status_code=response.status_code, headers=headers, reason=reason)]

        def flush() -> None:
            self._skill.send(*ready)
            ready.clear()

        while True:
            event = _from_server(server, before_waiting=flush)
            if not isinstance(event, h11.Data):
                self._skill.send(*ready, h11.Data(scrubber.rest() if scrubber else b""), h11.EndOfMessage())
                return False
            ready.append(h11.Data(scrubber.feed(bytes(event.data))) if scrubber else event)


def _is(name: bytes, among: Collection[bytes]) -> bool:
    """Many servers read an underscore in a header's name as a hyphen."""
    return name.lower().replace(b"_", b"-") in among


def _has_body(request: h11.Request) -> bool:
    found = dict(request.headers)
    return b"transfer-encoding" in found or found.get(b"content-length", b"0") != b"0"


def _asks_for_websocket(request: h11.Request) -> bool:
    return [value.lower() for name, value in request.headers if name == b"upgrade"] == [b"websocket"]


def _from_server(server: _Side, before_waiting: Callable[[], object] = lambda: None) -> Any:
    try:
        while (event := server.at_hand()) is h11.NEED_DATA:
            before_waiting()
            server.http.receive_data(_read(server.stream))
    except h11.RemoteProtocolError:  # its words may quote a secret
        raise Outage("it hung up early, or its answer is not HTTP") from None
    return event


def _read(server: Stream) -> bytes:
    try:
        return server.read()
    except OSError:
        raise Outage("the connection broke") from None
