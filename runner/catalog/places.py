"""The end of the search path: where agents keep skills. Nothing is looked at until it is asked for."""

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from runner.base.agent_places import in_project, personal
from runner.base.home import Home
from runner.base.paths import outermost, real_path, with_links_on_the_way, within
from runner.base.store import remembered
from runner.catalog.index import changed_at
from runner.catalog.plugin_versions import in_installed_versions, is_plugin_cache, register_of
from runner.catalog.snapshot import SETTLE_NS


class Root(NamedTuple):
    """A folder of the search path."""

    path: str
    """Resolved."""
    as_cache: str | None = None
    """Its name, if it is an agent's cache of plugins."""
    workspace: str = ""

    def in_use(self, names: dict[str, str]) -> dict[str, str]:
        """Those that count, of its skills by folder."""
        if not self.as_cache:
            return names
        return {each: names[each] for each in in_installed_versions(names, self.as_cache, self.path, self.workspace)}


class AgentPlaces(NamedTuple):
    workspace: str
    """Resolved."""
    environment: Mapping[str, str]

    def roots(self) -> list[Root]:
        return [
            Root(real_path(place), place if is_plugin_cache(place) else None, self.workspace)
            for place in self._named()
            if os.path.isdir(place)
        ]

    def deciding(self) -> list[str]:
        """The paths on which it depends which roots there are, and what is in use in them."""
        named = self._named()
        return named + [register_of(place) for place in named if is_plugin_cache(place)]

    def to_protect(self, home: Home) -> list[str]:
        """They, and the skills that are linked into them. One that the person is working in stays theirs to change."""
        own = personal(self.environment)  # also before they exist; a project's are protected by their names
        there = [place for place in dict.fromkeys(in_project(self.workspace) + own) if os.path.isdir(place)]
        stamps, look = list(map(changed_at, there)), partial(_with_what_is_linked, there)
        is_settled = stamps and max(stamps) < time.time_ns() - SETTLE_NS
        paths = own + (remembered(home, ("linked", there, stamps), look) if is_settled else look())
        return [path for path in dict.fromkeys(paths) if not within(self.workspace, path)]

    def _named(self) -> list[str]:
        return [*filter(self._is_no_strangers, in_project(self.workspace)), *personal(self.environment)]

    def _is_no_strangers(self, place: str) -> bool:
        """Anybody can make /tmp look like a repository."""
        try:
            owner = os.lstat(os.path.dirname(place)).st_uid
            return within(place, self.workspace) or owner in (0, os.stat(self.workspace).st_uid) or owner == os.getuid()
        except OSError:
            return True  # there is nothing yet


def _with_what_is_linked(places: list[str]) -> list[str]:
    paths = (path for place in places for path in (place, *_links_in(place)))
    return outermost(each for path in paths for each in with_links_on_the_way(path))


def _links_in(folder: str) -> Iterator[str]:
    with suppress(OSError), os.scandir(folder) as entries:
        yield from (entry.path for entry in entries if entry.is_symlink())
