"""Writes the plugins around an install's skills. They lie apart, so that no skill in them is installed unasked."""

import os
import posixpath
from collections import defaultdict
from functools import partial
from pathlib import Path

from runner.base.failure import Failure
from runner.base.source_url import SourceUrl
from runner.base.words import listed
from runner.catalog.plugin_root import MANIFESTS, folders_around, names_the_variable, plugin_root
from runner.catalog.plugins import copy_for
from runner.catalog.sources.revision import Entry, Revision
from runner.catalog.sources.tree import check, is_below, write_files
from runner.skill.folder import MAX_PARSED_BYTES


def write_plugins(revision: Revision, url: SourceUrl, skills: dict[str, str], draft: Path) -> list[str]:
    """`skills` has each one's folder by its path in the repository. Returns notes."""
    everything, skills = revision.entries, {revision.home_of(path): folder for path, folder in skills.items()}
    around = {folder for path in skills for folder in folders_around(path)}
    places = {
        posixpath.join(folder, MANIFESTS, name) for folder in around for name in ("plugin.json", "marketplace.json")
    }
    manifests = {entry.path: entry for entry in everything if entry.path in places and _is_readable(entry)}
    contents = dict(zip(manifests, revision.contents([*manifests.values()]), strict=True)) if manifests else {}

    members: dict[str, list[str]] = defaultdict(list)
    for path, folder in skills.items():
        if (root := plugin_root(path, contents.get, partial(_asks_for_it, folder))) is not None:
            members[root].append(path)

    markets = [entry for entry in manifests.values() if entry.path.endswith("marketplace.json")]
    wanted: dict[Entry, None] = {}
    brought, notes = [], []
    for root in sorted(members):
        entries = dict.fromkeys([*markets, *(entry for entry in everything if is_below(entry.path, root))])
        try:
            check(url, [*(wanted | entries)])
        except Failure as failure:
            cause = failure.error.removeprefix(f"{url} cannot be installed. ")
            notes.append(f"The plugin {root or '.'} is left out, so its skills run without it. {cause}")
        else:
            wanted |= entries
            brought.append(root)
    if brought:
        copy = copy_for(url.repository_folder(draft), url.path)
        write_files(revision, [*wanted], copy, lambda name: next((r for r in brought if is_below(name, r)), name))
        if (home := revision.home_of(url.path)) != url.path:  # a skill looks for itself in the copy by its own path
            (link := copy / url.path).parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(os.path.relpath(copy / home, link.parent), target_is_directory=True)
        which = "they come in its bundle" if url.is_bucket else listed([root or "." for root in brought])
        notes.append(f"A skill in a plugin can read and run its files: {which}.")
    return notes


def _asks_for_it(folder: str) -> bool:
    try:
        return names_the_variable(folder)
    except Failure:  # it is too large to load
        return False


def _is_readable(entry: Entry) -> bool:
    return not (entry.is_link or entry.is_submodule) and entry.size <= MAX_PARSED_BYTES
