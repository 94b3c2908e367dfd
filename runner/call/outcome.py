"""What came of carrying out a plan. Its texts are the skill's, and secrets in them are not masked yet."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from runner.base.failure import Failure
from runner.engine.protocol import Usage


class Outcome(NamedTuple):
    start: str | None = None
    """`cold`, `warm`, `reused` or `session`. None if it never got a sandbox."""
    usage: Usage = Usage()
    run_use: tuple[float, float] | None = None
    """Seconds and CPU seconds, without the imports."""
    denied: Sequence[dict[str, str]] = ()
    connections: Sequence[dict[str, Any]] = ()
    logs: dict[str, str] | None = None
    traceback: str | None = None
    had_overlay: bool = False
    last_folder: str = ""
    """Where a command ended, as its sandbox says."""
    may_have_applied: bool = False
    """Another command of its session ended while it ran, and took the changes so far to the host."""

    error: Exception | None = None
    data: Any = None
    summary: str | None = None
    files: Sequence[dict[str, Any]] = ()
    notes: Sequence[str] = ()
    """On the files and on what was left running, for the summary."""
    unkept: str = ""
    """Why its changes cannot be undone."""
    notices: Sequence[Failure] = ()
    """What was refused to a command that went on."""
    meta: Mapping[str, Any] = {}
