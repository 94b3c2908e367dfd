"""Which paths a listing of the catalog depends on, and whether they are as they were."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress

from runner.base.failure import Failure
from runner.base.home import Home
from runner.catalog.callees import callees_of
from runner.catalog.catalog import Catalog, Listed
from runner.catalog.index import changed_at, index_of
from runner.catalog.plugins import SYNCED
from runner.catalog.snapshot import SETTLE_NS
from runner.skill.folder import CODEX_METADATA, OVERRIDABLE, Folder
from runner.skill.model import Skill

Stamps = dict[str, int]


def stamps_of(listing: Iterable[Listed], catalog: Catalog, home: Home, listed_at: int, approvals: str) -> Stamps:
    """A path that changed about when it was read could change again unseen, so its stamp never matches."""
    roots = [*catalog.roots, *(root.path for root in catalog.agents_roots())]
    paths = [approvals, *(path for root in roots for path in (root, *index_of(root, home).changed))]
    paths += map(str, home.installed.glob(f"*/{SYNCED}/*"))  # which hold the approvals of teams
    paths += catalog.agent_places.deciding() if catalog.agent_places else []
    for listed in listing:
        paths += _behind(listed.folder, listed.skill, catalog)
        if isinstance(listed.skill, Skill) and listed.skill.policy.calls:  # its risk is theirs too
            for each in (listed.skill, *callees_of(listed.skill, catalog.callee).values()):
                paths += [os.path.dirname(each.source), *_behind(each.source, each, catalog)]
    return {path: then if (then := changed_at(path)) < listed_at - SETTLE_NS else -1 for path in paths}


def are_current(stamps: Stamps) -> bool:
    return list(map(changed_at, stamps)) == list(stamps.values())


def _behind(source: str, skill: Skill | Failure, catalog: Catalog) -> Iterator[str]:
    """A file that is not there needs no stamp: its folder's changes when it comes."""
    names = ["SKILL.md", *OVERRIDABLE, "main.py", "scripts", CODEX_METADATA]
    with suppress(OSError, Failure):
        if isinstance(skill, Failure) or skill.is_withheld:  # any file may be the cause
            names += Folder(source).files
        else:
            for action in skill.actions.values():
                module = action.target.partition(":")[0].replace(".", os.sep)
                names.append(action.target if action.kind == "script" else f"{module}.py")
            names += (os.path.join("scripts", name) for name in os.listdir(os.path.join(source, "scripts")))
    paths = [os.path.join(source, name) for name in names]
    yield source
    if overrides := catalog.overrides_of(source):
        paths += (os.path.join(overrides, name) for name in OVERRIDABLE)
        while not os.path.exists(overrides) and overrides != os.path.dirname(overrides):
            overrides = os.path.dirname(overrides)
        yield overrides
    yield from filter(os.path.lexists, paths)
