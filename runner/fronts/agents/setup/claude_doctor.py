"""Asks Claude Code what it makes of a settings file. For one value of the wrong type, it skips all the rest."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

_PATIENCE_SECONDS = 30
_OF_ONE_ENTRY = re.compile(r"\b(?:was|were) (?:skipped|ignored|dropped|removed)\b")


def complaints_about(settings: Path, events: Iterable[str], project: Path | None) -> list[str]:
    """Those that cost us one of `events`. There are none if it cannot be asked."""
    if not (program := shutil.which("claude")):
        return []
    with tempfile.TemporaryDirectory() as no_project:
        try:
            said = subprocess.run(
                [program, "doctor"],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                cwd=project or no_project,
                env=os.environ | {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "NO_COLOR": "1"},
                timeout=_PATIENCE_SECONDS,
            ).stdout.decode(errors="replace")
        except (OSError, subprocess.TimeoutExpired):
            return []
    ours = tuple(f"hooks.{event}:" for event in events)
    return [
        complaint
        for file, complaint in re.findall(r"^- (/.*?) › (.*)", said, re.MULTILINE)
        if os.path.realpath(file) == os.path.realpath(settings)
        and (complaint.startswith(ours) or not _OF_ONE_ENTRY.search(complaint))
    ]
