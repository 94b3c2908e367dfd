"""An agent's cache of plugins has MARKETPLACE/PLUGIN/VERSION, and keeps earlier versions for a while."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable

from runner.base.nofollow import open_regular
from runner.base.paths import within


def is_plugin_cache(place: str) -> bool:
    return os.path.basename(place) == "cache"


def register_of(cache: str) -> str:
    """Claude Code's. Codex has none, and takes `local` or else the highest version."""
    return os.path.join(os.path.dirname(cache), "installed_plugins.json")


def in_installed_versions(skills: Iterable[str], cache: str, real_cache: str, workspace: str) -> list[str]:
    """Those of the folders `skills`, which lie below `real_cache`, that the agent would load in `workspace`."""
    versions = {skill: _version_holding(skill, real_cache) for skill in skills}
    by_plugin = defaultdict(list)
    for version in set(filter(None, versions.values())):
        if not os.path.exists(os.path.join(version, ".orphaned_at")):  # replaced or uninstalled
            by_plugin[os.path.dirname(version)].append(version)
    installed = {plugin: max(its, key=_rank) for plugin, its in by_plugin.items()}
    installed |= {os.path.dirname(version): version for version in _registered(cache, workspace)}
    return [
        skill
        for skill, version in versions.items()
        if not version or installed.get(os.path.dirname(version)) == version
    ]


def _version_holding(skill: str, cache: str) -> str | None:
    names = skill[len(cache) :].split(os.sep)[1:4]
    return os.path.join(cache, *names) if len(names) == 3 and "skills" not in names[1:] else None


def _rank(version: str) -> tuple[object, ...]:
    name = os.path.basename(version)
    if numbered := re.fullmatch(r"v?([0-9]+(?:\.[0-9]+)+)(-[^+]+)?(\+.*)?", name):
        return 1, [int(number) for number in numbered[1].split(".")], not numbered[2], name
    return 2 * (name == "local"), name


def _registered(cache: str, workspace: str) -> list[str]:
    """The last of a plugin's wins: other projects' come first, then the user's, then this project's."""
    try:
        with open_regular(os.path.realpath(register_of(cache))) as file:
            plugins = json.load(file)["plugins"].values()
        installs = [each for given in plugins for each in (given if isinstance(given, list) else [given])]
        installs.sort(key=lambda each: _nearness(each.get("projectPath"), workspace))
        return list(filter(os.path.isdir, (os.path.realpath(each["installPath"]) for each in installs)))
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return []  # the marks and the versions still say


def _nearness(project: str | None, workspace: str) -> int:
    if not project:
        return 0
    return len(real) if within(workspace, real := os.path.realpath(project)) else -1
