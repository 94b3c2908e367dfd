"""The only place that starts uv, and what its complaints mean."""

import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from uv import find_uv_bin

from runner.base.failure import Failure
from runner.base.progress_monitor import Monitor
from runner.base.words import listed
from runner.packages.failures import bad_line, host_problem, outage
from runner.packages.model import Target
from runner.packages.process import run
from runner.packages.requirements import Line, as_text
from runner.packages.settings import Settings

_HOST = re.compile(
    r"\b40[137] (Unauthorized|Forbidden|Proxy)|invalid peer certificate|Missing credentials|invalid value '"
    r"|No space left|Disk quota|Permission denied|Read-only file system|`--find-links`"
)
_OUTAGE = re.compile(
    r"error sending request|HTTP status server error|\b(408 Request|429 Too)|network was disabled|timed out"
    r"|Network connectivity is disabled|network timeout|response body|body from connection|Connection reset"
)


class Complaint(Exception):
    """uv's words about the requirements themselves."""

    def without_wheels(self) -> set[str]:
        return set(re.findall(r"Wheels are required for `([\w.-]+)`", str(self)))

    def failure(self, lines: Sequence[Line]) -> Failure:
        said = str(self).partition("hint:")[0].strip()  # the hints are about uv's own flags
        words = {word.rstrip(".") for word in re.findall(r"[\w.-]+", said)}
        blamed = [line for line in lines if line.name in words] or lines
        return bad_line(listed(list(dict.fromkeys(line.where for line in blamed)), 4), said)


class Uv(NamedTuple):
    settings: Settings
    cache: Path
    scratch: Path
    monitor: Monitor
    preferred: Sequence[str] = ()
    """Pins that are kept wherever they will do."""
    switches: Sequence[str] = ()
    """More flags for choosing versions."""

    @property
    def wheels(self) -> Path:
        """Wheels that only this build may see."""
        return self.scratch / "wheels"

    def compile(self, lines: Sequence[Line], *flags: str) -> str:
        bare = [line._replace(hashes=()) for line in lines]
        wanted = self._file("wanted.txt", [line for line in bare if not line.constraint])
        limits = self._file("limits.txt", [line for line in bare if line.constraint])
        flags += tuple(switch for switch in self.switches if switch not in flags)
        if self.preferred:  # uv takes them from the file that it is about to replace
            (self.scratch / "preferred.txt").write_text("\n".join(self.preferred), "utf-8")
            flags += ("--output-file", "preferred.txt")
        return self._run("compile", wanted, "--constraints", limits, "--no-header", "--no-annotate", *flags)

    def install(self, pins: Sequence[Line], folder: Path, *flags: str) -> None:
        # Copies, because through a hard link one skill's install could write to the file that all others get.
        pinned = self._file("pins.txt", pins)
        self._run("install", "-r", pinned, "--target", folder, "--no-deps", "--link-mode=copy", *flags)

    def _file(self, name: str, lines: Sequence[Line]) -> str:
        (self.scratch / name).write_text(as_text(lines), "utf-8")
        return name

    def _run(self, *arguments: str | Path) -> str:
        self.wheels.mkdir(exist_ok=True)
        always = ["--no-build", "--no-config", "--no-sources", "--no-python-downloads", "--color=never"]
        places: list[str | Path] = ["--python", sys.executable, "--cache-dir", self.cache]
        no_index = ["--no-index"] if self.settings.no_index else []
        links = ",".join([*self.settings.find_links, self.wheels.as_uri()])
        environment = self.settings.environment | {"UV_FIND_LINKS": links, "UV_NO_WRAP": "1"}
        command = [find_uv_bin(), "pip", *arguments, *always, *places, *no_index]
        done = run(command, self.scratch, environment, self.monitor)
        if done.returncode == 0:
            return done.stdout
        said = re.sub(r"(?m)^(Using|Resolved|Prepared|Downloading| Downloaded|warning:) .*", "", done.stderr)
        said = " ".join(
            re.sub(r"(?m)^\s*(error:|cause:|Caused by:|[×╰├│─▶]+)", "", re.sub(r"(?<=[^.:\s])\n", ".\n", said)).split()
        )
        if done.returncode < 0 or _HOST.search(said):
            raise host_problem(said or "uv was killed.")
        raise outage(said) if _OUTAGE.search(said) else Complaint(said)


def flags_for(target: Target) -> list[str]:
    platform = ["--python-platform", target.platform] if target.platform else []
    return ["--python-version", target.python_version, *platform]
