"""The time zone of a call, spelt so that the C library, Node and Java agree on it: by name, where it has one."""

import functools
import os
from contextlib import suppress

from runner.base.stamp import stamp_of
from runner.guest.layout import ZONES
from runner.surroundings.model import Environment, Zone

HOSTS_OWN = "/etc/localtime"
_DATABASES = ("/usr/share/zoneinfo", "/usr/lib/zoneinfo", "/etc/zoneinfo", "/var/db/timezone/zoneinfo")
_MOST_BYTES = 2**17


def zone_for(policy_env: tuple[tuple[str, str], ...], environment: Environment) -> Zone:
    for name, value in policy_env:
        if name == "TZ":  # a skill's word, so no file is read but the database's
            return _by_name(value, _DATABASES)
    if (stated := environment.get("TZ")) is None:
        return _hosts_zone(HOSTS_OWN, stamp_of(HOSTS_OWN))
    if (stated := stated.removeprefix(":")).startswith("/"):
        return _by_file(stated, stamp_of(stated))
    return _by_name(stated or "UTC", (*filter(None, [environment.get("TZDIR")]), *_DATABASES))


@functools.lru_cache(8)
def _hosts_zone(path: str, stamp: object) -> Zone:
    """A sandbox has UTC unless it is told otherwise."""
    rules = _rules_in(path)
    is_utc = rules.endswith(b"\nUTC0\n") and b"LMT" not in rules
    return _by_file(path, stamp) if rules and not is_utc else Zone()


@functools.lru_cache(64)
def _by_name(text: str, databases: tuple[str, ...]) -> Zone:
    """What is no name in a database is a POSIX rule, such as `JST-9`, which needs no file."""
    name = text.removeprefix(":")
    if {"", ".", ".."} & set(name.split("/")):
        return Zone(text)
    return Zone(text, next(filter(None, (_rules_in(f"{folder}/{name}") for folder in databases)), b""))


@functools.lru_cache(8)
def _by_file(path: str, _stamp: object) -> Zone:
    if not (rules := _rules_in(path)):
        return Zone("UTC")  # as the C library has it
    spellings = [path, *([os.readlink(path)] if os.path.islink(path) else []), os.path.realpath(path)]
    for name in (spelling.rpartition("/zoneinfo/")[2].removeprefix("posix/") for spelling in spellings):
        if _by_name(name, _DATABASES).rules == rules:
            return Zone(name, rules)
    import zoneinfo

    regions_first = sorted(zoneinfo.available_timezones() - {"localtime"}, key=lambda name: ("/" not in name, name))
    same = (name for name in regions_first if _by_name(name, _DATABASES).rules == rules)
    return Zone(next(same, f":{ZONES}/local"), rules)


def _rules_in(path: str) -> bytes:
    """Nothing, unless it is a zone's file."""
    with suppress(OSError, ValueError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return rules if (rules := file.read(_MOST_BYTES)).startswith(b"TZif") else b""
    return b""
