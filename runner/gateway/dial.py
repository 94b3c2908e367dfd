"""Reaches a host that was allowed: at its pinned address, at a public one, or through the operator's proxy."""

import base64
import os
import socket
import time
from urllib.parse import unquote, urlsplit

from runner.gateway.rules import Refusal, is_public

DIAL_SECONDS = 10


class Outage(Exception):
    """Its text follows "because"."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.at = time.monotonic()


class Dialler:
    """One for each call. A name is resolved once, and the addresses that were judged are those dialled."""

    def __init__(self, pins: dict[str, str]) -> None:
        self._pins = pins
        self._judged: dict[str, list[str]] = {}

    def dial(self, host: str, port: int) -> socket.socket:
        """Raises Refusal or Outage."""
        try:
            if host in self._pins:
                connection = _connect([self._pins[host]], port)
            elif proxy := _proxy_for(host):
                self._public_addresses(host)  # where only the proxy can resolve, its own rules decide
                connection = _tunnel(proxy, host, port)
            elif addresses := self._public_addresses(host):
                connection = _connect(addresses, port)
            else:
                raise Outage("its name does not resolve")
        except OSError as error:
            raise Outage(f"connecting failed ({error.strerror or error})") from None
        connection.settimeout(None)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return connection

    def _public_addresses(self, host: str) -> list[str]:
        if host not in self._judged:
            try:  # the dot keeps the host's search domains out of it
                found = [str(each[4][0]) for each in socket.getaddrinfo(f"{host}.", None, type=socket.SOCK_STREAM)]
            except socket.gaierror:
                return []
            if not (public := list(filter(is_public, found))):
                raise Refusal("it has no public address, and the operator has not pinned it under `hosts`")
            self._judged[host] = public
        return self._judged[host]


def _connect(addresses: list[str], port: int) -> socket.socket:
    """IPv4 first, since a route for IPv6 that leads nowhere is common."""
    *earlier, last = sorted(addresses, key=lambda address: ":" in address)[:6]
    for address in earlier:
        try:
            return socket.create_connection((address, port), DIAL_SECONDS / 3)
        except OSError:
            continue
    return socket.create_connection((last, port), DIAL_SECONDS)


def _proxy_for(host: str) -> str | None:
    if not (proxy := os.environ.get("https_proxy") or os.environ.get("HTTPS_PROXY")):
        return None
    from urllib import request

    return None if request.proxy_bypass_environment(host) else proxy  # type: ignore[attr-defined]


def _tunnel(proxy: str, host: str, port: int) -> socket.socket:
    try:
        url = urlsplit(proxy if "://" in proxy else f"http://{proxy}")
        address = url.hostname, url.port or 80
    except ValueError:
        address = None, 0
    if not address[0] or url.scheme != "http":
        raise Outage("the operator's HTTPS_PROXY is not of the form http://HOST:PORT")
    lines = [f"CONNECT {host}:{port} HTTP/1.1", f"Host: {host}:{port}"]
    if url.username:
        credentials = f"{unquote(url.username)}:{unquote(url.password or '')}"
        lines.append(f"Proxy-Authorization: Basic {base64.b64encode(credentials.encode()).decode()}")
    try:
        connection = socket.create_connection(address, DIAL_SECONDS)
    except OSError as error:
        raise Outage(f"the operator's proxy cannot be reached ({error.strerror or error})") from None
    try:
        connection.sendall("\r\n".join([*lines, "", ""]).encode())
        head = b""
        while not head.endswith(b"\r\n\r\n") and len(head) < 2**14 and (byte := connection.recv(1)):
            head += byte  # one at a time, since what follows is the server's
        if not (status := head[9:12]).isdigit():
            raise Outage("the operator's proxy gave no answer")
        if status == b"403":
            raise Refusal("the operator's proxy does not allow it")
        if not status.startswith(b"2"):
            raise Outage(f"the operator's proxy answered {status.decode()}")
    except BaseException:
        connection.close()
        raise
    return connection
