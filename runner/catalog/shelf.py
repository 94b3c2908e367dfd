"""What the skills below one folder of the search path were parsed to, for a listing.

It is one value in the cache, since a file for each skill takes longer to write and to read than the skill to parse.
"""

import time
from collections.abc import Callable

from runner.base.home import Home
from runner.base.store import keep, recall
from runner.catalog.snapshot import SETTLE_NS
from runner.skill.folder import Folder
from runner.skill.model import Skill

Parsed = Skill | str
"""A skill, or what is wrong with it."""
_Kept = dict[str, tuple[str, Parsed]]
"""By folder: how its files looked, and what came of them."""


class Shelf:
    def __init__(self, home: Home, key: object) -> None:
        """`key` holds all that parsing depends on, but for the skills' files."""
        self._home, self._key = home, ("listed", key)
        self._before: _Kept | None = None
        self._now: _Kept = {}
        self._has_news = False

    def parsed(self, folder: Folder, parse: Callable[[], Parsed]) -> Parsed:
        if self._before is None:
            self._before = recall(self._home, self._key) or {}
        looks = repr((sorted((name, *file) for name, file in folder.files.items()), sorted(folder.links.items())))
        if not (known := self._before.get(folder.path)) or known[0] != looks:
            settled_at = time.time_ns() - SETTLE_NS
            known = looks, parse()
            if any(file.changed_ns >= settled_at for file in folder.files.values()):
                return known[1]
            self._has_news = True
        self._now[folder.path] = known
        return known[1]

    def put_away(self) -> None:
        """Keeps the skills that were asked for, and no others."""
        if self._has_news or len(self._now) < len(self._before or ()):
            keep(self._home, self._key, self._now)
