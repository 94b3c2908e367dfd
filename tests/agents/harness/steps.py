"""What a test has the model do, in the same words for every agent.

A step may also be a function, which is given the results so far when its turn comes, and returns a step.
"""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Activate:
    """As the agent's model does it: by a tool, or by reading SKILL.md."""

    skill: str


@dataclass(frozen=True)
class Shell:
    """Claude Code has no `workdir`, Codex no `background`, and only Codex has `tty`."""

    command: str
    background: bool = False
    workdir: object = None
    tty: bool = False
    more: dict = field(default_factory=dict)
    """Further arguments, by the agent's own names."""


@dataclass(frozen=True)
class Tool:
    name: str
    arguments: dict
    namespace: str = ""
    """Codex has one for each MCP server."""


@dataclass(frozen=True)
class End:
    """Ends the turn, or that of a subagent. One follows the last step by itself."""

    text: str = "Done."
