"""Absolute paths. Those that are compared are already normalised."""

import os
import stat
from collections.abc import Iterable


def absolute(path: str | os.PathLike[str]) -> str:
    """From the current folder, with `~` expanded."""
    return os.path.abspath(os.path.expanduser(path))


def as_spelt(path: str | os.PathLike[str], current: str | None) -> str:
    """Like `absolute`, but through the links in `current`, which is $PWD, if that leads to the same place."""
    plain = absolute(path)
    if not current or not os.path.isabs(current):
        return plain
    spelt = os.path.normpath(os.path.join(current, os.path.expanduser(path)))
    return spelt if spelt == plain or os.path.realpath(spelt) == os.path.realpath(plain) else plain


def real_path(path: str) -> str:
    """As `os.path.realpath`, in a third of the time for the usual path, which has no link. A call needs dozens."""
    return _if_without_links(path) or os.path.realpath(path)


def _if_without_links(path: str) -> str | None:
    if not path.startswith("/") or "/.." in path or os.name != "posix":
        return None
    so_far = ""
    for name in path.split("/"):
        if name and name != ".":
            try:
                if stat.S_ISLNK(os.lstat(so_far := f"{so_far}/{name}").st_mode):
                    return None
            except OSError:
                continue
    return so_far or "/"


def within(path: str, folder: str) -> bool:
    """Whether `path` is `folder` or lies below it."""
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def outermost(paths: Iterable[str]) -> list[str]:
    """Those of `paths` that lie below none of the others."""
    kept: list[str] = []
    for path in sorted(set(paths), key=lambda path: path.split(os.sep)):
        if not (kept and within(path, kept[-1])):
            kept.append(path)
    return kept


def shown(path: str, workspace: str) -> str:
    """`path` as results give it: from the workspace if it lies there, with forward slashes."""
    return (os.path.relpath(path, workspace) if within(path, workspace) else path).replace(os.sep, "/")


def with_links_on_the_way(path: str) -> list[str]:
    """Where `path` ends, and each link that it passes through. Replacing any of them would change what it means."""
    if end := _if_without_links(path):
        return [end]
    links: list[str] = []
    pending = [os.path.abspath(path)]
    while pending and len(links) < 40:
        parent, name = os.path.split(pending.pop())
        if name and os.path.islink(here := os.path.join(real_path(parent), name)) and here not in links:
            links.append(here)
            pending.append(os.path.join(os.path.dirname(here), os.readlink(here)).rstrip(os.sep))
        pending += [parent] if name else []
    return [os.path.realpath(path), *links]
