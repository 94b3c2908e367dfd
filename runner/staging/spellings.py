"""Other names that a call uses for its places, by way of the host's symbolic links.

A sandbox has each place at its real path, and a link under the other name. Grants and changes know only real paths.
"""

import os
from collections.abc import Iterable

from runner.base.paths import within
from runner.policy.grant import Grant

_FULL = ("/", "/opt", "/var", "/var/lib", "/var/cache")
_FULL_BELOW = ("/usr", "/etc", "/bin", "/sbin", "/lib", "/lib64", "/proc", "/sys", "/dev", "/.runner")


def other_names(grant: Grant, texts: Iterable[str] = ()) -> dict[str, str]:
    """Each with its real path. `texts` are the call's parameters."""
    workspace = grant.workspace
    names = {name: workspace} if (name := _plain(grant.named_as)) != workspace else {}
    spelt = {name: access.path for access in grant.accesses if (name := _plain(access.named_as)) != access.path}
    for text in texts:
        if text.startswith("/") and text.isprintable() and not within(text, workspace):
            name = _plain(os.path.normpath(text))
            if name != (path := os.path.realpath(name)) and grant.can_read(path):
                spelt.setdefault(name, path)
    for name, path in spelt.items():
        if not within(name, workspace) and (way := _way_in(name, workspace)):
            names[way] = end = os.path.realpath(way)
            name = end + name.removeprefix(way)
        if name != path:
            names[name] = path
    return names


def _plain(name: str) -> str:
    """`normpath` keeps two slashes at the start."""
    return name[1:] if name.startswith("//") else name


def _way_in(name: str, workspace: str) -> str | None:
    """The shortest start of `name` that leads into the workspace."""
    parts = name.split(os.sep)
    starts = (os.sep.join(parts[:count]) for count in range(2, len(parts) + 1))
    return next((start for start in starts if within(os.path.realpath(start), workspace)), None)


def can_be_linked(name: str) -> bool:
    """The link's folder starts empty in the sandbox, so it must be none that programs need."""
    folder = os.path.dirname(name)
    return os.sep == "/" and folder not in _FULL and not any(within(folder, top) for top in _FULL_BELOW)
