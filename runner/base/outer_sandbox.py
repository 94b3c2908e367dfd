"""Whether the runner is itself in somebody's sandbox, such as the one that an agent puts around its shell."""

import os
from pathlib import Path

LEAVE_IT = (
    "The runner is inside another sandbox, such as an agent's, and has to run outside it. Give the agent `runner mcp` "
    "as an MCP server, or exempt `runner` from that sandbox."
)
_VARIABLES = ("SANDBOX_RUNTIME", "CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED")
_CONTAINER_MARKS = (".dockerenv", "run/.containerenv", "var/run/secrets/kubernetes.io")


def is_in_container(root: Path = Path("/")) -> bool:
    return any(os.path.exists(root / mark) for mark in _CONTAINER_MARKS)


def is_in_sandbox(root: Path = Path("/")) -> bool:
    """Bubblewrap, Landlock and seccomp all take away new privileges. So may a container, but from all its processes."""
    own, first = _status(root / "proc/self"), _status(root / "proc/1")
    if any(map(os.environ.get, _VARIABLES)) or first.get("Name") == "bwrap":
        return True
    is_like_the_first = all(own.get(key) == first.get(key) for key in ("NoNewPrivs", "Seccomp_filters"))
    return own.get("NoNewPrivs") == "1" and not (is_in_container(root) and is_like_the_first)


def _status(process: Path) -> dict[str, str]:
    try:
        lines = (process / "status").read_text("latin-1").splitlines()
    except OSError:
        return {}
    return {key: value.strip() for key, _, value in (line.partition(":") for line in lines)}
