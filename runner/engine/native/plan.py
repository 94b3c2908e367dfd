"""What a native sandbox's root holds, as plain values for the launcher."""

import functools
import os
import sys
from collections.abc import Iterator
from typing import Literal, NamedTuple

from runner.base.paths import within
from runner.engine.native.etc import Etc
from runner.engine.native.process import PYTHON
from runner.engine.protocol import Blueprint
from runner.guest import layout

SYSTEM = (
    *("/bin", "/sbin", "/lib", "/lib32", "/lib64"),
    *(f"/usr/{name}" for name in ("bin", "sbin", "lib", "lib32", "lib64", "libexec", "include", "share")),
    *(f"/usr/local/{name}" for name in ("bin", "sbin", "lib", "lib64", "libexec", "include", "share")),
    "/var/cache/fontconfig",  # this and the next are indexes that packages make from files under /usr
    *(f"/var/lib/{name}" for name in ("texmf", "ghostscript", "xml-core", "sgml-base", "aspell", "mecab")),
)
_OF_THE_INTERPRETER = (
    *("lib", "lib64", "include"),
    *("share/zoneinfo", "share/terminfo", "ssl/cacert.pem", "ssl/cert.pem", "ssl/openssl.cnf"),  # conda's has its own
)
DEVICES = ("null", "zero", "full", "random", "urandom", "tty")
"""`tty` is the opener's own terminal, which in a sandbox can only be one that it made."""


class Entry(NamedTuple):
    kind: Literal["folder", "file", "device", "empty", "writable", "link", "text", "terminals"]
    """All but `writable` are read-only."""
    path: str
    source: str = ""
    """A host path, a link's target, or a text."""


def root_entries(blueprint: Blueprint, owner: tuple[int, int], etc: Etc) -> list[Entry]:
    """Parents come first."""
    entries = [
        *fixed_entries(),
        Entry("text", f"{layout.PREFIX}/etc/passwd", f"skill:x:{owner[0]}:{owner[1]}::{layout.HOME}:/bin/sh\n"),
        Entry("text", f"{layout.PREFIX}/etc/group", f"skill:x:{owner[1]}:\n"),
        Entry("folder", layout.PLUGIN if blueprint.inner else layout.SKILL, blueprint.snapshot),
        *([Entry("link", layout.SKILL, layout.link_to(blueprint.inner))] if blueprint.inner else []),
        Entry("folder" if blueprint.runtime else "empty", layout.PACKAGES, blueprint.runtime),
        *(Entry("writable", path) for path in dict.fromkeys((*layout.PRIVATE, *blueprint.roots))),
    ]
    taken = [entry.path for entry in entries]
    in_var = (path for path in etc.empty_folders if not any(within(path, other) for other in taken))
    entries += [*_around(taken, "/etc", etc.folder), *(Entry("empty", path) for path in in_var)]
    return sorted(entries, key=lambda entry: (entry.path.count("/"), entry.kind != "writable"))


def _around(taken: list[str], path: str, source: str) -> Iterator[Entry]:
    """Shows `source` at `path`: whole, or in pieces if something else needs a place inside."""
    if not (inside := [other for other in taken if within(other, path)]):
        yield _as_on_host(source)._replace(path=path)
    elif path not in inside and os.path.isdir(source) and not os.path.islink(source):
        for name in os.listdir(source):
            yield from _around(inside, f"{path}/{name}", f"{source}/{name}")


@functools.cache
def fixed_entries() -> tuple[Entry, ...]:
    shown = [_as_on_host(path) for path in SYSTEM if os.path.lexists(path)]
    shown += _interpreter([entry.path for entry in shown])
    libraries = [entry.path for entry in shown if entry.kind == "folder" and os.path.basename(entry.path)[:3] == "lib"]
    streams = {"fd": "", "stdin": "/0", "stdout": "/1", "stderr": "/2"}
    return (
        *shown,
        *(Entry("empty", path) for library in libraries for path in _package_folders(library)),
        *(Entry("device", f"/dev/{name}", f"/dev/{name}") for name in DEVICES),
        Entry("terminals", "/dev/pts"),
        Entry("link", "/dev/ptmx", "pts/ptmx"),
        *(Entry("link", f"/dev/{name}", f"/proc/self/fd{number}") for name, number in streams.items()),
        *(Entry("link", f"{layout.PROGRAMS}/{name}", PYTHON) for name in ("python", "python3")),
        Entry("link", f"{layout.PREFIX}/node_modules", f"{layout.PACKAGES}/node_modules"),  # above the skill's files
    )


def _as_on_host(path: str) -> Entry:
    if os.path.islink(path):
        return Entry("link", path, os.readlink(path))
    return Entry("folder" if os.path.isdir(path) else "file", path, path)


def _interpreter(shown: list[str]) -> list[Entry]:
    prefix = os.path.realpath(sys.base_prefix)
    parts = [PYTHON, *(os.path.join(prefix, name) for name in _OF_THE_INTERPRETER)]
    missing = (path for path in parts if not any(within(path, folder) for folder in shown))
    entries = [_as_on_host(path) for path in missing if os.path.lexists(path)]
    # Below /tmp or the workspace a link could be changed, unlike a mount. conda's cert.pem leads to cacert.pem.
    files = {entry.path for entry in entries if entry.kind == "file"}
    return [
        Entry("file", each.path, real) if (real := os.path.realpath(each.path)) in files else each for each in entries
    ]


def _package_folders(library: str) -> list[str]:
    pythons = [os.path.join(library, name) for name in os.listdir(library) if name.startswith("python")]
    found = (os.path.join(python, name) for python in pythons for name in ("site-packages", "dist-packages"))
    return [path for path in found if os.path.isdir(path) and os.path.realpath(path) == path]


def has_program(name: str) -> bool:
    """Whether a sandbox would find it on its PATH."""
    shown = [entry.path for entry in fixed_entries() if entry.kind in ("folder", "file")]
    places = (os.path.realpath(os.path.join(folder, name)) for folder in layout.PATH.split(":"))
    found = (path for path in places if os.access(path, os.X_OK))
    return name in ("python", "python3") or any(within(path, folder) for path in found for folder in shown)


def has_package(name: str) -> bool:
    """By dpkg's list of its files, which for a library has the architecture in its name."""
    import glob

    return any(glob.glob(f"/var/lib/dpkg/info/{name}{ending}") for ending in (".md5sums", ":*.md5sums"))
