"""A skill's instructions and bundled files, as they are served to a model."""

import posixpath

from runner.base.failure import Failure
from runner.base.units import MB
from runner.base.words import clipped, did_you_mean
from runner.skill.folder import Folder
from runner.skill.model import Skill

MAX_SERVED_BYTES = 16 * MB


def instructions_with_note(skill: Skill) -> str:
    """Instructions often say to run a script directly, which would be outside the sandbox."""
    lines = [
        f"- `{action.target}`: call the action `{name}`"
        + (", with its arguments in `args`." if _takes_only_args(action.params) else ".")
        for name, action in skill.actions.items()
        if action.kind == "script" and action.target != "SKILL.md"
    ]
    if "python" in skill.actions and skill.actions["python"].target == "SKILL.md":
        lines.append("- Python code that uses this skill: call the action `python`, with the program in `code`.")
    note = "## Running this skill\n\nDo not run its scripts yourself. The skill runner runs each in a sandbox:"
    return "\n\n".join(filter(None, [skill.instructions, note if lines else "", "\n".join(lines)]))


def _takes_only_args(schema: dict[str, object]) -> bool:
    return isinstance(properties := schema.get("properties"), dict) and properties.keys() == {"args", "stdin"}


def bundled_files(skill: Skill) -> list[str]:
    folder = Folder(skill.snapshot)
    return sorted(name for name in (*folder.files, *folder.links) if folder.file(name))


def read_bundled(skill: Skill, path: str) -> bytes:
    folder, name = Folder(skill.snapshot), posixpath.normpath(path.replace("\\", "/"))
    if (content := folder.read(name, MAX_SERVED_BYTES + 1)) is None:
        error = f"{skill.name} has no file {clipped(path)}.{did_you_mean(name, folder.files)}"
        raise Failure("not_found", error, f"`runner show {skill.name}` lists its files.")
    if len(content) > MAX_SERVED_BYTES:
        raise Failure("output_limit", f"{name} is larger than the 16 MB that are served.", "Let an action read it.")
    return content
