"""What a native sandbox's root holds, as plain values for the launcher."""

import functools
import os
import sys
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from runner.base.paths import outermost, within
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
_SYSTEM_FOLDERS = tuple(f"{path}/" for path in SYSTEM)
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


def root_entries(blueprint: Blueprint, owner: tuple[int, int], etc: Etc) -> Sequence[Entry]:
    """Parents come first."""
    work_out = _root_entries if blueprint.loan.programs else _remembered_root_entries  # those can change on the host
    return work_out(blueprint, owner, etc.folder, etc.empty_folders)


def _root_entries(blueprint: Blueprint, owner: tuple[int, int], etc: str, empty: tuple[str, ...]) -> Sequence[Entry]:
    entries = [
        *host_entries(blueprint),
        *([Entry("folder", layout.FONTS, blueprint.loan.fonts)] if blueprint.loan.fonts else []),
        Entry("text", f"{layout.PREFIX}/etc/passwd", f"skill:x:{owner[0]}:{owner[1]}::{layout.HOME}:/bin/sh\n"),
        Entry("text", f"{layout.PREFIX}/etc/group", f"skill:x:{owner[1]}:\n"),
        Entry("folder", layout.PLUGIN if blueprint.inner else layout.SKILL, blueprint.snapshot),
        *([Entry("link", layout.SKILL, layout.link_to(blueprint.inner))] if blueprint.inner else []),
        Entry("folder" if blueprint.runtime else "empty", layout.PACKAGES, blueprint.runtime),
        *(Entry("writable", path) for path in dict.fromkeys((*layout.PRIVATE, *blueprint.roots))),
    ]
    taken = [entry.path for entry in entries]
    in_var = (path for path in empty if not any(within(path, other) for other in taken))
    entries += [*_around(taken, "/etc", etc), *(Entry("empty", path) for path in in_var)]
    if not any(within(entry.path, "/var/tmp") or within("/var/tmp", entry.path) for entry in entries):
        entries.append(Entry("link", "/var/tmp", "/tmp"))
    return tuple(sorted(entries, key=lambda entry: (entry.path.count("/"), entry.kind != "writable")))


_remembered_root_entries = functools.lru_cache(64)(_root_entries)


def host_entries(blueprint: Blueprint) -> Sequence[Entry]:
    """The system, and the programs that are lent."""
    if not (loan := blueprint.loan).programs:
        return fixed_entries()
    writable = (*layout.PRIVATE, *blueprint.roots)
    parts = outermost(part for program in loan.programs for part in program.shown if part not in writable)

    def stays(entry: Entry) -> bool:
        """The runner's Python may be the very one that a lent script needs, with its packages."""
        if not any(within(entry.path, part) for part in parts):
            return not (entry.kind == "empty" and any(within(part, entry.path) for part in parts))
        return entry.kind == "empty" and not loan.has_python_script

    def shows(path: str) -> bool:
        covers = (*writable, *(entry.path for entry in kept if entry.kind == "empty"))
        nearest = max((top for top in (*covers, *parts) if within(path, top)), key=len, default=None)
        return nearest in parts and os.path.lexists(path)

    kept = list(filter(stays, fixed_entries()))
    return [
        *kept,
        *(_as_on_host(part) for part in parts if os.path.lexists(part)),
        *(Entry("link", path, text) for path, text in loan.links if all(path != entry.path for entry in kept)),
        *(_cover_for(path) for path in loan.hidden if shows(path)),
    ]


def _cover_for(path: str) -> Entry:
    return Entry("empty", path) if os.path.isdir(path) else Entry("device", path, os.devnull)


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


def is_in_every_root(path: str) -> bool:
    return path == PYTHON or f"{path}/".startswith(_SYSTEM_FOLDERS)


def has_package(name: str) -> bool:
    """By dpkg's list of its files, which for a library has the architecture in its name."""
    import glob

    return any(glob.glob(f"/var/lib/dpkg/info/{name}{ending}") for ending in (".md5sums", ":*.md5sums"))
