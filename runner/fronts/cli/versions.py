"""What release, canary, promote and rollback share."""

from argparse import ArgumentTypeError, Namespace
from collections.abc import Callable
from contextlib import closing, suppress

from runner.call.host import Host
from runner.catalog.releases import Releases
from runner.config.load import restricted
from runner.fronts.cli.output import print_json, say, table, text
from runner.fronts.cli.selection import host_for


def percent(given: str) -> float:
    with suppress(ValueError):
        number = float(given.removesuffix("%"))
        if 0 <= number <= 100 and (given.endswith("%") or not 0 < number <= 1):  # 0.5 could be a half
            return number
    raise ArgumentTypeError(f"{given!r} is not a share from 0% to 100%; write it as in 10%")


def change(arguments: Namespace, how: Callable[[Host, Releases, str | None], object] | None) -> int:
    """Then shows which versions serve."""
    with closing(host_for(arguments)) as host:
        source, version = host.catalog.split(arguments.skill)
        releases = Releases(source, host.home)
        if how and host.config.restricted:
            raise restricted("changing which version serves")
        if how:
            how(host, releases, version)
    canary = {releases.canary["version"]: releases.canary["percent"]} if releases.canary else {}
    shares = {version: 100 - sum(canary.values()) for version in releases.live[-1:]} | canary
    rows = [
        {"version": version, "percent": shares.get(version, 0), **{key: each[key] for key in ("digest", "by", "at")}}
        for version, each in releases.versions.items()
    ]
    if arguments.json:
        print_json({"source": source, "live": next(iter(shares), None), "canary": releases.canary, "versions": rows})
    else:
        cells = ((row["version"], f"{row['percent']:g}%", row["at"], row["by"], row["digest"][:12]) for row in rows)
        headings = ("Version", "Serves", "Released", "By", "Digest")
        say(table(headings, (map(text, row) for row in cells)) if rows else text("It has no release."))
        if rows:
            say(text("Edits to its folder reach calls only through a new release, or as SKILL@dev.", "dim"))
    return 0
