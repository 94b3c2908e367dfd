"""What the host's package manager says that its packages brought: dpkg, rpm, pacman or apk."""

import base64
import glob
import gzip
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from runner.base.programs import output_of

_RPM = ("/usr/lib/sysimage/rpm", "/var/lib/rpm")
DATABASES = (
    *("/var/lib/dpkg/status", "/var/lib/pacman/local", "/lib/apk/db/installed"),
    *(f"{folder}/{name}" for folder in _RPM for name in ("rpmdb.sqlite", "Packages.db", "Packages")),
)
"""One of these changes when a package is installed or removed."""


class Shipped(NamedTuple):
    algorithm: str
    digests: set[bytes]
    """Of the contents of files, in hexadecimal."""
    paths: set[str]
    """At least those in /etc, and all of each package that has something in /var."""


def shipped_on(root: str) -> Iterator[Shipped]:
    """One for each package manager that is in use. `root` is "" for this host."""
    return (found for read in (_dpkg, _rpm, _pacman, _apk) if (found := read(root)).digests)


def _contents(root: str, pattern: str) -> Iterator[bytes]:
    for path in glob.glob(glob.escape(root) + pattern):
        with suppress(OSError, EOFError), gzip.open(path) if path.endswith("mtree") else open(path, "rb") as file:
            yield file.read()


def _dpkg(root: str) -> Shipped:
    """ucf's own sums do not count, since it also installs files that were made from an administrator's answers."""
    found = Shipped("md5", set(), set())
    for status in _contents(root, "/var/lib/dpkg/status"):
        found.digests.update(re.findall(rb"\n /.* ([0-9a-f]{32})\b", status))
    for sums in _contents(root, "/var/lib/dpkg/info/*.md5sums"):
        found.digests.update(line[:32] for line in sums.splitlines())
    for names in _contents(root, "/var/lib/dpkg/info/*.list"):
        if b"\n/etc/" in names or b"\n/var/" in names:
            wanted = names.splitlines() if b"\n/var/" in names else re.findall(rb"\n(/etc/.*)", names)
            found.paths.update(map(os.fsdecode, wanted))
    return found


def _rpm(root: str) -> Shipped:
    found = Shipped("sha256", set(), set())
    if any(os.path.exists(root + path) for path in DATABASES if path.startswith(_RPM)):
        database = next(root + folder for folder in _RPM if os.path.isdir(root + folder))
        query = ["rpm", "--dbpath", database, "-qa", "--qf", "[%{FILEDIGESTS} %{FILENAMES}\n]"]
        with suppress(OSError):
            for line in output_of(query, 120, env={"PATH": "/usr/bin:/bin"}).splitlines():
                digest, _, path = line.partition(b" ")
                found.digests.add(digest)
                found.paths.add(os.fsdecode(path))
    return found


def _pacman(root: str) -> Shipped:
    found = Shipped("sha256", set(), set())
    for tree in _contents(root, "/var/lib/pacman/local/*/mtree"):
        found.digests.update(re.findall(rb" sha256digest=([0-9a-f]{64})", tree))
        found.paths.update(map(os.fsdecode, re.findall(rb"\n\.(/\S+)", tree)))
    return found


def _apk(root: str) -> Shipped:
    found, folder = Shipped("sha1", set(), set()), ""
    for installed in _contents(root, "/lib/apk/db/installed"):
        for key, value in re.findall(r"(?m)^([FRZ]):(.*)", os.fsdecode(installed)):
            if key == "F":
                found.paths.add(folder := f"/{value}")
            elif key == "R":
                found.paths.add(f"{folder}/{value}")
            elif value.startswith("Q1"):
                found.digests.add(base64.b64decode(value[2:]).hex().encode())
    return found
