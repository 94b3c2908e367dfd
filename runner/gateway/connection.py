"""One connection of a skill's, from its first bytes to its entry in the ledger."""

import re
import selectors
import socket
import ssl
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from runner.base.words import clipped
from runner.gateway import hello, trust
from runner.gateway.access import Access
from runner.gateway.dial import Dialler, Outage
from runner.gateway.ledger import OTHER_PORT, Incident
from runner.gateway.requests import Requests, Terms
from runner.gateway.rules import Refusal, rules_for
from runner.gateway.streams import GuestStream, Rewound, ServerStream, Stream, Tls
from runner.policy.hostnames import names_host

SILENT_SECONDS = 3
"""In a dry run, a client that says nothing for this long is taken to wait for a server's greeting."""
_REQUEST_LINE = re.compile(rb"\s*[A-Za-z-]+ \S+ HTTP/1\.")
_COULD_BE_ONE = re.compile(rb"\s*[A-Z]{1,20}( /[!-~]{0,65536}( (H(T(T(P(/1?)?)?)?)?)?)?| )?")


class Shared(NamedTuple):
    """What a call's connections have in common."""

    access: Access
    dialler: Dialler
    posing_as: Callable[[str], ssl.SSLContext] | None
    spend: Callable[[int], None]


class Connection:
    def __init__(self, skill: GuestStream, host: str, port: int, shared: Shared) -> None:
        self.skill, self.host, self.port = skill, host, port
        self.sent = self.received = 0
        self._target = host if port in (80, 443) else f"{host}:{port}"
        self._is_dialling = False
        self._shared = shared
        self._server: ServerStream | None = None
        self._for_requests: Stream | None = None
        self._shut: int | None = None
        self._shut_at = float("inf")
        access = shared.access
        secrets = [secret for secret in access.secrets if not secret.is_exposed and secret.is_for(host, port)]
        self._terms = Terms(host, port, rules_for(access.domains, host, port), secrets, False, access.is_dry_run)

    def serve(self) -> Incident | None:
        try:
            self._carry()
        except Refusal as refusal:
            target = self._target if self._terms.rules else f"{self.host}:{self.port}"
            return Incident(self.host, refusal.target or target, refusal.reason, refusal.kind)
        except Outage as outage:
            is_real = outage.at <= self._shut_at or self._is_dialling  # the skill may leave on hearing of it
            return Incident(self.host, self._target, str(outage), "outage") if is_real else None
        except OSError:  # one side hung up, which the other is shown by a reset
            pass
        finally:
            if self._server:
                self._server.socket.close()
        return None

    def still_dialling(self) -> Incident | None:
        return Incident(self.host, self._target, "it did not answer", "outage") if self._is_dialling else None

    def shut(self, how: int) -> None:
        """From another thread, once the skill has stopped listening."""
        self._shut, self._shut_at = how, min(self._shut_at, time.monotonic())
        if self._server:
            self._server.shut(how)

    def _carry(self) -> None:
        terms = self._terms
        if not terms.rules:
            raise Refusal(OTHER_PORT)
        # On the web's own ports one address serves many sites, so there a connection must say which one it wants.
        may_be_raw = self.port not in (80, 443) and not terms.is_ruled
        start = self._first_bytes(may_be_raw)
        if start.startswith(hello.HANDSHAKE):
            skill = Rewound(self._checked_hello(start), self.skill)
            self._open_tls(skill) if terms.is_strict else self._pass_through(skill, self._dialled())
        elif _REQUEST_LINE.match(start):
            self._serve_requests(terms, Rewound(start, self.skill))
        elif may_be_raw and terms.is_dry_run:
            raise Refusal("a dry run holds back connections that are not HTTP", kind="dry_run")
        elif may_be_raw:
            self._pass_through(Rewound(start, self.skill), self._dialled())
        elif start:
            raise Refusal("it is neither HTTP nor TLS, which it must be on ports 80 and 443 and under methods or paths")

    def _first_bytes(self, may_be_raw: bool) -> bytes:
        """Nothing if the server is to speak first."""
        if may_be_raw and self._terms.is_dry_run and not self.skill.has_spoken(SILENT_SECONDS):
            return b""
        while may_be_raw and not self.skill.has_spoken(0.002 if self._server is None else 0.01):
            if _is_readable(self._dialled().socket):
                return b""
        start, deadline = self.skill.read(), time.monotonic() + 0.2
        while start == hello.HANDSHAKE[:1] or _COULD_BE_ONE.fullmatch(start):
            is_silent = may_be_raw and not self.skill.has_spoken(deadline - time.monotonic())
            if is_silent or not (more := self.skill.read()):
                break
            start += more
        return start

    def _checked_hello(self, data: bytes) -> bytes:
        while True:
            try:
                name = hello.server_name(data)
                break
            except hello.Incomplete:
                if not (more := self.skill.read()):
                    raise BrokenPipeError from None
                data += more
            except ValueError:
                raise Refusal("its TLS greeting is malformed") from None
        if not name or not names_host(name, self.host):
            reason = f"the connection was to {self.host}, and its TLS server name {'differs' if name else 'is missing'}"
            raise Refusal(reason, name and clipped(ascii(name)[1:-1]))
        return data

    def _dialled(self) -> ServerStream:
        if self._server is None:
            self._is_dialling = True
            self._server = ServerStream(self._shared.dialler.dial(self.host, self.port), self._count)
            self._is_dialling = False
            if self._shut is not None:
                self._server.shut(self._shut)
        return self._server

    def _count(self, sent: int, received: int) -> None:
        self._shared.spend(sent + received)
        if sent:  # each has one thread that writes it
            self.sent += sent
        if received:
            self.received += received

    def _open_tls(self, skill: Stream) -> None:
        if not self._shared.posing_as:
            raise Refusal("its TLS cannot be opened")
        try:
            opened = Tls(skill, self._shared.posing_as(self.host))
        except ssl.SSLError:
            raise Refusal("its requests must be checked, and the client does not trust $SSL_CERT_FILE") from None
        self._serve_requests(self._terms._replace(is_verified=True), opened)

    def _serve_requests(self, terms: Terms, skill: Stream) -> None:
        def dial() -> Stream:
            if self._for_requests and self._server and _is_readable(self._server.socket):  # it closed while idle
                self._server.socket.close()
                self._server = self._for_requests = None
            if self._for_requests is None:
                self._for_requests = self._verified(self._dialled()) if terms.is_verified else self._dialled()
            return self._for_requests

        def break_off() -> None:
            self.skill.hear("eof", 0, b"")
            if self._server:
                self._server.shut(socket.SHUT_RDWR)

        if switched := Requests(terms, skill, dial, break_off).serve():
            self._pass_through(*switched)

    def _verified(self, server: Stream) -> Stream:
        try:
            return Tls(server, trust.verifying(trust.host_roots()), self.host)
        except ssl.SSLCertVerificationError as error:
            raise Outage(f"its certificate is not valid ({error.verify_message})") from None
        except OSError:
            raise Outage("its TLS handshake failed") from None

    def _pass_through(self, skill: Stream, server: Stream) -> None:
        problems: list[Exception] = []

        def pump(source: Stream, sink: Stream) -> None:
            while data := source.read():
                sink.write(data)
            sink.finish()

        def upload() -> None:
            try:
                with suppress(OSError):  # the download sees for itself that the server is gone
                    pump(skill, server)
            except Refusal as refusal:
                problems.append(refusal)
                self.shut(socket.SHUT_RDWR)

        uploading = threading.Thread(target=upload, name="skill-upload", daemon=True)
        uploading.start()
        try:
            pump(server, skill)
        except (OSError, Refusal) as problem:
            problems.append(problem)
            if self._shut is None:  # else what the skill sent last is still delivered
                self.skill.hear("gone", 0, b"")
                self.shut(socket.SHUT_RDWR)
        uploading.join()
        if problems:
            raise problems[0]


def _is_readable(connection: socket.socket) -> bool:
    with getattr(selectors, "PollSelector", selectors.SelectSelector)() as selector:
        selector.register(connection, selectors.EVENT_READ)
        return bool(selector.select(0))
