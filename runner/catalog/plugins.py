"""Finds the plugin around a skill on this host, and lists the files of it that the skill may bring."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from runner.base.home import Home
from runner.base.nofollow import open_regular
from runner.base.paths import within
from runner.base.store import key_of, remembered
from runner.base.units import MB
from runner.catalog.plugin_root import MANIFESTS, folders_around, names_the_variable, plugin_root
from runner.policy.sensitive import folded_names, is_credential
from runner.skill.folder import MAX_PARSED_BYTES, OVERRIDABLE, Folder
from runner.skill.model import Skill

MAX_FILES = 5_000
MAX_BYTES = 100 * MB
"""Lower than a skill's own limits, since every call of each of its skills looks at them all."""
COPIES = ".installed-plugins"
"""In a repository's folder. Each install has a copy of its skills' plugins there, from its own commit or bundle."""
SYNCED = ".installed-teams"
"""Beside that. It has what `runner sync` knows of each install that it made."""


class Found(NamedTuple):
    root: str
    inner: str
    """The skill's path in it."""


def copy_for(repository_folder: Path, install_path: str) -> Path:
    """It mirrors the repository."""
    return repository_folder / COPIES / key_of(install_path)


def find_plugin(source: str, installed: Path, asks_for_it: Callable[[], bool]) -> Found | None:
    """`installed` is resolved."""
    place = (_in_its_copy(Path(source), installed) if within(source, str(installed)) else source).replace(os.sep, "/")
    if not any(os.access(f"{folder}/{MANIFESTS}", os.F_OK) for folder in folders_around(place)):
        return None
    if (root := plugin_root(place, _read, asks_for_it)) is None:
        return None
    return Found(os.path.normpath(root), place[len(root) :].lstrip("/"))


def asks_for_plugin(skill: Skill, home: Home) -> bool:
    return remembered(home, ("asks for plugin", skill.digest), lambda: names_the_variable(skill.snapshot))


def plugin_files(found: Found, skill: Folder, left_out: Iterable[str]) -> Folder:
    """With `skill` as it runs, overrides and all. Raises Failure and OSError."""
    own = os.path.normpath(os.path.join(found.root, found.inner))
    barred = [path for path in left_out if within(path, found.root)]

    def leaves_out(path: str) -> bool:
        if within(own, path) or within(path, own):
            return False
        return is_credential(folded_names(path)) or any(within(path, each) for each in barred)

    folder = Folder(found.root, leaves_out=leaves_out, most=(MAX_FILES + len(skill.files), MAX_BYTES + skill.size))
    for name in OVERRIDABLE:
        if name not in skill.links:
            folder.links.pop(f"{found.inner}/{name}", None)
    folder.files |= {f"{found.inner}/{name}": file for name, file in skill.files.items()}
    return folder


def _in_its_copy(source: Path, installed: Path) -> str:
    names = source.relative_to(installed).parts
    for end in range(2, len(names) + 1):  # the first two stand for the repository
        if (copy := copy_for(installed / names[0], "/".join(names[2:end]))).is_dir():
            return os.path.realpath(copy.joinpath(*names[2:]))  # for a skill from a bucket, that is a link
    return str(source)


def _read(path: str) -> bytes | None:
    try:
        with open_regular(os.path.normpath(path)) as file:
            return file.read(MAX_PARSED_BYTES)
    except OSError:
        return None
