"""Reads what a repository says of itself, as gitrepository-layout(5) describes it."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress

from runner.base.nofollow import entries_of, is_folder, open_regular
from runner.base.units import MB
from runner.policy.git_files import Repository, has_a_head

MOST_INCLUDED = 100
_NAMES_A_PLACE = re.compile(rb'(?im)^[ \t]*(hookspath|path)[ \t]*=[ \t]*+"?([^"#;\n\0]{1,4096})')


def read(folder: str, name: str, most: int = MB) -> bytes:
    """Empty if it cannot be read. Of a larger file, one byte more than `most`."""
    try:
        with open_regular(os.path.join(folder, name)) as file:
            return file.read(min(most, os.fstat(file.fileno()).st_size) + 1)
    except (OSError, ValueError):
        return b""


def led_to(start: str, text: bytes) -> str:
    return os.path.realpath(os.path.join(start, os.fsdecode(text.rstrip(b"\r\n").replace(b"\0", b""))))


def repository_at(top: str) -> Repository:
    """Where `.git` leads. That is a stranger's word, until it is checked."""
    pointer = read(top, ".git", 8192)
    folder = led_to(top, pointer.removeprefix(b"gitdir: ") if pointer.startswith(b"gitdir: ") else b".git")
    return Repository(top, folder, common_of(folder))


def common_of(folder: str) -> str:
    return led_to(folder, common) if (common := read(folder, "commondir", 8192)) else folder


def configs_in(common: str) -> Iterator[str]:
    """The repository's own, its worktrees' and its submodules', whether or not they exist."""
    pending = [common]
    while pending:
        folder = pending.pop()
        if not has_a_head(folder):  # a submodule's name may have slashes
            pending += _folders_in(folder)
            continue
        yield from (os.path.join(folder, name) for name in ("config", "config.worktree"))
        pending += (os.path.join(folder, name) for name in ("modules", "worktrees"))


def _folders_in(folder: str) -> Iterator[str]:
    with suppress(OSError):
        yield from (os.path.join(folder, name) for name, status in entries_of(folder) if is_folder(status))


def hash_name_of(config: bytes) -> str:
    return "sha256" if re.search(rb"(?im)^[ \t]*objectformat[ \t]*=[ \t]*sha256[ \t\r]*$", config) else "sha1"


def obeyed_by(repository: Repository) -> tuple[set[str], set[str]]:
    """The folders of its hooks, and the files that its settings include or that its hooks are links to."""
    top, folder, common = repository
    hooks, files = {os.path.join(common, "hooks")}, set[str]()
    pending = {os.path.join(common, "config"), os.path.join(folder, "config.worktree")}
    while pending and len(files) < MOST_INCLUDED:
        files.add(path := pending.pop())
        for key, value in _NAMES_A_PLACE.findall(read(*os.path.split(os.path.realpath(path))))[:MOST_INCLUDED]:
            place = os.path.expanduser(os.fsdecode(value.strip()))
            if key.lower() == b"hookspath":
                hooks.add(os.path.join(top, place))
            elif (included := os.path.join(os.path.dirname(path), place)) not in files:
                pending.add(included)
    for each in hooks:
        with suppress(OSError), os.scandir(each) as entries:
            files.update(entry.path for entry in entries if entry.is_symlink())
    return _either_way(hooks), _either_way(files)


def _either_way(paths: set[str]) -> set[str]:
    return {spelling(path) for path in paths for spelling in (os.path.normpath, os.path.realpath)}
