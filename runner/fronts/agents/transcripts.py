"""Two things that an agent notes in its transcript, and does not tell a hook."""

import mmap
import os

from runner.fronts.agents.stored import parsed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_FOLDER = "Base directory for this skill: "


def is_read_only(of_codex: str) -> bool:
    """Whether the person has chosen that mode for the present turn."""
    context = next(_lines_with(of_codex, '"type":"turn_context"'), {}).get("payload", {})
    return bool(context.get("sandbox_policy", {}).get("type") == "read-only")


def skills_loaded_since(of_claude_code: str, start: int) -> "Iterator[str]":
    """Their folders, the latest first."""
    for line in _lines_with(of_claude_code, f'"text":"{_FOLDER}', start, '"isMeta":true'):
        texts = (part.get("text", "") for part in line.get("message", {}).get("content", ()))
        yield from (text.partition("\n")[0].removeprefix(_FOLDER) for text in texts if text.startswith(_FOLDER))


def length_of(transcript: str) -> int:
    return os.path.getsize(transcript) if os.path.isfile(transcript) else 0


def _lines_with(transcript: str, mark: str, start: int = 0, also: str = "") -> "Iterator[dict[str, Any]]":
    """The latest first. No text in a conversation can pass for a mark, since its quotes are escaped."""
    if (end := length_of(transcript)) <= start:
        return
    with open(transcript, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        while (end := content.rfind(mark.encode(), start, end)) >= 0:
            content.seek(content.rfind(b"\n", 0, end) + 1)
            if (line := content.readline()).endswith(b"\n") and also.encode() in line:
                yield parsed(line)
