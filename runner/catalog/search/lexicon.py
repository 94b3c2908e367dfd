"""Scores skills by the words that they share with a request: BM25, over several fields."""

import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from runner.catalog.search.terms import terms_of
from runner.skill.model import Skill

_SATURATION = 1.2
_LENGTH_PENALTY = 0.75
_MOST_CHARACTERS = 8000
"""Of each field."""
_WEIGHTS = {"name": 2.0, "description": 1.0, "use_when": 1.5, "tags": 1.5, "actions": 0.5, "instructions": 0.2}
_OWN_WORDS = ("name", "description", "use_when", "tags")

Counts = dict[str, dict[str, int]]
"""By field, how often each term stands there."""


def fields_of(skill: Skill) -> dict[str, str]:
    fields = {
        "name": skill.name,
        "description": skill.description,
        "use_when": "\n".join(skill.use_when),
        "not_for": "\n".join(skill.not_for),
        "tags": "\n".join(skill.tags),
        "actions": "\n".join(f"{action.name}\n{action.description}" for action in skill.actions.values()),
        "instructions": skill.instructions,
    }
    return {field: text[:_MOST_CHARACTERS] for field, text in fields.items()}


def counts_of(fields: dict[str, str]) -> Counts:
    return {field: dict(Counter(terms_of(text))) for field, text in fields.items()}


class Lexicon(NamedTuple):
    postings: dict[str, tuple[bytes, bytes]]
    """By term, the skills' numbers and what it adds to their scores. Packed, so that they load quickly."""

    @classmethod
    def of(cls, skills: Sequence[Counts]) -> "Lexicon":
        amounts: dict[str, dict[int, float]] = defaultdict(lambda: defaultdict(float))
        for field, weight in _WEIGHTS.items():
            lengths = {number: sum(each[field].values()) for number, each in enumerate(skills) if each[field]}
            usual = sum(lengths.values()) / max(len(lengths), 1)
            for number, length in lengths.items():
                worth = weight / (1 - _LENGTH_PENALTY + _LENGTH_PENALTY * length / usual)
                for term, count in skills[number][field].items():
                    amounts[term][number] += worth * count
        for number, counts in enumerate(skills):
            # In "not for scanned PDFs", it is "scanned" that counts against a skill for PDFs.
            for term in set(counts["not_for"]).difference(*(counts[field] for field in _OWN_WORDS)):
                amounts[term][number] = -_WEIGHTS["use_when"]
        return cls({term: _packed(each, len(skills)) for term, each in amounts.items()})

    def scores(self, request: str) -> dict[int, float]:
        totals: dict[int, float] = defaultdict(float)
        for term in dict.fromkeys(terms_of(request)):
            numbers, scores = self.postings.get(term, (b"", b""))
            for number, score in zip(array("I", numbers), array("f", scores), strict=True):
                totals[number] += score
        return totals


def _packed(amounts: dict[int, float], skills: int) -> tuple[bytes, bytes]:
    rarity = math.log(1 + (skills - len(amounts) + 0.5) / (len(amounts) + 0.5))
    scores = [rarity * amount / (abs(amount) + _SATURATION) for amount in amounts.values()]
    return array("I", amounts).tobytes(), array("f", scores).tobytes()
