"""Which files of a Git repository are plain data, and which tell Git what to run. Names come folded."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

# Git reads settings and programs from many files in its folder, so those that are plain data are the ones listed.
_DATA = (
    r"(objects|refs|logs|reftable|rr-cache|lfs)(/.*)?|info(/(refs|exclude))?|index|sharedindex\.\w+|packed-refs"
    r"|shallow|gc\.(log|pid)|([a-z_]+_)?head|[a-z]+_(edit)?msg|merge_(mode|rr|autostash)|auto_merge"
    r"|bisect_(log|start|terms|expected_rev|ancestors_ok|first_parent|run)"
)
_WITH_A_HEAD = r"(logs/|(logs/)?refs/remotes/[^/]+/)"
_DATA_IN_NAME_ONLY = (
    r"objects/info/(http-)?alternates(/.*)?"  # leads into another repository
    rf"|(?!{_WITH_A_HEAD}head$).+/head|{_WITH_A_HEAD}(objects|commondir)(/.*)?"  # would be a repository within
    r"|.*/\.git(/.*)?"
)
UNFINISHED = ("rebase-merge", "rebase-apply", "sequencer")
"""Their lists of steps can name commands."""
_SETTINGS = frozenset({"hooks", "config", "config.worktree", "commondir", "gitdir", *UNFINISHED})
_OF_ANY = _SETTINGS | {"objects", "refs", "logs", "reftable", "rr-cache", "lfs", "info", "index"}
_OF_OTHERS = ("modules", "worktrees")


class Repository(NamedTuple):
    """Paths are resolved."""

    top: str
    """The folder that has `.git`."""
    folder: str
    """The one with HEAD and the index."""
    common: str
    """The one with the objects and the settings, which in a linked worktree is another."""


def is_git_folder(path: str) -> bool:
    def has(name: str) -> bool:
        return os.path.lexists(os.path.join(path, name))

    return has("HEAD") and (has("objects") or has("commondir"))


def has_a_head(folder: str) -> bool:
    """That is enough to protect it, since a skill could take its objects away for a while."""
    head = os.path.join(folder, "HEAD")
    return os.path.lexists(head) and not os.path.isdir(head)


def steers_git(path: str, names: list[str]) -> bool:
    """Whether writing there could make Git run something. `names` are the last of the path's."""
    return not all(_is_data(path, inner) for inner in _from_git_folders(path, names))


def belongs_to_git(path: str, names: list[str]) -> bool:
    return next(_from_git_folders(path, names), None) is not None


def _from_git_folders(path: str, names: list[str]) -> Iterator[list[str]]:
    """The names that lead to `path` from each. One may have any name, and NAME.git may also hold checkouts."""
    if ".git" in names:
        yield names[names.index(".git") + 1 :]
        return
    for count, name in enumerate(reversed(names[1:]), 1):
        is_so_named = name in _OF_ANY and names[-count - 1].endswith(".git")
        if is_so_named or ((name in _OF_ANY or name in _OF_OTHERS) and has_a_head(_above(path, count))):
            yield names[-count:]


def makes_a_repository(path: str, names: list[str]) -> bool:
    """Git takes any folder with a HEAD for a repository of its own, and obeys the `config` beside it."""
    if names[-1] != "head" or ".git" in names:
        return False
    counts = range(1, len(names))
    return not any(is_git_folder(_above(path, count)) and _is_data(path, names[-count:]) for count in counts)


def _is_data(path: str, names: list[str]) -> bool:
    """`names` lead from a Git folder to `path`."""
    if names and names[0] in _OF_OTHERS:  # a submodule's name may have slashes
        count = next((count for count in range(len(names) - 2, 0, -1) if is_git_folder(_above(path, count))), 0)
        return count > 0 and _is_data(path, names[-count:])
    inner = "/".join(names)
    return bool(re.fullmatch(_DATA, inner, re.DOTALL)) and not re.fullmatch(_DATA_IN_NAME_ONLY, inner, re.DOTALL)


def _above(path: str, count: int) -> str:
    return path.rsplit(os.sep, count)[0]
