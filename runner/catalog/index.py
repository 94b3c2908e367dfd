"""Where the skills below one folder of the search path are, and what they call themselves.

The outcome is kept, and holds for as long as no folder that was searched and no SKILL.md has changed.
"""

import os
import time
from collections.abc import Callable
from typing import NamedTuple

from runner.base.home import Home
from runner.base.nofollow import open_regular
from runner.base.store import keep, recall
from runner.catalog.plugins import COPIES, SYNCED
from runner.catalog.snapshot import SETTLE_NS
from runner.skill.folder import LEFT_OUT, MAX_PARSED_BYTES

MAX_DEPTH = 8
MAX_FOLDERS = 50_000
_NOT_SEARCHED = frozenset({COPIES, SYNCED, *LEFT_OUT})
_A_SKILLS_OWN = frozenset({"scripts", "references", "assets", "examples", "templates", "tests", "test", "fixtures"})
"""A SKILL.md in one of these is its skill's data."""


class Index(NamedTuple):
    names: dict[str, str]
    """By folder, the shallowest first."""
    links: tuple[str, ...]
    """The links to folders that the search followed."""
    changed: dict[str, int]


def is_skill(folder: str) -> bool:
    return os.path.lexists(os.path.join(folder, "SKILL.md"))


def index_of(root: str, home: Home, name_of: Callable[[str], str | None] = lambda _folder: None) -> Index:
    """`name_of` is for a caller that parses each skill anyway. Where it gives None, SKILL.md is read here."""
    if not os.path.isdir(root):
        return Index({}, (), {})
    known: Index = recall(home, ("index", root)) or Index({}, (), {root: -1})
    if all(changed_at(path) == then for path, then in known.changed.items()):
        return known
    index, unsettled = _search(root, known, name_of), time.time_ns() - SETTLE_NS
    keep(
        home, ("index", root), index._replace(changed={p: t if t < unsettled else -1 for p, t in index.changed.items()})
    )
    return index


def changed_at(path: str) -> int:
    try:
        status = os.stat(path)
    except OSError:
        return 0
    return max(status.st_ctime_ns, status.st_mtime_ns if os.name == "nt" else 0)


def _search(root: str, known: Index, name_of: Callable[[str], str | None]) -> Index:
    names, links, changed, seen = {}, [], {}, {root}
    queue = [(root, 0)]
    for folder, depth in queue:
        changed[folder] = changed_at(folder)
        if found := is_skill(folder):
            file = os.path.join(folder, "SKILL.md")
            changed[file] = changed_at(file)
            is_as_known = folder in known.names and known.changed[file] == changed[file]
            names[folder] = known.names[folder] if is_as_known else name_of(folder) or _name_of(folder)
        for entry in _subfolders(folder) if depth < MAX_DEPTH and len(queue) < MAX_FOLDERS else ():
            if entry.name in _NOT_SEARCHED or (found and (entry.name in _A_SKILLS_OWN or entry.is_symlink())):
                continue
            if entry.is_symlink():
                # A link at the top is the operator's. One further down is a stranger's, and may only name a skill.
                if (end := os.path.realpath(entry.path)) in seen or not (depth == 0 or is_skill(end)):
                    continue
                seen.add(end)
                links.append(entry.path)
            queue.append((entry.path, depth + 1))
    return Index(names, tuple(links), changed)


def _subfolders(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return sorted((entry for entry in entries if _is_folder(entry)), key=lambda entry: entry.name)
    except OSError:
        return []


def _is_folder(entry: os.DirEntry[str]) -> bool:
    return os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()


def _name_of(folder: str) -> str:
    from runner.skill.frontmatter import parse_skill_md

    own = os.path.basename(os.path.realpath(folder))
    try:
        with open_regular(os.path.realpath(os.path.join(folder, "SKILL.md"))) as file:
            return parse_skill_md(file.read(MAX_PARSED_BYTES + 1), own).name
    except (OSError, ValueError):
        return own
