"""What defines a tool, and the runner's own."""

from typing import Any, NamedTuple

from runner.staging.quota import DELETE_TOOL
from runner.tools.schemas import Schema


class Definition(NamedTuple):
    name: str
    title: str
    description: str
    params: Schema
    returns: Schema | None = None
    read_only: bool = True
    destructive: bool = False
    open_world: bool = False


def _takes(*required: str, **properties: Any) -> Schema:
    return {"type": "object", "properties": properties, "required": list(required), "additionalProperties": False}


_SKILL = {"type": "string", "description": "The skill's name."}

SEARCH = Definition(
    "search_skills",
    "Search skills",
    "Finds the skills that suit a task, the best first. Then call describe_skill on one, before you run it.",
    _takes(
        "query",
        query={"type": "string", "maxLength": 2000, "description": "The task, in a few words."},
        tags={"type": "array", "items": {"type": "string"}, "description": "Only skills with all these tags."},
        effect={"type": "string", "enum": ["read", "write", "destructive"], "description": "At most this."},
        risk={"type": "string", "enum": ["low", "medium", "high"], "description": "At most this."},
        limit={"type": "integer", "minimum": 1, "maximum": 25, "default": 5},
    ),
)
DESCRIBE = Definition(
    "describe_skill",
    "Describe a skill",
    "Returns a skill's instructions, its actions with their parameters, and the names of the files that it brings. "
    "With `file`, returns the text of that file instead.",
    _takes(
        "skill",
        skill=_SKILL,
        file={"type": "string", "description": "One of the skill's own files, such as references/forms.md."},
        offset={"type": "integer", "minimum": 0, "default": 0, "description": "`next_offset`, to read on."},
    ),
)
RUN = Definition(
    "run_skill",
    "Run a skill",
    "Runs an action of a skill in a sandbox. describe_skill says which parameters it takes.",
    _takes(
        "skill",
        skill=_SKILL,
        action={"type": "string", "description": "May be left out if the skill has only one."},
        params={"type": "object", "additionalProperties": True, "description": "The action's parameters."},
    ),
    read_only=False,
    destructive=True,
    open_world=True,
)
DELETE = Definition(
    DELETE_TOOL,
    "Delete workspace files",
    "Deletes files and folders from your workspace on this server for good, to make room. "
    "Returns how full it is, and what is largest in it. With no paths, it only looks.",
    _takes(
        "paths",
        paths={
            "type": "array",
            "items": {"type": "string"},
            "maxItems": 1000,
            "description": "Relative to the workspace. A folder goes with all that it holds, and `.` is everything.",
        },
    ),
    read_only=False,
    destructive=True,
)
"""Only for a workspace that has a quota."""
OWN = {each.name: each for each in (SEARCH, DESCRIBE, RUN, DELETE)}

_PATH = {"type": "string", "minLength": 1, "maxLength": 4096, "description": "Relative to the workspace, or absolute."}
_SESSION = {
    "type": "string",
    "description": "Calls with the same skill and session share /tmp, the home folder, installed packages and "
    "background processes. Leave it out for the conversation's own. Empty for a sandbox that ends with the call.",
}
SHELL = Definition(
    "run_shell",
    "Run a command",
    "Runs a bash command in a skill's sandbox: use it for the commands and code that the skill's instructions show. "
    "It starts in the workspace, and $SKILL_DIR is the skill's folder. Each command gets a new shell, so `cd` and "
    "variables do not last. Start a server with `&`. Check `data.exit_code`: a command that fails is still a success.",
    _takes(
        "skill",
        "command",
        skill=_SKILL,
        command={"type": "string", "description": "As for `bash -c`."},
        stdin={"type": "string"},
        cwd={"type": "string", "description": "The folder to start in."},
        session=_SESSION,
    ),
    read_only=False,
    destructive=True,
    open_world=True,
)
READ_FILE = Definition(
    "read_file",
    "Read a file",
    "Reads a text file, or shows a PNG, JPEG, GIF or WebP image, as a skill's sandbox sees it.",
    _takes(
        "skill",
        "path",
        skill=_SKILL,
        path=_PATH,
        offset={
            "type": "integer",
            "minimum": 0,
            "maximum": 2**53,
            "default": 0,
            "description": "`next_offset`, to read on.",
        },
        session=_SESSION,
    ),
)
WRITE_FILE = Definition(
    "write_file",
    "Write a file",
    "Creates or replaces a file, with the folders above it, where a skill may write.",
    _takes(
        "skill",
        "path",
        "content",
        skill=_SKILL,
        path=_PATH,
        content={"type": "string"},
        base64={"type": "boolean", "default": False, "description": "Whether `content` is base64, for a binary file."},
        session=_SESSION,
    ),
    read_only=False,
    destructive=True,
)
WITH_A_SHELL = {each.name: each for each in (SHELL, READ_FILE, WRITE_FILE)}
"""A skill gives up such a name only where some skill has a shell."""
