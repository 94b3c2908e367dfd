"""Answers what a command asks about the operator's indexes. No answer has their addresses, which can hold tokens."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from runner.base.home import Home
from runner.base.progress_monitor import Monitor
from runner.packages.failures import host_problem
from runner.packages.fetch import releases
from runner.packages.npm import Registry
from runner.packages.npm_project import in_the_registry
from runner.packages.orders import AboutNode, AboutPython
from runner.packages.settings import operator_settings

_OF_A_PACKAGE = ["readme", "versions", "dist-tags", "time"]
_OF_A_VERSION = """
    name version description keywords license author contributors maintainers homepage repository bugs funding
    type main module types exports bin scripts engines os cpu libc gitHead deprecated dependencies devDependencies
    peerDependencies peerDependenciesMeta optionalDependencies
    dist.integrity dist.shasum dist.unpackedSize dist.fileCount
"""


def answer(question: AboutPython | AboutNode, scratch: Path, home: Home, monitor: Monitor) -> Path:
    """Returns a folder in `scratch`, with the one file `answer`."""
    try:
        (folder := scratch / "out").mkdir()
        if isinstance(question, AboutPython):
            found = {name: _versions_of(name, question, monitor) for name in question.after}
            (folder / "answer").write_text(json.dumps(found))
        elif question.kind == "node listing":
            (folder / "answer").write_text(json.dumps(_listing(question, scratch, home, monitor)))
        else:
            spec = in_the_registry(question.name, question.versions)
            Registry(scratch, home, monitor).pack(spec).rename(folder / "answer")
    except (OSError, ValueError) as error:
        raise host_problem(str(error)) from None
    return folder


def _versions_of(name: str, question: AboutPython, monitor: Monitor) -> list[str]:
    """The newest first."""
    monitor.check()
    versions = set()
    for release in releases(name, operator_settings()):
        with suppress(InvalidVersion, InvalidSpecifier):
            version, after = Version(release.version or ""), question.after[name]
            fits = question.python in SpecifierSet(release.link.requires_python or "") and not release.link.is_yanked
            if (
                fits
                and (question.with_prereleases or not version.is_prerelease)
                and (not after or version > Version(after))
            ):
                versions.add(version)
    return [str(version) for version in sorted(versions, reverse=True)]


def _listing(question: AboutNode, scratch: Path, home: Home, monitor: Monitor) -> dict[str, Any] | None:
    """As a registry would send it, if it has the package. Versions that were not asked about have only their number."""
    name = question.name
    latest, asked = in_the_registry(name, ""), in_the_registry(name, question.versions)
    registry = Registry(scratch, home, monitor)

    def view(spec: str, *more: str) -> list[dict[str, Any]]:
        return registry.view(spec, [*more, *_OF_A_VERSION.split()])

    if not (described := view(latest, *_OF_A_PACKAGE)):
        return None
    listing = {key: described[0].pop(key) for key in _OF_A_PACKAGE if key in described[0]}
    numbers = listing.get("versions", [])
    versions: dict[str, Any] = {
        number: {"name": name, "version": number, "dist": {}}
        for number in ([numbers] if isinstance(numbers, str) else numbers)
    }
    for facts in described + (view(asked) if asked != latest else []):
        dist = {key.removeprefix("dist."): facts.pop(key) for key in list(facts) if key.startswith("dist.")}
        versions[str(facts.get("version"))] = facts | {"dist": dist}
    return listing | {"_id": name, "name": name, "versions": versions}
