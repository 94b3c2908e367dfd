"""Finds the credentials to hide in a folder that is too large to walk at each call."""

import os
import time
from collections.abc import Iterable
from typing import NamedTuple

from runner.base.home import Home
from runner.base.paths import outermost, within
from runner.base.store import keep, recall
from runner.policy.sensitive import HIDDEN, Sensitive, fold, folded_names, is_credential
from runner.staging.formats import DATABASE_ENDINGS

DEPTH = 3
"""`a/b/.env` is found, and `a/b/c/.env` is not. A path of several names is followed from there to its end."""
MOST_DATABASES = 200
SETTLE_NS = 2 * 10**9
NOT_SEARCHED = frozenset({".git", "node_modules", "__pycache__"})

Listing = tuple[tuple[int, int], list[str], list[str], list[str]]
"""A folder's identity and time of change, its subfolders, its credentials, and any `.git` or possible database."""


class Search(NamedTuple):
    hidden: tuple[str, ...] = ()
    """Relative to the folder."""
    unsearched: tuple[str, ...] = ()
    """The folders that are hidden only because they cannot be listed. These and the rest are absolute."""
    databases: tuple[str, ...] = ()
    git_names: tuple[str, ...] = ()


def search(top: str, sensitive: Sensitive, home: Home) -> Search:
    """A folder is listed again only when it has changed."""
    known: dict[str, Listing] = recall(home, ("hidden", top)) or {}
    current: dict[str, Listing] = {}
    found = [os.path.join(top, name) for name in HIDDEN.single_names]  # even if one appears during the call
    found += [path for path in sensitive.private if within(path, top) and os.path.lexists(path)]
    pending, unsearched, noted = [(top, 1)], list[str](), list[str]()
    while pending:
        folder, depth = pending.pop()
        try:
            listing = _listing(folder, known.get(folder))
        except OSError:
            if depth > 1 and os.path.lexists(folder):
                unsearched.append(folder)  # what cannot be searched is not shown
            continue
        if time.time_ns() - listing[0][1] > SETTLE_NS:
            current[folder] = listing
        found += [os.path.join(folder, name) for name in listing[2]]
        noted += [os.path.join(folder, name) for name in listing[3]]
        inner = (os.path.join(folder, name) for name in listing[1])
        pending += [(path, depth + 1) for path in inner if depth < DEPTH or HIDDEN.lie_below(folded_names(path))]
    if current != known:
        keep(home, ("hidden", top), current)
    hidden = outermost(path for path in found + unsearched if not sensitive.is_lifted(path))
    return Search(
        tuple(os.path.relpath(path, top) for path in hidden),
        tuple(unsearched),
        tuple([path for path in noted if not path.endswith(".git")][:MOST_DATABASES]),
        tuple(path for path in noted if path.endswith(".git")),
    )


def still_holds(found: Search, top: str, changed: Iterable[str], sensitive: Sensitive) -> bool:
    """Whether a search would find the same, now that these names have come or gone."""
    noted = [*(os.path.join(top, name) for name in found.hidden), *found.databases, *found.git_names]
    return not any(
        sensitive.hides(path)
        or path.endswith((".git", *DATABASE_ENDINGS))
        or os.path.isdir(path)
        or any(within(each, path) for each in noted)
        for path in changed
    )


def _listing(folder: str, known: Listing | None) -> Listing:
    status = os.lstat(folder)
    identity = (status.st_ino, status.st_ctime_ns)
    if known and known[0] == identity:
        return known
    parents, subfolders, credentials, noted = folded_names(folder), [], [], list[str]()
    with os.scandir(folder) as entries:
        for entry in entries:
            if is_credential([*parents, fold(entry.name)]):
                credentials.append(entry.name)
            elif entry.is_dir(follow_symlinks=False) and entry.name not in NOT_SEARCHED:
                subfolders.append(entry.name)
            elif entry.name == ".git" or (entry.name.endswith(DATABASE_ENDINGS) and len(noted) < MOST_DATABASES):
                noted.append(entry.name)
    return identity, subfolders, credentials, noted
