"""Has a sandbox turn a source package into a wheel."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from packaging.utils import parse_wheel_filename
from packaging.version import Version

from runner.base.failure import Failure
from runner.base.nofollow import open_regular
from runner.base.temporary import temporary_folder
from runner.packages.failures import bad_line
from runner.packages.model import RunInSandbox
from runner.packages.requirements import Line, parse_line

BUILDER = Path(__file__).resolve().parent / "builder"
MAX_BUILD_REQUIREMENTS = 200


class Builder(NamedTuple):
    run_in_sandbox: RunInSandbox
    install_wheels: Callable[[list[Line]], Path | None]

    def build(self, line: Line, source: Path, subdirectory: str, wheels: Path) -> Path:
        """Moves `source` away, and adds one wheel to `wheels`."""
        # Not in the runner's own folders, which no sandbox is ever granted.
        with temporary_folder(prefix="runner-build-") as name:
            workspace = Path(name).resolve()
            shutil.move(source, workspace / "source")
            (workspace / "source").chmod(0o644)
            (workspace / "wheel").mkdir()

            def step(name: str, tools: list[Line]) -> Any:
                packages = self.install_wheels(tools)
                try:
                    return self.run_in_sandbox(
                        BUILDER, workspace, packages, {"step": name, "subdirectory": subdirectory}
                    )
                except Failure as failure:
                    if failure.retryable or failure.fix_by == "operator":
                        raise
                    raise bad_line(
                        line.where,
                        f"{line.name} has no wheel, and building it from source failed. {failure.error}",
                        "Ask the skill's owner for a version that has a wheel. A source package is built with no "
                        "network, and with only the compilers and headers that the sandbox shows.",
                    ) from None

            tools = _requirements(line, step("declared", []))
            tools += _requirements(line, step("asked", tools))
            step("build", tools)
            return _collect(line, workspace / "wheel", wheels)


def _requirements(line: Line, answer: object) -> list[Line]:
    where = f"{line.where}, among the build requirements of {line.name}"
    if not (
        isinstance(answer, list)
        and len(answer) <= MAX_BUILD_REQUIREMENTS
        and all(isinstance(item, str) for item in answer)
    ):
        raise bad_line(where, f"they should be a list of at most {MAX_BUILD_REQUIREMENTS} requirements.")
    return [parse_line(where, text, allow_urls=False) for text in answer]


def _collect(line: Line, made: Path, wheels: Path) -> Path:
    """A build must not pass its wheel off as another package's."""
    try:
        [wheel] = made.glob("*.whl")
        name, version, _, _ = parse_wheel_filename(wheel.name)
        expected = name == line.name and (
            line.pinned is None or Version(version.public) == Version(Version(line.pinned).public)
        )
        content = open_regular(str(wheel)) if expected else None
    except (ValueError, OSError):
        content = None
    if content is None:
        raise bad_line(
            line.where, f"building {line.name}{line.versions} did not give one wheel of that name and version."
        )
    with content, (wheels / wheel.name).open("wb") as copy:
        shutil.copyfileobj(content, copy)
    return wheels / wheel.name
