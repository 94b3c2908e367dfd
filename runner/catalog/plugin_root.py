"""Which plugin a skill belongs to, by the files in `.claude-plugin`. Paths have forward slashes."""

import json
import posixpath
from collections.abc import Callable, Iterator
from typing import Any

from runner.skill.folder import MAX_PARSED_BYTES, Folder
from runner.skill.shebang import ENDINGS

MANIFESTS = ".claude-plugin"
VARIABLE = "CLAUDE_PLUGIN_ROOT"
MAX_DEPTH = 5
"""Of a skill in its plugin."""

Read = Callable[[str], bytes | None]


def folders_around(skill: str) -> Iterator[str]:
    """The skill's own first. Each could be its plugin's."""
    for _ in range(MAX_DEPTH + 1):
        yield skill
        if skill == (skill := posixpath.dirname(skill)):
            return


def plugin_root(skill: str, read: Read, asks_for_it: Callable[[], bool]) -> str | None:
    """A marketplace can call a whole collection of skills a plugin, so that counts only for one that asks for it."""
    for folder in folders_around(skill):
        if (manifest := read(posixpath.join(folder, MANIFESTS, "plugin.json"))) is not None:
            is_tucked_away = "/." in f"/{skill[len(folder) :]}"  # as the project's own .claude/skills are
            return folder if not is_tucked_away or _lists(_parsed(manifest).get("skills"), folder, skill) else None
        if marketplace := read(posixpath.join(folder, MANIFESTS, "marketplace.json")):
            root = _in_marketplace(_parsed(marketplace), folder, skill)
            return root if root is not None and asks_for_it() else None
    return None


def names_the_variable(folder: str) -> bool:
    skill = Folder(folder)
    names = (name for name in skill.files if name.endswith((".md", *ENDINGS)))
    return any(VARIABLE.encode() in (skill.read(name) or b"") for name in names)


def _in_marketplace(marketplace: dict[str, Any], folder: str, skill: str) -> str | None:
    plugins, metadata = marketplace.get("plugins"), marketplace.get("metadata")
    base = _joined(folder, metadata.get("pluginRoot", ".") if isinstance(metadata, dict) else ".")
    for entry in plugins if isinstance(plugins, list) else ():
        if isinstance(entry, dict) and isinstance(source := entry.get("source"), str):
            for root in (_joined(folder, source), _joined(base, source)):
                is_between = _is_in(root, folder) and _is_in(skill, root)
                if is_between and _lists(entry.get("skills", "skills"), root, skill):
                    return root
    return None


def _lists(paths: object, root: str, skill: str) -> bool:
    listed = paths if isinstance(paths, list) else [paths]
    return any(isinstance(path, str) and _is_in(skill, _joined(root, path)) for path in listed)


def _joined(folder: str, path: object) -> str:
    joined = posixpath.normpath(posixpath.join(folder, str(path)))
    return "" if joined == "." else joined


def _is_in(path: str, folder: str) -> bool:
    return not folder or f"{path}/".startswith(f"{folder.rstrip('/')}/")


def _parsed(content: bytes) -> dict[str, Any]:
    try:
        document = json.loads(content[:MAX_PARSED_BYTES])
    except (ValueError, RecursionError):
        return {}
    return document if isinstance(document, dict) else {}
