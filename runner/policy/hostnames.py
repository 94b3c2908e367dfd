"""Host names, brought to one form before anything is decided about them."""

import re
from collections.abc import Iterable

from runner.base.words import listed

_LABEL = r"[a-z0-9_]([a-z0-9_-]{0,61}[a-z0-9_])?"
_LOOPBACK = r"(?i)(\w+://)?(127(\.\d+){1,3}|0\.0\.0\.0|\[?::1?\]?|\*\.localhost\.?|(?<=/)localhost)(:\d+)?(/.*)?"
LOOPBACK_REMEDY = (
    "which in a sandbox is the sandbox itself. A server that the skill starts there needs no entry under `domains`. "
    "For one on the runner's machine, list and use a name such as app.example.test with its port, and have the "
    "operator pin it in the host config: `hosts: {app.example.test: 127.0.0.1}`"
)


def normalise_host(name: str) -> str:
    """Lower case, ASCII, no trailing dot. Raises ValueError for addresses and for what is no name."""
    host = name
    if not host.isascii() and len(host) <= 255:
        import idna

        try:
            host = idna.encode(host, uts46=True).decode()
        except idna.IDNAError:
            raise ValueError(f"{name!r} is not a host name") from None
    host = host.lower().removesuffix(".")
    if len(host) > 253 or not re.fullmatch(rf"({_LABEL}\.)*{_LABEL}", host):
        raise ValueError(f"{name!r} is not a host name")
    if re.fullmatch(r"[0-9]+|0x[0-9a-f]*", host.rpartition(".")[2]):  # resolvers read these as addresses
        raise ValueError(f"{name!r} is an address; use a name, which the operator can pin under `hosts`")
    return host


def names_host(name: str, host: str) -> bool:
    """Whether `name`, as a client sent it, is the normalised `host`."""
    return name.isascii() and name.lower().removesuffix(".") == host


def loopback_warning(hosts: Iterable[str]) -> str | None:
    """For normalised names that clients take for their own machine, without a look-up. A policy may still list them."""
    names = [host for host in dict.fromkeys(hosts) if host.rpartition(".")[2] == "localhost"]
    return f"The policy lists {listed(names)}, {LOOPBACK_REMEDY}." if names else None


def parse_host_pattern(text: str) -> tuple[str, tuple[int, ...]]:
    """`name`, `*.name` or either with `:port`, as the host and its ports."""
    if re.fullmatch(_LOOPBACK, text.strip()):
        raise ValueError(f"{text!r} is loopback, {LOOPBACK_REMEDY}")
    if "/" in text:
        raise ValueError(f"{text!r} is a URL; give the host alone, such as api.example.test")
    name, colon, port = text.strip().partition(":")
    if colon and not (re.fullmatch(r"[0-9]{1,5}", port) and 0 < int(port) < 65536):
        raise ValueError(f"{text!r} is not a host name with a port from 1 to 65535")
    below = name.removeprefix("*.")
    if "*" in below:
        raise ValueError(f"{text!r} is not allowed; a wildcard looks like *.example.test")
    host = normalise_host(below)
    if below != name and "." not in host:
        raise ValueError(f"{text!r} covers a whole top-level domain; name the hosts that are needed")
    return ("*." if below != name else "") + host, (int(port),) if colon else (80, 443)
