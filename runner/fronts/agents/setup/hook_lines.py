"""The command that an agent's settings give for the hook."""

import os
import shlex
from pathlib import Path

from runner.base.failure import Failure
from runner.fronts.agents.hook import BLOCK
from runner.fronts.agents.tickets import FLAG, own_command, quoted

_WARN = 1
_CANNOT_RUN = "The hook of Skill Runner cannot run."


def this_runner() -> str:
    """Spelt as the hook will spell it in a routed command."""
    if not os.access(runner := own_command(), os.X_OK):
        error = f"An agent needs the `runner` command, and {runner} is no program."
        raise Failure("not_found", error, "Install the runner, and call setup through that command.", fix_by="operator")
    return runner


def hook_line(runner: str, agent: str, settings: Path, blocks: bool) -> str:
    """What follows `||` speaks for a runner that is gone. It suits any login shell, which is what Codex uses."""
    message = (
        f"{_CANNOT_RUN} The person can install it again and run: runner setup. "
        f"Or they can delete the hooks that have this message from {settings}"
    )
    otherwise = f"/bin/sh -c 'echo \"$0\" >&2; exit {BLOCK if blocks else _WARN}' {quoted(message)}"
    return f"{quoted(runner)} hook {agent} || {otherwise}"


def runner_in(hook: object, agent: str) -> str:
    """Which runner an entry of the settings calls, or nothing if it is somebody else's."""
    line = hook.get("command") if isinstance(hook, dict) else None
    try:
        words = shlex.split(line) if isinstance(line, str) else []
    except ValueError:
        return ""
    is_ours = words[1:3] == ["hook", agent] and (Path(words[0]).name == "runner" or _CANNOT_RUN in words[-1])
    return words[0] if is_ours else ""


def routed_prefix(runner: str) -> str:
    return f"{quoted(runner)} shell {FLAG} "
