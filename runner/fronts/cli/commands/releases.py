"""runner release, canary, promote and rollback"""

import getpass
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from runner.base.failure import Failure
from runner.call.host import Host
from runner.catalog.releases import Releases
from runner.config.load import restricted
from runner.fronts.cli.arguments import add_skill
from runner.fronts.cli.output import print_json, say, table, text
from runner.fronts.cli.selection import opened_host


def define_release(parser: ArgumentParser) -> None:
    add_skill(parser)
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--canary", metavar="PERCENT", type=_percent, help="send it this share of conversations")
    either.add_argument("--promote", action="store_true", help="send it every call")
    either.add_argument("--list", action="store_true", help="only show the releases")


def run_release(arguments: Namespace) -> int:
    def release(host: Host, releases: Releases, version: str | None) -> None:
        skill = host.catalog.working(releases.source)
        if version and version != skill.version:
            error = f"{skill.name} is at {skill.version or 'no version'}, not {version}."
            raise Failure("invalid_params", error, "Set `version` in skill.yaml.")
        if arguments.canary is not None and not releases.live:
            error = "A first release serves every call, so it cannot be a canary."
            raise Failure("invalid_params", error, "Release it without --canary.")
        host.approvals.require(skill, uses_own_policy=True)
        releases.add(skill, getpass.getuser())
        host.approvals.carry_over(skill, host.catalog.find(f"{skill.source}@{skill.version}"))
        if arguments.promote:
            releases.promote(skill.version)
        elif arguments.canary is not None:
            releases.try_out(skill.version, arguments.canary)

    return _change(arguments, None if arguments.list else release)


def define_canary(parser: ArgumentParser) -> None:
    add_skill(parser)
    parser.add_argument("percent", metavar="PERCENT", type=_percent, help="of conversations; 0 ends the canary")


def run_canary(arguments: Namespace) -> int:
    return _change(arguments, lambda _, releases, version: releases.try_out(version, arguments.percent))


define_promote = define_rollback = add_skill


def run_promote(arguments: Namespace) -> int:
    return _change(arguments, lambda _, releases, version: releases.promote(version))


def run_rollback(arguments: Namespace) -> int:
    return _change(arguments, lambda _, releases, version: releases.roll_back(version))


def _percent(given: str) -> float:
    with suppress(ValueError):
        number = float(given.removesuffix("%"))
        if 0 <= number <= 100 and (given.endswith("%") or not 0 < number <= 1):  # 0.5 could be a half
            return number
    raise ArgumentTypeError(f"{given!r} is not a share from 0% to 100%; write it as in 10%")


def _serves(row: dict[str, Any]) -> str:
    return "rolled back" if row["rolled_back"] else f"{row['percent']:g}%"


def _change(arguments: Namespace, how: Callable[[Host, Releases, str | None], object] | None) -> int:
    """Then shows which versions serve."""
    with opened_host(arguments) as host:
        source, version = host.catalog.split(arguments.skill)
        releases = Releases(source, host.home)
        if how and host.config.restricted:
            raise restricted("changing which version serves")
        if how:
            how(host, releases, version)
    canary = {releases.canary["version"]: releases.canary["percent"]} if releases.canary else {}
    shares = {version: 100 - sum(canary.values()) for version in releases.live[-1:]} | canary
    rows: list[dict[str, Any]] = [
        {"version": version, "percent": shares.get(version, 0), **{key: each[key] for key in ("digest", "by", "at")}}
        | {"rolled_back": version in releases.rolled_back}
        for version, each in releases.versions.items()
    ]
    if arguments.json:
        print_json({"source": source, "live": next(iter(shares), None), "canary": releases.canary, "versions": rows})
    else:
        cells = ((row["version"], _serves(row), row["at"], row["by"], row["digest"][:12]) for row in rows)
        headings = ("Version", "Serves", "Released", "By", "Digest")
        say(table(headings, (map(text, row) for row in cells)) if rows else text("It has no release."))
        if rows:
            say(text("Edits to its folder reach calls only through a new release, or as SKILL@dev.", "dim"))
    return 0
