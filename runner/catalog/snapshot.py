"""Frozen copies of skills, named by their content. What is parsed for a call is the copy that it runs."""

import hashlib
import os
import posixpath
import time
from collections.abc import Callable
from pathlib import Path

from runner.base.home import Home
from runner.base.home_faults import NO_ROOM, unwritable
from runner.base.sealed import is_intact, sealed
from runner.base.store import keep, recall
from runner.base.units import MB
from runner.skill.folder import Folder
from runner.skill.model import Skill

# File times advance in ticks, so a file that changed this recently could change again and look the same.
SETTLE_NS = 2 * 10**9
MOST_REMEMBERED = 64


class _EditedMeanwhile(Exception):
    pass


class Unchanged:
    """The skills that were loaded lately, each for as long as its folder lists the same and its copy is there."""

    def __init__(self) -> None:
        self._known: dict[tuple[str, str], tuple[object, Path, Skill]] = {}

    def or_else(self, source: str, folder: Folder, load: Callable[[], Skill]) -> Skill:
        key, looks = (source, folder.path), (dict(folder.files), folder.links, folder.outward_links)
        if (known := self._known.get(key)) and known[0] == looks and is_intact(known[1]):
            return known[2]
        settled, skill = has_settled(folder), load()
        if settled:
            if len(self._known) >= MOST_REMEMBERED:
                self._known = {}
            self._known[key] = looks, Path(skill.snapshot), skill
        return skill


def has_settled(folder: Folder) -> bool:
    long_ago = time.time_ns() - SETTLE_NS
    return all(file.changed_ns < long_ago for file in folder.files.values())


def digest_of(folder: Folder, home: Home) -> str:
    looks = ("digest", sorted(folder.files.items()), sorted(folder.links.items()))
    settled = has_settled(folder)
    if not (digest := recall(home, looks)):
        digest = _digest(folder)
        if settled:
            keep(home, looks, digest)
    return str(digest)


def take_snapshot(folder: Folder, home: Home) -> Path:
    """The copy's folder, whose name is the skill's digest."""
    digest = digest_of(folder, home)

    def fill(draft: Path) -> None:
        if _digest(folder, copy_to=draft) != digest:
            raise _EditedMeanwhile

    try:
        return sealed(home.cache_folder("skills") / digest, fill)
    except _EditedMeanwhile:
        raise OSError("Its files changed while they were being read.") from None
    except OSError as error:
        if error.errno in NO_ROOM:  # a failed write names no file
            raise unwritable(home.cache, error) from None
        raise


def _digest(folder: Folder, copy_to: Path | None = None) -> str:
    whole = hashlib.sha256()
    for name, file in sorted(folder.files.items()):
        content = hashlib.sha256()
        with folder.open(name) as source, open(_made(copy_to, name) if copy_to else os.devnull, "wb") as copy:
            while chunk := source.read(MB):
                content.update(chunk)
                copy.write(chunk)
        if copy_to:
            (copy_to / name).chmod(0o755 if file.executable else 0o644)
        whole.update(ascii(("file", name, file.executable, content.hexdigest())).encode())
    for name, end in sorted(folder.links.items()):
        if copy_to:
            _made(copy_to, name).symlink_to(posixpath.relpath("/" + end, "/" + posixpath.dirname(name)))
        whole.update(ascii(("link", name, end)).encode())
    return whole.hexdigest()


def _made(root: Path, name: str) -> Path:
    """The place for `name`, in folders that any user can read."""
    for parent in reversed(Path(name).parents):
        if not (root / parent).is_dir():
            (root / parent).mkdir()
            (root / parent).chmod(0o755)
    return root / name
