"""All that a search needs to know of a catalog, as plain data that is kept until a skill changes."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from runner.base.home import Home
from runner.base.store import keep, recall, remembered
from runner.catalog.catalog import Catalog, Listed
from runner.catalog.describe import in_brief
from runner.catalog.search.lexicon import Counts, Lexicon, counts_of, fields_of
from runner.catalog.search.stamps import Stamps, are_current, stamps_of
from runner.config.model import Config
from runner.skill.model import Skill

MOST_SUMMARY_CHARACTERS = 2000
Rate = Callable[[Skill], str]
"""Gives a skill's risk."""


class Vetting(NamedTuple):
    apply: Callable[[list[Listed]], list[Listed]]
    """Takes the words out of the skills that are not approved."""
    approvals: Path


class Entry(NamedTuple):
    brief: dict[str, Any]
    risk: str
    effects: dict[str, str]
    """By action."""
    priority: int
    summary: str
    """What an embedding model reads."""


class SearchIndex(NamedTuple):
    entries: list[Entry]
    lexicon: Lexicon
    stamps: Stamps


def current_index(
    known: SearchIndex | None, catalog: Catalog, config: Config, home: Home, rate: Rate, vetting: Vetting
) -> SearchIndex:
    # A full name must not also be a path from the current folder.
    added = (config.overrides, config.python_action, config.default_policy, sorted(config.exposed_secrets))
    places = catalog.agent_places and catalog.agent_places.deciding()
    key = ("search", catalog.roots, places, added, config.grants, config.approval, str(vetting.approvals), os.getcwd())
    if (known := known or recall(home, key)) and are_current(known.stamps):
        return known
    started, listing = time.time_ns(), vetting.apply(catalog.listing(with_agents=True))
    skills = [(each, each.skill) for each in listing if isinstance(each.skill, Skill) and each.skill.is_for_models]
    entries = [_entry(listed, skill, rate(skill)) for listed, skill in skills]
    lexicon = Lexicon.of([_counts(skill, home) for _, skill in skills])
    keep(
        home,
        key,
        index := SearchIndex(entries, lexicon, stamps_of(listing, catalog, home, started, str(vetting.approvals))),
    )
    return index


def _entry(listed: Listed, skill: Skill, risk: str) -> Entry:
    summary = " ".join([f"{skill.name.replace('-', ' ')}:", *skill.use_when, skill.description])
    effects = {name: action.effect for name, action in skill.actions.items()}
    return Entry(in_brief(listed), risk, effects, skill.priority, summary[:MOST_SUMMARY_CHARACTERS])


def _counts(skill: Skill, home: Home) -> Counts:
    fields = fields_of(skill)
    return remembered(home, ("terms", fields), lambda: counts_of(fields))
