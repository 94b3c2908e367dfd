"""A sandbox's /etc: one folder in the cache, made again when the host's packages or settings change."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from runner.base.home import Home
from runner.base.paths import within
from runner.base.presence import announce
from runner.base.sealed import sealed
from runner.base.stamp import are_current, stamp_of
from runner.base.store import keep, key_of, recall

if TYPE_CHECKING:
    from runner.engine.native.etc_rule import Selection


class Etc(NamedTuple):
    folder: str
    empty_folders: tuple[str, ...]
    """In /var."""
    withheld: tuple[str, ...]
    stamps: dict[str, object]


def current_etc(home: Home, known: Etc | None = None, root: str = "") -> Etc:
    announce(home)
    if (etc := known or recall(home, ("etc", root))) is None or not are_current(etc.stamps):
        keep(home, ("etc", root), etc := _make(home, root))
    return etc


def last_made(home: Home) -> list[Path]:
    return [Path(etc.folder)] if (etc := recall(home, ("etc", ""))) else []


def _make(home: Home, root: str) -> Etc:
    from runner.engine.native.etc_rule import select

    chosen = select(root)
    name = key_of(chosen.files, sorted(chosen.programs), chosen.links, sorted(chosen.folders))
    folder = str(sealed(home.cache_folder("etc") / name, lambda draft: _fill(draft, chosen)))
    copies = {path: stamp_of(path) for path in (folder, f"{folder}/hosts")}
    in_var = sorted(path for path in chosen.folders if not within(path, "/etc"))
    return Etc(folder, tuple(in_var), tuple(chosen.withheld), chosen.stamps | copies)


def _fill(draft: Path, chosen: "Selection") -> None:
    def place(path: str) -> str:
        return f"{draft}{path.removeprefix('/etc')}"

    for path in sorted(path for path in chosen.folders if within(path, "/etc")):
        os.makedirs(place(path), exist_ok=True)
        os.chmod(place(path), 0o755)
    for path, content in chosen.files.items():
        with open(place(path), "wb") as file:
            file.write(content)
        os.chmod(place(path), 0o755 if path in chosen.programs else 0o644)
    for path, text in chosen.links.items():
        os.symlink(text, place(path))
