"""Whether the packages that a sandbox says it has meet some requirements."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from runner.packages.failures import bad_line
from runner.packages.requirements import Line, applies, sandbox_markers

MOST_CHARACTERS = 1_000_000
_LEAST_CHARACTERS = 50
"""Reading a requirement takes time by its length, and even the shortest takes as long as this."""


class Present(NamedTuple):
    version: Version
    requires: list[str]


def present_in(said: Mapping[str, tuple[str, list[str]]]) -> dict[str, Present]:
    """Only names and versions that are well formed, since uv will read them."""
    present: dict[str, Present] = {}
    for name, (version, requires) in said.items():
        with suppress(ValueError):
            present[canonicalize_name(name.strip(), validate=True)] = Present(Version(version), requires)
    return present


def unmet(lines: Sequence[Line], present: Mapping[str, Present], python: str, with_theirs: bool) -> list[str]:
    """`with_theirs` counts what those packages require in turn. The lines' own come first."""
    counted = [line for line in lines if applies(line, python)]
    pending = [line._replace(marker=None).bare for line in counted if not line.constraint or line.name in present]
    lacking, seen, read = [], set(), 0
    for text in pending:
        wanted = Requirement(text)
        found = present.get(name := canonicalize_name(wanted.name))
        if not found or wanted.url or not wanted.specifier.contains(found.version, prereleases=True):
            lacking.append(text)
        elif with_theirs:
            for extra in {"", *wanted.extras}:
                if (name, extra) not in seen:
                    seen.add((name, extra))
                    read += sum(max(len(each), _LEAST_CHARACTERS) for each in (extra, *found.requires))
                    if read > MOST_CHARACTERS:
                        raise bad_line(
                            name, "the installed packages require too much of each other.", "Use a new venv."
                        )
                    pending += _required(found, sandbox_markers(python) | {"extra": extra})
    return list(dict.fromkeys(lacking))


def _required(package: Present, markers: dict[str, str]) -> list[str]:
    required = []
    for text in package.requires:
        with suppress(ValueError, KeyError, RecursionError):  # pip passes over such metadata too
            if not (wanted := Requirement(text)).marker or wanted.marker.evaluate(markers):
                wanted.marker = None
                required.append(str(wanted))
    return required
