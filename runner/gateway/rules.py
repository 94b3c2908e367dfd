"""Every decision about the network. No I/O."""

import ipaddress
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from urllib.parse import unquote

from runner.policy.model import DomainRule

MOST_PATH, MOST_SEGMENTS = 8192, 100
"""Matching is done on the host, with the skill's own patterns."""
_V6_IN_USE = ipaddress.ip_network("2000::/3")
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
# Older Pythons count some of these as global. The last is Azure's host agent, which has a public number.
_SPECIAL_RANGES = ("192.0.0.0/24", "192.88.99.0/24", "2001::/23", "2002::/16", "3fff::/20", "168.63.129.16")
_SPECIAL = tuple(map(ipaddress.ip_network, _SPECIAL_RANGES))


class Refusal(Exception):
    """`reason` follows "because"."""

    def __init__(self, reason: str, target: str | None = None, kind: str = "domain") -> None:
        self.reason, self.target, self.kind = reason, target, kind


def rules_for(domains: Iterable[DomainRule], host: str, port: int | None = None) -> list[DomainRule]:
    """`host` is normalised."""
    return [rule for rule in domains if rule.covers_host(host) and (port is None or port in rule.ports)]


def is_public(text: str) -> bool:
    address = ipaddress.ip_address(text)
    if isinstance(address, ipaddress.IPv6Address):
        if address.ipv4_mapped or address in _NAT64:
            return is_public(str(ipaddress.IPv4Address(address.packed[-4:])))
        if address not in _V6_IN_USE:
            return False
    return address.is_global and not address.is_multicast and not any(address in each for each in _SPECIAL)


def normalise_path(path: str) -> str:
    """The form that is judged and that is sent on: needless escapes undone, and dot segments resolved."""

    def plain(escape: re.Match[str]) -> str:
        character = unquote(escape[0])
        return character if re.fullmatch(r"[A-Za-z0-9._~-]", character) else escape[0].upper()

    kept: list[str] = []
    segments = re.sub("%[0-9A-Fa-f]{2}", plain, path).split("/")[1:]
    for segment in segments:
        if segment == "..":
            del kept[-1:]
        elif segment != ".":
            kept.append(segment)
    return "/" + "/".join(kept + [""] * (segments[-1] in (".", "..") and bool(kept)))


def allows_request(rules: Iterable[DomainRule], method: str, path: str) -> bool:
    """`path` is normalised, and has no query."""
    return any(
        (rule.methods is None or method in rule.methods) and (rule.paths is None or _allows_path(rule.paths, path))
        for rule in rules
    )


def _allows_path(patterns: tuple[str, ...], path: str) -> bool:
    """Servers differ in what else they undo, so the path must also pass as the most eager of them would read it."""
    eager = unquote(unquote(unquote(path))).replace("\\", "/")
    if len(path) > MOST_PATH or eager.count("/") > MOST_SEGMENTS:
        return False
    if re.search(r"/\.[. ]*(/|;|\?|#|$)|[\x00-\x1f]|%(25|2e|2f|5c)", eager, re.IGNORECASE):
        return False
    readings = ([unquote(segment) for segment in path.split("/")], eager.split("/"))
    return any(all(_matches(pattern, segments) for segments in readings) for pattern in patterns)


def _matches(pattern: str, segments: list[str]) -> bool:
    """`*` stays within a segment and `**` stands for one or more. It never backtracks far, whatever the pattern."""
    reached = {0}
    for part in map(unquote, pattern.split("/")):
        if part == "**":
            reached = set(range(min(reached, default=len(segments)) + 1, len(segments) + 1))
        else:
            glob = re.sub(r"([\[?])", r"[\1]", part)
            reached = {at + 1 for at in reached if at < len(segments) and fnmatchcase(segments[at], glob)}
    return len(segments) in reached
