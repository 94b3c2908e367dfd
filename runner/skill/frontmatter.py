"""SKILL.md: a name, a description, and instructions for the model.

As the Agent Skills specification advises, what breaks its rules is a warning, and only a missing description is fatal.
Claude Code loads a skill even then, so one that takes commands must load too.
"""

import json
import re
import unicodedata
from collections.abc import Iterator
from typing import Any, NamedTuple

from runner.base.words import clipped, listed
from runner.base.yamlfile import MAX_BYTES, BadFile, decode, read_yaml
from runner.skill.invocation import is_for_models, is_the_switch

_SPECIFIED = ("name", "description", "license", "compatibility", "metadata", "allowed-tools")
_READ = {*_SPECIFIED, "version"}
_LONGEST = {"name": 64, "description": 1024, "compatibility": 500}
_PARTS = re.compile(r"(\s*)---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$(.*)", re.DOTALL | re.MULTILINE)
_NO_FRONT_MATTER = "SKILL.md should start with `name` and `description` between two lines of ---."
_NO_DESCRIPTION = "SKILL.md has no description, which is how a model chooses a skill."


class FrontMatter(NamedTuple):
    name: str
    description: str
    version: str | None
    instructions: str
    warnings: tuple[str, ...]
    allowed_tools: tuple[str, ...]
    is_for_models: bool


def parse_skill_md(content: bytes, folder_name: str, takes_commands: bool = False) -> FrontMatter:
    faults = []
    try:
        text = decode("SKILL.md", content)
    except BadFile as error:
        if not takes_commands or len(content) > MAX_BYTES:
            raise
        text, faults = content.decode(json.detect_encoding(content), "replace"), [str(error)]
    parts = _PARTS.match(text := text.replace("\r\n", "\n").replace("\r", "\n"))
    if parts:
        fields, warnings = _fields("\n" * (parts[1].count("\n") + 1) + parts[2])  # numbered as in the file
    else:
        fields, warnings = {}, []
    instructions = (parts[3] if parts else text).strip("\n")
    if not isinstance(description := fields.get("description"), str) or not description.strip():
        faults.append(_NO_DESCRIPTION if parts else _NO_FRONT_MATTER)
        description = clipped(instructions.lstrip("#- \t\n").partition("\n")[0]) or folder_name
    warnings = faults + warnings
    if faults and not takes_commands:
        raise BadFile(" ".join(warnings))

    name = None if faults else fields.get("name")  # as when it is refused, so that no policy changes its name
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w .:+-]{0,127}", name := name.strip()):
        warnings.append("SKILL.md gives no usable name, so the folder's name is used.")
        name = folder_name
    elif unicodedata.normalize("NFKC", name) != unicodedata.normalize("NFKC", folder_name):
        warnings.append(f"SKILL.md gives the name '{name}', but the folder is '{folder_name}'.")
    warnings += _against_the_specification(fields | {"name": name})
    metadata = fields.get("metadata")
    version = (metadata.get("version") if isinstance(metadata, dict) else None) or fields.get("version")
    version = version if isinstance(version, str) else None
    tools = _tools(fields.get("allowed-tools"))
    # Front matter that was never closed may still mean to keep the skill from models.
    for_models = is_for_models(fields if parts or not text.lstrip().startswith("---") else _fields(text)[0])
    return FrontMatter(name, description.strip(), version, instructions, tuple(warnings), tools, for_models)


def allowed_tools_in(front_matter: str) -> tuple[str, ...]:
    return _tools(_fields(front_matter)[0].get("allowed-tools"))


def _fields(text: str) -> tuple[dict[str, Any], list[str]]:
    try:
        fields = read_yaml("SKILL.md", text, _READ).value
        if not isinstance(fields, dict) or isinstance(fields.get("description"), str | None):
            return fields if isinstance(fields, dict) else {}, []
        problem = "SKILL.md: the description should be text. Put quotes around it."
    except BadFile as error:
        problem = str(error)
    entries = dict(re.findall(r"^([\w-]+)[ \t\xa0]*:(.*(?:\n(?![\w-]+:).*)*)", text, re.MULTILINE))
    wanted = {*_READ, *filter(is_the_switch, entries)}
    return {key: _on_its_own(key, value) if key in wanted else None for key, value in entries.items()}, [problem]


def _on_its_own(key: str, value: str) -> Any:
    """One entry of front matter that is not valid as a whole: as YAML if it is, and else as the text that it seems."""
    try:
        read = read_yaml("SKILL.md", f"{key}: {value}", _READ).value[key]
        if key != "description" or isinstance(read, str | None):
            return read
    except BadFile:
        pass
    return re.sub(r"""^(["'])(.*)\1$""", r"\2", " ".join(re.sub(r"^\s*[|>][-+]?\s*\n", "", value).split()))


def _against_the_specification(fields: dict[str, Any]) -> Iterator[str]:
    name = fields["name"]
    if name != name.lower() or not all(part.isalnum() for part in name.split("-")):
        yield f"The name '{name}' should have only lower-case letters, digits and single hyphens."
    for key, most in _LONGEST.items():
        if isinstance(value := fields.get(key), str) and len(value.strip()) > most:
            yield f"The {key} in SKILL.md is longer than {most:,} characters."
    if extra := [clipped(key, 40) for key in fields if key not in _SPECIFIED]:
        yield f"SKILL.md has keys that the specification does not: {listed(extra)}. They can go under `metadata`."
    for key in ("license", "compatibility", "allowed-tools"):
        if not isinstance(fields.get(key), str | None):
            yield f"`{key}` in SKILL.md should be text."
    metadata = fields.get("metadata") or {}
    if not isinstance(metadata, dict) or not all(isinstance(value, str) for value in metadata.values()):
        yield "`metadata` in SKILL.md should map names to text."


def _tools(given: object) -> tuple[str, ...]:
    """A list, or names apart by spaces or commas, which may also stand inside brackets, as in `Bash(git add:*)`."""
    if isinstance(given, list):
        return tuple(item.strip() for item in given if isinstance(item, str))
    return tuple(re.findall(r"[^\s,()]+(?:\([^()]*\))?", given)) if isinstance(given, str) else ()
