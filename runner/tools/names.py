"""Names that every provider takes."""

import re
from collections.abc import Container

from runner.base.store import key_of

# `__` only ever stands between a skill and its action, so no skill can pose as another's action.
SKILL = re.compile(r"(?=.{1,64}\Z)[A-Za-z0-9-]+(_[A-Za-z0-9-]+)*")
TOOL = re.compile(r"[A-Za-z0-9_-]{1,64}")
SHORT_TOOL = re.compile(r"[A-Za-z0-9_-]{1,40}")
"""An MCP client puts `mcp__SERVER__` before a name, and must stay within 64. This leaves 17 for SERVER."""
PARAMETER = re.compile(r"[A-Za-z0-9_.-]{1,64}")


def fitting(wanted: str, rule: re.Pattern[str], taken: Container[str], stem: str = "") -> str:
    """`wanted`, if it obeys the rule and is free. Else what can be kept of it, and a digest of the whole."""
    stem = stem or _words(wanted)[:32] or "x"
    name, attempt = wanted, 0
    while not rule.fullmatch(name) or name in taken:
        name, attempt = f"{stem}_{key_of(wanted, attempt)[:8]}", attempt + 1
    return name


def shortened(tool: str, skill: str, action: str, taken: Container[str]) -> str:
    """A skill's tools differ in their ends, so the action is what is kept first."""
    if SHORT_TOOL.fullmatch(tool):
        return tool
    end = _words(action)[:20]
    return fitting(tool, SHORT_TOOL, taken, _words(f"{_words(skill)[: 30 - len(end)]}-{end}") or "x")


def _words(text: str) -> str:
    return "-".join(re.findall("[A-Za-z0-9]+", text))
