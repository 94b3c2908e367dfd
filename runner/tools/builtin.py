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


def _takes(required: str, **properties: Any) -> Schema:
    return {"type": "object", "properties": properties, "required": [required], "additionalProperties": False}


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
        offset={"type": "integer", "minimum": 0, "default": 0, "description": "`next_offset`, to read on in a file."},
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
