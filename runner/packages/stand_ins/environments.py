"""The places that hold packages for Python: the session's own, and virtual environments."""

import csv
import fcntl
import os
import re
import shutil
import site
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.metadata import Distribution, PathDistribution
from pathlib import Path
from typing import NamedTuple

from runner.guest import layout
from runner.guest.stand_ins import SITE
from runner.packages.stand_ins.desk import Refusal, order
from runner.packages.stand_ins.playwright import provide_browsers

_INCLUDE = re.compile(r"(?m)^\s*(?:-r|-c|--requirement|--constraint)[=\s]*(.+?)\s*(?:\s#.*)?$")
_ANY_PYTHON = b"#!/usr/bin/env python3\n"
# Sandboxes write no bytecode, and the host has none for another version of Python than its own.
_KEEP_BYTECODE = """import os, sys
from importlib.machinery import SourceFileLoader
def get_code(self, name, usual=SourceFileLoader.get_code, here=os.path.dirname(__file__) + "/"):
    if not (sys.dont_write_bytecode and self.path.startswith(here)):
        return usual(self, name)
    sys.dont_write_bytecode = False
    try:
        return usual(self, name)
    finally:
        sys.dont_write_bytecode = True
SourceFileLoader.get_code = get_code
"""


class Package(NamedTuple):
    name: str
    version: str
    info: Path

    @property
    def facts(self) -> Distribution:
        return PathDistribution(self.info)

    @property
    def files(self) -> list[str]:
        """Where uv's `--target` put each. From Python 3.12 on, `facts.files` leaves out those that have moved."""
        return [name for name, *_ in filter(None, csv.reader((self.facts.read_text("RECORD") or "").splitlines()))]


def is_a_program(file: str) -> bool:
    return bool(re.fullmatch(r"(\.\./)*bin/[^/]+", file))


def canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


class Environment(NamedTuple):
    python: str
    site: Path
    programs: Path
    beneath: tuple[Path, ...] = ()
    """More folders whose packages it sees, and cannot change."""

    def packages(self) -> dict[str, Package]:
        found: dict[str, Package] = {}
        for info in (info for folder in (self.site, *self.beneath) for info in folder.glob("*.*-info")):
            if "Name" in (facts := PathDistribution(info).metadata) and "Version" in facts:
                found.setdefault(canonical(facts["Name"]), Package(facts["Name"], facts["Version"], info))
        return dict(sorted(found.items()))

    def install(
        self, lines: Sequence[str], switches: Iterable[str] = (), optional: Sequence[str] = ()
    ) -> list[Package]:
        """Returns what is new. `lines` are as in a requirements file."""
        with self.incoming() as incoming:
            present = {name: (each.version, each.facts.requires or []) for name, each in self.packages().items()}
            files = _with_included("\n".join(lines))
            order("python", incoming, files=files, optional=optional, present=present, switches=list(switches))
            return self.take(incoming / SITE, incoming / "bin")

    @contextmanager
    def incoming(self) -> Iterator[Path]:
        """One install at a time, and nothing of it is seen until all has come."""
        self.site.mkdir(parents=True, exist_ok=True)
        turn = os.open(self.site, os.O_RDONLY)
        try:
            fcntl.flock(turn, fcntl.LOCK_EX)
            with tempfile.TemporaryDirectory(prefix=".incoming-", dir=self.site) as folder:
                yield Path(folder)
        finally:
            os.close(turn)

    def take(self, packages: Path, programs: Path) -> list[Package]:
        new, old = Environment(self.python, packages, programs).packages(), self._replace(beneath=()).packages()
        for name in new.keys() & old.keys():
            self.remove(old[name])
        if real_pip := new.pop("pip", None):  # some other package requires it
            Environment(self.python, packages, programs).remove(real_pip)
        for script in programs.glob("*"):
            if script.is_file() and (content := script.read_bytes()).startswith(_ANY_PYTHON):
                start = f"#!{self.python}\n" if " " not in self.python else f"#!/usr/bin/env -S '{self.python}'\n"
                script.write_bytes(os.fsencode(start) + content.removeprefix(_ANY_PYTHON))
        if new and not next(packages.glob(f"**/*.{sys.implementation.cache_tag}.pyc"), None):
            (self.site / "_runner_bytecode.py").write_text(_KEEP_BYTECODE)
            (self.site / "_runner_bytecode.pth").write_text("import _runner_bytecode\n")
        _merge(packages, self.site)
        _merge(programs, self.programs)
        provide_browsers(self.site)
        return list(new.values())

    def remove(self, package: Package) -> None:
        folders = set()
        for name in package.files:
            is_program = is_a_program(name)
            path = self.programs / os.path.basename(name) if is_program else Path(os.path.normpath(self.site / name))
            if is_program or path.is_relative_to(self.site):
                path.unlink(missing_ok=True)
                (path.parent / f"__pycache__/{path.stem}.{sys.implementation.cache_tag}.pyc").unlink(missing_ok=True)
                folders |= {path.parent / "__pycache__", *path.parents}
        shutil.rmtree(package.info, ignore_errors=True)
        for folder in sorted(folders, reverse=True):
            with suppress(OSError):
                if self.site in folder.parents:
                    folder.rmdir()


def of_session() -> Environment:
    beneath = (Path(layout.PACKAGES, SITE), *map(Path, site.getsitepackages()))
    return Environment(
        f"{layout.PROGRAMS}/python3", Path(layout.USER_BASE, SITE), Path(layout.USER_BASE, "bin"), beneath
    )


def of_venv(folder: Path) -> Environment:
    folder = Path(os.path.abspath(folder))
    if not (folder / SITE).is_dir():
        raise Refusal(f"{folder} is not for the sandbox's Python, {sys.version.split()[0]}. Make another under /tmp.")
    sees_all = re.search(r"(?mi)^include-system-site-packages *= *true", (folder / "pyvenv.cfg").read_text())
    beneath = (of_session().site, *of_session().beneath) if sees_all else ()
    return Environment(str(folder / "bin/python"), folder / SITE, folder / "bin", beneath)


def of_python(python: str) -> Environment:
    """`python` is an interpreter, a virtual environment or a version."""
    path = Path(shutil.which(python) or python)
    venvs = (folder for folder in (path, path.parent.parent) if (folder / "pyvenv.cfg").is_file())
    if venv := next(venvs, None) if path.exists() else None:
        return of_venv(venv)
    if "/" in python and not path.exists():
        raise Refusal(f"There is no Python at {python}.")
    return of_session()


def is_made_here(venv: Path) -> bool:
    """The person's own is for an interpreter that the sandbox may lack, and must stay as it is."""
    return any(venv.glob("lib/*/site-packages/_runner.pth"))


def _with_included(text: str) -> list[tuple[str, str]]:
    files = [("the command", text)]
    for name, content in files:
        for included in _INCLUDE.findall(content):
            path = os.path.normpath(os.path.join(os.path.dirname(name), included.strip("'\"")))
            if "://" in included:
                raise Refusal(f"A list of requirements cannot come from a URL: {included}")
            if path not in dict(files):
                raw = Path(path).read_bytes()
                is_wide = raw[:2] in (b"\xff\xfe", b"\xfe\xff")
                files.append((path, raw.decode("utf-16" if is_wide else "utf-8-sig", "replace")))
    return files


def _merge(source: Path, target: Path) -> None:
    """Packages can share a folder."""
    for entry in sorted(source.glob("*"), key=lambda entry: entry.suffix == ".dist-info"):
        target.mkdir(parents=True, exist_ok=True)
        if entry.is_dir() and (target / entry.name).is_dir():
            _merge(entry, target / entry.name)
        else:
            shutil.move(entry, target / entry.name)
