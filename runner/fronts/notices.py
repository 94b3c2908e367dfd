"""The runner's own lines, for those who see only a command's streams."""

from collections.abc import Mapping

from runner.base.result import Result
from runner.base.words import listed


def note(what: str, suggestion: str = "") -> dict[str, str]:
    return {"code": "note", "error": what, "suggestion": suggestion}


def notices_of(result: Result) -> list[Mapping[str, str]]:
    """What the command met on its way, and last why its changes were not applied."""
    notices = [*result.meta.get("notices", ())]
    if result.status == "error":
        return [*notices, result.data]
    if result.meta.get("dry_run"):
        changes = listed([f"{file['path']} ({file['change']})" for file in result.files]) or "no file"
        notices.append(note(f"This was a dry run. It would have changed {changes}."))
    return notices


def line_of(notice: Mapping[str, str]) -> str:
    return " ".join(f"runner: {notice['code']}: {notice['error']} {notice['suggestion']}".strip().splitlines())
