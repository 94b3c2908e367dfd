"""What is to be installed, and for where, as plain data."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from runner.base.store import stored_as

NPM = "npm:"
"""Marks a value of `--with` as a package for Node."""
_GLIBC_MINORS = (17, 28, *range(31, 41))
"""Those for which uv has a platform."""
BROWSER_FETCHER = Path(__file__).parent / "browser_fetcher"


@stored_as("ForUv", "listed faults")
class ForUv(NamedTuple):
    """What a skill's calls of uv would install. The fields are as in `Needs`."""

    listed: tuple[tuple[str, str], ...] = ()
    faults: tuple[tuple[str, str], ...] = ()


@stored_as("Needs", "files packages lock extra allow_urls main_files listed faults npm_files npm_tools")
class Needs(NamedTuple):
    files: tuple[tuple[str, bytes], ...] = ()
    """Requirement files by their path in the skill. The first `main_files` count; the rest only if included."""
    packages: tuple[str, ...] = ()
    """From `needs.packages` in skill.yaml."""
    lock: bytes | None = None
    extra: tuple[str, ...] = ()
    """From the operator's `--with`."""
    allow_urls: bool = False
    main_files: int = 1
    listed: tuple[tuple[str, str], ...] = ()
    """From pyproject.toml and scripts' own headers: where each stands, and the requirement."""
    faults: tuple[tuple[str, str], ...] = ()
    """Where such a list cannot be used, and why. That fails the build, but not the loading of the skill."""
    npm_files: tuple[tuple[str, bytes], ...] = ()
    """Each package.json and package-lock.json by its path, the outermost first."""
    npm_tools: tuple[str, ...] = ()
    """The packages that run the skill's scripts."""
    uv: ForUv | None = None
    """Set if it calls uv. These come on top of a lock, and never make one stale."""
    browsers: tuple[str, ...] = ()
    """What its Playwright is to download."""

    @property
    def drive_a_browser(self) -> bool:
        """By a quick look, which a comment satisfies too."""
        listed = (text for _, text in (*self.listed, *(self.uv.listed if self.uv else ())))
        named = " ".join([*self.packages, *self.extra, *listed]).lower().encode(errors="replace")
        contents = (named, self.lock or b"", *(content for _, content in (*self.files, *self.npm_files)))
        return any(b"playwright" in content or b"puppeteer" in content for content in contents)

    @property
    def npm_extra(self) -> tuple[str, ...]:
        return tuple(text.removeprefix(NPM) for text in self.extra if text.startswith(NPM))

    @property
    def has_npm(self) -> bool:
        return bool(self.npm_files or self.npm_tools or self.npm_extra)


class Target(NamedTuple):
    python_version: str
    """Such as `3.12` or `3.12.4`."""
    platform: str | None = None
    """A value of uv's `--python-platform`. None is this host."""
    system: str = ""
    """Names the image whose libraries a source package is built against."""

    @property
    def is_this_python(self) -> bool:
        """Whether the runner's own interpreter writes the same bytecode."""
        return self.python_version.split(".")[:2] == [str(part) for part in sys.version_info[:2]]


def wheel_platform(processor: str, glibc: str) -> str:
    """As uv spells it. A base without glibc has musl."""
    if not glibc:
        return f"{processor}-unknown-linux-musl"
    minor = int(glibc.split(".")[1])
    return f"{processor}-manylinux_2_{max((known for known in _GLIBC_MINORS if known <= minor), default=17)}"


class OnTop(NamedTuple):
    """How to install where there are packages already. They are given as `name==version`."""

    present: tuple[str, ...] = ()
    """Left out, if they are chosen."""
    preferred: tuple[str, ...] = ()
    switches: tuple[str, ...] = ()


RunInSandbox = Callable[[Path, Path, Path | None, dict[str, Any]], Any]
"""Given a skill's folder, a workspace, a folder of packages and parameters, returns the data or raises Failure."""


class Workshop(NamedTuple):
    """What an engine's packages are made for, and where they are built."""

    target: Target
    run_in_sandbox: RunInSandbox
