"""One call's gateway. All that the sandbox says to it is untrusted."""

import ipaddress
import socket
import ssl
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from dnslib import QTYPE, RCODE, RR, A, DNSError, DNSHeader, DNSRecord

from runner.base.channel import Channel, field
from runner.base.units import size_text
from runner.base.words import clipped
from runner.gateway.access import Access
from runner.gateway.connection import Connection, Shared
from runner.gateway.dial import Dialler
from runner.gateway.ledger import UNNAMED, Incident, Ledger
from runner.gateway.rules import Refusal, rules_for
from runner.gateway.streams import GuestStream
from runner.guest.frames import BadFrame
from runner.policy.hostnames import normalise_host

MOST_NAMES = 256
MOST_LISTENERS = 2048
"""Each takes one of the supervisor's descriptors."""
FLUSH_SECONDS, LONGEST_FLUSH_SECONDS = 2, 30
_FIRST_ADDRESS = ipaddress.IPv4Address("127.64.0.1")


class Gateway:
    def __init__(
        self, access: Access, posing_as: Callable[[str], ssl.SSLContext] | None, channel: Channel, ledger: Ledger
    ) -> None:
        self._access = access
        self._channel = channel
        self._ledger = ledger
        self._shared = Shared(access, Dialler(access.pins), posing_as, self._spend)
        self._addresses: dict[str, str] = {}
        self._open: dict[int, Connection] = {}
        self._opened = self._bytes = self._listeners = 0
        self._state = threading.Condition()

    def widen(self, access: Access, posing_as: Callable[[str], ssl.SSLContext] | None) -> None:
        """Connections that are open go on as they began."""
        self._access, self._shared = access, self._shared._replace(access=access, posing_as=posing_as)

    def hear(self, message: dict[str, Any], body: bytes) -> None:
        step, number = field(message, "step", str), field(message, "number", int)
        if step == "ask":
            self._answer(number, body)
        elif step == "open":
            self._accept(number, field(message, "address", str), field(message, "port", int))
        elif connection := self._open.get(number):
            connection.skill.hear(step, field(message, "size", int) if step == "took" else 0, body)
            if step == "gone":
                connection.shut(socket.SHUT_RD)

    def _answer(self, number: int, packet: bytes) -> None:
        """No resolver hears of a name here. An allowed one is looked up when it is dialled."""
        try:
            query = DNSRecord.parse(packet[:512])
            [question] = query.questions
            reply = DNSRecord(DNSHeader(id=query.header.id, qr=1, aa=1, ra=1), q=question)
            name = ".".join(ascii(label)[2:-1].replace(".", r"\.") for label in question.qname.label)
            host = self._allowed(name, is_noted=question.qtype in (QTYPE.A, QTYPE.AAAA))
            if host is None:
                reply.header.rcode = RCODE.NXDOMAIN
            elif question.qtype == QTYPE.A:
                reply.add_answer(RR(question.qname, rdata=A(self._addresses[host]), ttl=3600))
            answer = bytes(reply.pack())
        except (DNSError, ValueError, RecursionError):
            host, answer = None, b""
        listeners = [(self._addresses[host], port) for port in self._ports_of(host)] if host else []
        self._channel.send("net", answer, step="answer", number=number, listeners=listeners)

    def _ports_of(self, host: str) -> list[int]:
        """The web's too, so that a try at them is seen and explained."""
        return sorted({80, 443, *(port for rule in rules_for(self._access.domains, host) for port in rule.ports)})

    def _allowed(self, name: str, is_noted: bool) -> str | None:
        reason = UNNAMED
        with suppress(ValueError):
            if rules_for(self._access.domains, name := normalise_host(name)):
                if name in self._addresses:
                    return name
                listeners = self._listeners + len(self._ports_of(name))
                if len(self._addresses) < MOST_NAMES and listeners <= MOST_LISTENERS:
                    self._addresses[name], self._listeners = str(_FIRST_ADDRESS + len(self._addresses)), listeners
                    return name
                reason = f"one call may reach at most {MOST_NAMES} hosts, with {MOST_LISTENERS:,} ports in all"
        if is_noted:
            self._ledger.add(clipped(name, 255), None, Incident(name, clipped(name, 255), reason, "domain"))
        return None

    def _accept(self, number: int, address: str, port: int) -> None:
        host = next((name for name, its in self._addresses.items() if its == address), None)
        limits = self._access.limits
        if host is None or number in self._open or len(self._open) >= limits.open_connections:
            raise BadFrame("a connection that it had no right to open")
        connection = Connection(GuestStream(number, self._channel), host, port, self._shared)
        self._opened += 1
        if self._opened > limits.connections:
            reason = f"one call may open at most {limits.connections:,} connections (network.connections)"
            self._ledger.add(host, port, Incident(host, host, reason, "domain"))
            connection.skill.tell("close", reset=True)
            return
        with self._state:
            self._open[number] = connection
        threading.Thread(target=self._serve, args=(connection,), name="skill-connection", daemon=True).start()

    def _serve(self, connection: Connection) -> None:
        incident = None
        try:
            incident = connection.serve()
        finally:
            self._settle(connection, incident)
            with suppress(OSError, ValueError):  # the sandbox is gone
                connection.skill.tell("close", reset=not connection.skill.was_finished)

    def _settle(self, connection: Connection, incident: Incident | None) -> None:
        with self._state:
            if self._open.pop(connection.skill.number, None):
                self._ledger.add(connection.host, connection.port, incident, connection.sent, connection.received)
            self._state.notify_all()

    def _spend(self, size: int) -> None:
        with self._state:
            self._bytes += size
            if self._bytes > (most := self._access.limits.transfer):
                raise Refusal(f"one call may send and receive at most {size_text(most)} (network.transfer)")

    def close(self, patience: float = FLUSH_SECONDS) -> None:
        """What the skill sent last is still delivered, for as long as the server goes on taking it."""
        with self._state:
            for connection in self._open.values():
                connection.skill.hear("gone", 0, b"")
                connection.shut(socket.SHUT_RD)
            moved, deadline = -1, time.monotonic() + LONGEST_FLUSH_SECONDS * bool(patience)
            while self._open and moved != self._bytes and time.monotonic() < deadline:
                moved = self._bytes
                self._state.wait_for(lambda: not self._open, patience)
            for connection in list(self._open.values()):
                connection.shut(socket.SHUT_RDWR)
                self._settle(connection, connection.still_dialling())
