"""Chooses versions with uv, which may not build, and has a sandbox build whatever lacks a wheel.

uv cannot choose a version that has only source. So each such version gets an empty stand-in wheel, and the one that
uv then chooses is built. Its real wheel may need more packages, so this repeats until uv chooses no stand-in.
"""

import tempfile
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urlsplit

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from runner.packages.failures import bad_line
from runner.packages.model import Target
from runner.packages.requirements import Line, applies, read_files
from runner.packages.source import Builder
from runner.packages.uv import Complaint, Uv, flags_for

if TYPE_CHECKING:
    from unearth import Link

MAX_BUILDS = 30

Identity = tuple[str, Version] | str
"""A name and a version, or a URL."""


class Built(NamedTuple):
    wheel: Path
    url: str | None
    """As the requirement gave it."""
    source_hash: str | None


class Resolver:
    def __init__(self, uv: Uv, target: Target, builder: Builder | None) -> None:
        """With no `builder`, only wheels count."""
        self._uv = uv
        self._target = target
        self._builder = builder
        self._stand_ins: dict[Identity, tuple[Path, Link]] = {}
        self._searched: set[str] = set()
        self._built: dict[Identity, Built] = {}

    def resolve(self, lines: Sequence[Line], universal_from: str | None = None) -> list[Line]:
        """One pin for each package. With `universal_from`, for all platforms and each Python from that one on."""
        flags = flags_for(self._target)
        if universal_from:
            flags = ["--universal", "--generate-hashes", "--python-version", universal_from]
        lines = [
            self._as_wheel(line) if universal_from or applies(line, self._target.python_version) else line
            for line in lines
        ]
        while True:
            try:
                output = self._compile(lines, flags)
            except Complaint as complaint:
                raise complaint.failure(lines) from None
            urls = any(line.url for line in lines)
            pins = [_traced(pin, lines) for pin in read_files((("uv's answer", output.encode()),), urls)]
            if not (chosen := [pin for pin in pins if _identity(pin) in self._stand_ins]):
                return [pin._replace(hashes=_given_hashes(pin, lines) or pin.hashes) for pin in pins]
            # A real wheel may rule out the other choices, so those come before any build.
            if not [pin for pin in chosen if self._drop_if_needless(pin, flags)]:
                self._replace_stand_in(chosen[0]._replace(hashes=_given_hashes(chosen[0], lines)), flags)

    def built(self, pin: Line) -> Built | None:
        return self._built.get(_identity(pin))

    def _compile(self, lines: Sequence[Line], flags: Sequence[str]) -> str:
        while True:
            try:
                return self._uv.compile(lines, *flags)
            except Complaint as complaint:
                if not (self._builder and (names := complaint.without_wheels() - self._searched)):
                    raise
            for name in sorted(names):
                self._add_stand_ins(name, lines)

    def _add_stand_ins(self, name: str, lines: Sequence[Line]) -> None:
        from runner.packages.fetch import source_releases

        self._searched.add(name)
        for release in source_releases(name, self._uv.settings):
            version = Version(release.version or "0")
            pin = Line("", name, versions=f"=={version}")
            pinned = any(line.name == name and line.pinned and _allows(line, pin) for line in lines)
            if (name, version) not in self._stand_ins and (pinned or not release.link.is_yanked):
                wheel = _stand_in(self._uv.wheels, name, version, release.link.requires_python)
                self._stand_ins[name, version] = wheel, release.link

    def _drop_if_needless(self, pin: Line, flags: Sequence[str]) -> bool:
        """This version may have a wheel where others have none."""
        stand_in, _ = self._stand_ins[_identity(pin)]
        aside = stand_in.rename(self._uv.scratch / stand_in.name)
        try:
            self._uv.compile([pin], "--no-deps", *flags)
        except Complaint:
            aside.rename(stand_in)
            return False
        del self._stand_ins[_identity(pin)]
        return True

    def _replace_stand_in(self, pin: Line, flags: Sequence[str]) -> None:
        stand_in, link = self._stand_ins.pop(_identity(pin))
        stand_in.unlink()
        self._built[_identity(pin)] = self._build(pin, link)
        with suppress(Complaint):  # stand-ins for what it needs, or uv would go back to an older version
            self._compile([pin], flags)

    def _as_wheel(self, line: Line) -> Line:
        if not line.url or urlsplit(line.url).path.endswith(".whl"):
            return line
        from unearth import Link

        built = self._build(line, Link(line.url))
        self._built[built.wheel.as_uri()] = built
        return line._replace(url=built.wheel.as_uri(), hashes=())

    def _build(self, line: Line, link: "Link") -> Built:
        from runner.packages.fetch import download

        if self._builder is None or len(self._built) >= MAX_BUILDS:
            raise bad_line(line.where, f"at most {MAX_BUILDS} packages are built from source for one skill.")
        self._uv.monitor.progress(f"Building {line.name}{line.versions} from source, in a sandbox")
        folder = Path(tempfile.mkdtemp(dir=self._uv.scratch))
        digest = download(line.where, link, line.hashes, folder, self._uv.settings, self._uv.monitor)
        self._uv.wheels.mkdir(exist_ok=True)
        wheel = self._builder.build(line, folder / "source", link.subdirectory or "", self._uv.wheels)
        return Built(wheel, line.url, digest)


def _identity(pin: Line) -> Identity:
    return pin.url or (pin.name, Version(pin.pinned or "0"))


def _traced(pin: Line, lines: Sequence[Line]) -> Line:
    """`pin`, with the place of the line that asked for it."""
    asking = (line.where for line in lines if line.name == pin.name and _allows(line, pin))
    files = dict.fromkeys(line.where.partition(", line")[0] for line in lines)
    return pin._replace(where=next(asking, f"{pin.name}, which is needed through {' or '.join(files)}"))


def _given_hashes(pin: Line, lines: Sequence[Line]) -> tuple[str, ...]:
    asking = [line for line in lines if line.name == pin.name and _allows(line, pin)]
    return tuple(sorted({digest for line in asking for digest in line.hashes}))


def _allows(line: Line, pin: Line) -> bool:
    return bool(line.url or pin.url) or SpecifierSet(line.versions).contains(pin.pinned or "0", prereleases=True)


def _stand_in(folder: Path, name: str, version: Version, requires_python: str | None) -> Path:
    stem = f"{name.replace('-', '_')}-{version}"
    python = f"Requires-Python: {' '.join(requires_python.split())}\n" if requires_python else ""
    members = {
        "METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{python}",
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "RECORD": "".join(f"{stem}.dist-info/{member},,\n" for member in ("METADATA", "WHEEL", "RECORD")),
    }
    # The build tag keeps uv's cache from mistaking it for the wheel that takes its place.
    with zipfile.ZipFile(path := folder / f"{stem}-0standin-py3-none-any.whl", "w") as wheel:
        for member, text in members.items():
            wheel.writestr(f"{stem}.dist-info/{member}", text)
    return path
