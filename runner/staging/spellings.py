"""Other names that a call uses for its places, by way of the host's symbolic links.

A sandbox has each place at its real path, and a link under the other name. Grants and changes know only real paths.
"""

import os
from collections.abc import Iterable, Iterator

from runner.base.paths import within
from runner.policy.grant import Grant

_MOST_LINKS = 40
_FULL = ("/", "/opt", "/var", "/var/lib", "/var/cache")
_FULL_BELOW = ("/usr", "/etc", "/bin", "/sbin", "/lib", "/lib64", "/proc", "/sys", "/dev", "/.runner")


def other_names(grant: Grant, texts: Iterable[str] = ()) -> dict[str, str]:
    """Each with its real path. `texts` are the call's parameters."""
    workspace = grant.workspace
    names = {name: workspace} if (name := _plain(grant.named_as)) != workspace else {}
    spelt = {name: access.path for access in grant.accesses if (name := _plain(access.named_as)) != access.path}
    spelt |= {name: each.folder for each in grant.openings if (name := _plain(each.named_as)) != each.folder}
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


def links_on_the_way(name: str, grant: Grant) -> Iterator[tuple[str, str]]:
    """Those that a sandbox lacks for `name` to lead where it does. It has the links in the grant already."""
    name, end = _plain(name), os.path.realpath(name)
    for _ in range(_MOST_LINKS):
        if name == end or os.path.realpath(name) != end:  # a `..` after a link may have led astray
            return
        starts = list(_starts(name))
        link = next(filter(os.path.islink, starts), name)
        if grant.can_read(link) and os.path.islink(link):
            name = _plain(os.path.normpath(os.path.join(os.path.dirname(link), os.readlink(link)) + name[len(link) :]))
            continue
        reals = ((start, os.path.realpath(start)) for start in starts[starts.index(link) :])
        granted = ((start, real) for start, real in reals if real == grant.workspace or grant.can_read(real))
        way, real = next(granted, (name, os.path.realpath(name)))
        yield way, real
        name = real + name[len(way) :]


def _starts(name: str) -> Iterator[str]:
    parts = name.split(os.sep)
    return (os.sep.join(parts[:count]) for count in range(2, len(parts) + 1))


def _plain(name: str) -> str:
    """`normpath` keeps two slashes at the start."""
    return name[1:] if name.startswith("//") else name


def _way_in(name: str, workspace: str) -> str | None:
    """The shortest start of `name` that leads into the workspace."""
    return next((start for start in _starts(name) if within(os.path.realpath(start), workspace)), None)


def can_be_linked(name: str) -> bool:
    """The link's folder starts empty in the sandbox, so it must be none that programs need."""
    folder = os.path.dirname(name)
    return os.sep == "/" and folder not in _FULL and not any(within(folder, top) for top in _FULL_BELOW)
