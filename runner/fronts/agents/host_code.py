"""Claude Code runs two parts of a SKILL.md by itself, on the host and unseen by any hook."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path

from runner.base.nofollow import open_regular
from runner.skill.folder import MAX_PARSED_BYTES
from runner.skill.self_running import INLINE_COMMAND, has_hooks

SWITCH = "disableSkillShellExecution"
_MANAGED = ("/etc/claude-code", "/Library/Application Support/ClaudeCode")


def why_not_to_load(skill: str, project: str) -> str:
    """Empty if nothing in it would run."""
    page = _page_of(skill)
    if has_hooks(page):
        what = "the hooks in its front matter"
    elif INLINE_COMMAND.search(page) and not _stops_inline_commands(project):
        what = f"with `{SWITCH}` off, its inline commands"
    else:
        return ""
    return (
        f"Skill Runner has stopped the skill {os.path.basename(skill)} from loading, because {what} would run "
        f"outside any sandbox. To use it without them, read {skill}/SKILL.md with the Read tool and follow that. "
        "If the person trusts the skill, they can list its folder under `agents.except` in the runner's host config."
    )


def caveat_for(skill: str) -> str:
    if not INLINE_COMMAND.search(_page_of(skill)):
        return ""
    return (
        "The inline commands in its SKILL.md were not run. Where their output is needed, they can be run as commands."
    )


def _page_of(skill: str) -> str:
    with open_regular(os.path.realpath(os.path.join(skill, "SKILL.md"))) as file:
        if len(content := file.read(MAX_PARSED_BYTES + 1)) > MAX_PARSED_BYTES:
            raise ValueError(f"{skill}/SKILL.md is too long to be checked")
    return re.sub(r"\r\n?", "\n", content.decode("utf-8-sig", "replace"))


def _stops_inline_commands(project: str) -> bool:
    own = os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude")
    files = [f"{folder}/managed-settings.json" for folder in _MANAGED]
    files += [f"{project}/.claude/settings.local.json", f"{project}/.claude/settings.json", f"{own}/settings.json"]
    for file in files:  # the first that speaks of it decides
        with suppress(OSError, ValueError, LookupError, TypeError):
            return json.loads(Path(file).read_bytes())[SWITCH] is True
    return False
