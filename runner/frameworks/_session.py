"""What each framework's shape is built on: one session of one skill."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple, Self
from uuid import uuid4

from runner.api import PathLike, Runner, _several
from runner.base.result import Result
from runner.call.request import Caller
from runner.fronts.notices import line_of, notices_of
from runner.fronts.streams import REFUSED


class InSession:
    def __init__(
        self,
        runner: Runner,
        skill: PathLike,
        *,
        session: str | None = None,
        cwd: PathLike | None = None,
        policy: PathLike | None = None,
        read: Iterable[PathLike] = (),
        write: Iterable[PathLike] = (),
        packages: Iterable[str] = (),
        caller: Caller | Mapping[str, Any] | None = None,
    ) -> None:
        """The options are those of `Runner.shell`. Without `session`, it has one that nothing else shares."""
        self.session = session or uuid4().hex
        options: dict[str, Any] = {"session": self.session, "cwd": cwd, "policy": policy, "caller": caller}
        options |= {"read": _several(read), "write": _several(write), "packages": _several(packages)}
        self._shell: Callable[..., Result] = partial(runner.shell, skill, **options)
        self._ashell: Callable[..., Awaitable[Result]] = partial(runner.ashell, skill, **options)


class Ending(NamedTuple):
    """A result as `runner shell` would show it."""

    stdout: str
    stderr: str
    lines: str
    """The runner's own."""
    exit_code: int
    stopped_by: str | None = None
    """The code of the error, unless it ended by itself."""

    @classmethod
    def of(cls, result: Result) -> Self:
        lines = "".join(f"{line_of(notice)}\n" for notice in notices_of(result))
        how = (result.data["exit_code"], None) if result.status == "success" else (REFUSED, result.data["code"])
        return cls(result.data.get("stdout", ""), result.data.get("stderr", ""), lines, *how)

    @property
    def stderr_and_lines(self) -> str:
        is_within_a_line = self.lines and self.stderr and not self.stderr.endswith("\n")
        return self.stderr + ("\n" if is_within_a_line else "") + self.lines


def missing(package: str, extra: str) -> ImportError:
    return ImportError(f"{package} is not installed, or is too old. Run: pip install 'sandboxed-skill-runner[{extra}]'")
