"""Writes the skills of a commit or a bundle to a folder. Their names and links are a stranger's."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from runner.base.source_url import SourceUrl
from runner.base.units import MB, size_text
from runner.base.words import clipped, did_you_mean
from runner.catalog.sources.revision import PROGRAM, Entry, Revision, unfit
from runner.policy.sensitive import fold

MAX_FILES = 50_000
MAX_FILE_BYTES = 100 * MB
MAX_BYTES = 512 * MB
MAX_PATH = 1024
MAX_DEPTH = 40
MAX_LINKS_IN_A_ROW = 8

# Folded names that some file system takes for the folder itself, its parent, Git's own, or a path of several steps.
_UNSAFE = re.compile(r"[. ]*|(\.git|git~\d+)[. ]*(:.*)?|.*[\\\x00-\x1f\x7f-\x9f\ud800-\udfff].*", re.DOTALL)
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"


def write_skills(revision: Revision, url: SourceUrl, top: Path) -> tuple[set[str], list[str]]:
    """`top` stands for the repository's root. Returns the skills' folders, and notes on what is left out."""
    everything = revision.entries
    entries = [entry for entry in everything if is_below(entry.path, url.path)]
    _check_lengths(url, entries)
    if not (skills := _skill_folders(entries)):
        hint = did_you_mean(url.path, sorted(_skill_folders(everything))[:2000]) if url.path else ""
        raise unfit(url, f"There is no SKILL.md in it.{hint}")
    entries = [entry for entry in entries if _skill_of(entry.path, skills) is not None]
    check(url, entries)
    return skills, write_files(revision, entries, top, lambda name: _skill_of(name, skills) or "")


def write_files(revision: Revision, entries: list[Entry], top: Path, bounds_of: Callable[[str], str]) -> list[str]:
    """`entries` have passed `check`. `bounds_of` gives the folder that a link may not leave. Returns notes."""
    notes = [f"{entry.path} is left out, because it is a submodule." for entry in entries if entry.is_submodule]
    stored = [entry for entry in entries if not entry.is_submodule]
    links: dict[str, str] = {}
    present: set[str] = set()
    for entry, content in zip(stored, revision.contents(stored), strict=True):
        if entry.is_link:
            target = content[:MAX_PATH].decode(errors="replace")
            links[entry.path] = posixpath.normpath(posixpath.join(posixpath.dirname(entry.path), target))
            continue
        with _place(top, entry.path).open("xb") as file:
            file.write(content)
        (top / entry.path).chmod(0o755 if entry.mode == PROGRAM else 0o644)
        present.update([entry.path, *_folders_above(entry.path)])
        if content.startswith(_LFS_POINTER):
            notes.append(f"{entry.path} is only a pointer, because Git LFS is not run.")
    # Links come last and go straight to their ends, so that nothing is written or reached through one.
    for name, end in links.items():
        for _ in range(MAX_LINKS_IN_A_ROW):
            end = links.get(end, end)
        if end in present and is_below(end, bounds_of(name)) and not is_below(name, end):
            _place(top, name).symlink_to(posixpath.relpath(f"/{end}", f"/{posixpath.dirname(name)}"))
        else:
            notes.append(f"{name} is left out, because it is a link that leaves its skill, loops or leads nowhere.")
    return notes


def check(url: SourceUrl, entries: list[Entry]) -> None:
    _check_lengths(url, entries)
    _check_sizes(url, entries)
    _check_names(url, entries)


def is_below(path: str, folder: str) -> bool:
    """Both are paths in a repository, whose root is ''. A folder counts as below itself."""
    return not folder or f"{path}/".startswith(f"{folder}/")


def _skill_folders(entries: Iterable[Entry]) -> set[str]:
    return {posixpath.dirname(entry.path) for entry in entries if posixpath.basename(entry.path) == "SKILL.md"}


def _skill_of(path: str, skills: set[str]) -> str | None:
    return next((folder for folder in _folders_above(path) if folder in skills), None)


def _folders_above(path: str) -> Iterator[str]:
    """The nearest first."""
    while path:
        yield (path := path.rpartition("/")[0])


def _check_lengths(url: SourceUrl, entries: list[Entry]) -> None:
    if long := next((e for e in entries if len(e.path) > MAX_PATH or e.path.count("/") > MAX_DEPTH), None):
        raise unfit(url, f"The path {clipped(long.path)} is too long.")


def _check_sizes(url: SourceUrl, entries: list[Entry]) -> None:
    if sum(entry.size for entry in entries) > MAX_BYTES:
        raise unfit(url, f"Its skills are larger than the limit of {size_text(MAX_BYTES)}.")
    if large := next((entry for entry in entries if entry.size > MAX_FILE_BYTES), None):
        raise unfit(url, f"{large.path} is larger than the limit of {size_text(MAX_FILE_BYTES)}.")


def _check_names(url: SourceUrl, entries: list[Entry]) -> None:
    """By the same rules on every system, so that a commit means the same files everywhere."""
    taken: dict[str, tuple[str, bool]] = {}
    for entry in entries:
        names = entry.path.split("/")
        folded = [fold(name) for name in names]
        if any(_UNSAFE.fullmatch(name) for name in folded):
            raise unfit(url, f"The name {entry.path!a} is not safe to write.")
        for depth in range(1, len(names) + 1):
            key, path, is_folder = "/".join(folded[:depth]), "/".join(names[:depth]), depth < len(names)
            if key in taken and not (is_folder and taken[key] == (path, True)):
                raise unfit(url, f"{taken[key][0]!a} and {path!a} are one name on some file systems.")
            taken[key] = (path, is_folder)
        if len(taken) > MAX_FILES:
            raise unfit(url, f"Its skills have over {MAX_FILES:,} files and folders.")


def _place(top: Path, name: str) -> Path:
    if not (path := top / name).is_relative_to(top):  # a drive letter, on Windows
        raise OSError(f"{name!a} is not safe to write")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path
