"""Ranks the skills of a catalog for a request."""

import copy
import heapq
import os
import threading
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from runner.base.failure import Failure
from runner.base.home import Home
from runner.base.words import clipped, printable
from runner.catalog.catalog import Catalog
from runner.catalog.search.index import Entry, Rate, SearchIndex, Vetting, current_index
from runner.catalog.search.meaning import Meaning
from runner.config.model import Config
from runner.policy.model import SEVERITIES
from runner.skill.model import EFFECTS

MOST_QUERY_CHARACTERS = 2000
FEW_PATHS, LOOK_SECONDS = 1000, 1
"""Looking for edits costs far more than searching, so a large catalog is looked at only this often."""
_MEANING_WEIGHT = 10
_PRIORITY_STEP = 0.02


class Wanted(NamedTuple):
    tags: Sequence[str] = ()
    effect: str | None = None
    risk: str | None = None
    limit: int = 5

    def check(self) -> None:
        for name, given, choices in (("effect", self.effect, EFFECTS), ("risk", self.risk, SEVERITIES)):
            if given is not None and given not in choices:
                raise _wrong(f"There is no {name} {clipped(repr(given))}.", f"Give one of {', '.join(choices)}.")
        if type(self.limit) is not int or self.limit < 1:
            raise _wrong(f"The limit cannot be {clipped(repr(self.limit))}.", "Give a whole number from 1.")

    def actions_of(self, entry: Entry) -> list[str]:
        allowed = _up_to(self.effect, EFFECTS)
        return [name for name, effect in entry.effects.items() if effect in allowed]

    def admits(self, entry: Entry) -> bool:
        return (
            (not self.risk or entry.risk in _up_to(self.risk, SEVERITIES))
            and (not self.effect or not entry.effects or bool(self.actions_of(entry)))
            and (not self.tags or set(map(str.casefold, self.tags)) <= set(map(str.casefold, entry.brief["tags"])))
        )


class Finder:
    """Safe to use from many threads."""

    def __init__(self, catalog: Catalog, config: Config, home: Home, rate: Rate, vetting: Vetting) -> None:
        self._vetting = vetting
        self._catalog, self._config, self._home, self._rate = catalog, config, home, rate
        self._model = os.path.expanduser(os.environ.get("RUNNER_SEARCH_MODEL", ""))
        self._index: SearchIndex | None = None
        self._meaning: Meaning | None = None
        self._next_look = 0.0
        self._lock = threading.Lock()

    def search(self, query: str, wanted: Wanted) -> list[dict[str, Any]]:
        if not isinstance(query, str):
            raise _wrong("The query is not text.", "Say in a few words what is to be done.")
        wanted.check()
        with self._lock:
            if not (index := self._index) or time.monotonic() >= self._next_look:
                self._index = index = current_index(
                    index, self._catalog, self._config, self._home, self._rate, self._vetting
                )
                self._next_look = time.monotonic() + LOOK_SECONDS * (len(index.stamps) > FEW_PATHS)
            scores = self._scores(printable(query[:MOST_QUERY_CHARACTERS]).strip(), index)
        entries = index.entries
        ranked = (
            (-score * (1 + _PRIORITY_STEP * entries[number].priority), -entries[number].priority, number)
            for number, score in scores.items()
            if wanted.admits(entries[number])
        )
        return [_hit(entries[number], -score, wanted) for score, _, number in heapq.nsmallest(wanted.limit, ranked)]

    def _scores(self, query: str, index: SearchIndex) -> dict[int, float]:
        if not (query and index.entries):
            return dict.fromkeys(range(len(index.entries)), 0.0)
        scores = index.lexicon.scores(query)
        if self._model:
            self._meaning = self._meaning or Meaning(self._model, self._home)
            cosines = self._meaning.similarities(query, [entry.summary for entry in index.entries])
            scores = {number: scores.get(number, 0) + _MEANING_WEIGHT * each for number, each in enumerate(cosines)}
        above_all = 2 * max([*scores.values(), 1])  # whatever the priorities
        scores |= {number: above_all for number, entry in enumerate(index.entries) if entry.brief["name"] == query}
        return {number: score for number, score in scores.items() if score > 0}


def _hit(entry: Entry, score: float, wanted: Wanted) -> dict[str, Any]:
    found = {"actions": wanted.actions_of(entry), "score": round(score, 3), "risk": entry.risk}
    return copy.deepcopy(entry.brief) | found


def _up_to(most: str | None, scale: Sequence[str]) -> Sequence[str]:
    return scale[: scale.index(most) + 1] if most else scale


def _wrong(error: str, advice: str) -> Failure:
    return Failure("invalid_params", error, advice)
