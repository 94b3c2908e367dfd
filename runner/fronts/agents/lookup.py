"""The folder that an agent means by a skill's name."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from runner.base.agent_places import in_project, personal
from runner.base.home import Home
from runner.base.paths import within
from runner.catalog.index import index_of, is_skill
from runner.catalog.places import Root
from runner.catalog.plugin_versions import is_plugin_cache
from runner.fronts.agents.skill_folders import plugin_of

_OWN = {"claude-code": ("claude",), "codex": ("codex", ".agents"), "gemini": ("gemini", ".agents")}
_OF_ANY = (".agents", ".claude", ".codex", ".gemini", ".cursor", "opencode", ".github")


def folders_named(names: list[str], agent: str, project: str, cwd: str) -> list[list[str]]:
    """For each name, all that could be meant. The one that the agent prefers comes first."""
    home, own, shared = Home.locate(), personal(os.environ), [*in_project(cwd), *in_project(project)]
    places = [*own, *shared] if agent == "claude-code" else [*shared, *own]
    places = [place for place in dict.fromkeys(places) if _is_of(agent, place)]
    skills = dict(pair for place in places for pair in _skills_in(place, project, home))
    found = [_meant(name, skills) for name in names]
    if agent == "claude-code" and not all(found):
        further = [*_given_to_claude_code(project), *_marketplaces(own)]
        skills = dict(pair for place in further for pair in _skills_in(place, project, home))
        skills |= {at: name for at, name in _skills_in(project, project, home) if "/.claude/skills/" in at}
        found = [folders or _meant(name, skills) for name, folders in zip(names, found, strict=True)]
    return found


def _is_of(agent: str, place: str) -> bool:
    """A place that a variable has moved may be anybody's."""
    owner = next((part for part in reversed(Path(place).parts) if part in _OF_ANY), None)
    return not owner or any(mark in owner for mark in _OWN[agent])


def _skills_in(place: str, project: str, home: Home) -> Iterator[tuple[str, str]]:
    """Each one's folder as the agent spells it, and its name."""
    root = Root(os.path.realpath(place), place if is_plugin_cache(place) else None, project)
    for folder, name in root.in_use(index_of(root.path, home).names).items():
        yield place + folder[len(root.path) :], name


def _meant(given: str, skills: dict[str, str]) -> list[str]:
    """`given` is `NAME`, `PLUGIN:NAME`, `FOLDER:NAME` or, from Codex, a path."""
    if given.endswith("/SKILL.md"):
        return [folder] if is_skill(folder := os.path.dirname(given)) else []
    scope, _, bare = (whole := given.strip().removeprefix("/").casefold()).rpartition(":")

    def distance(folder: str) -> tuple[bool, bool]:
        is_in_scope = scope in _plugin_names(folder) or f"/{scope}/" in folder.casefold()
        return not is_in_scope if scope else bool(plugin_of(folder)), os.path.basename(folder).casefold() != bare

    def is_meant(folder: str) -> bool:
        return not {bare, whole}.isdisjoint([skills[folder].casefold(), os.path.basename(folder).casefold()])

    return sorted(filter(is_meant, skills), key=distance)


def _plugin_names(skill: str) -> list[str]:
    with suppress(OSError, ValueError, LookupError, TypeError):
        return [str(json.loads(Path(plugin_of(skill), ".claude-plugin/plugin.json").read_bytes())["name"]).casefold()]
    return []


def _given_to_claude_code(project: str) -> Iterator[str]:
    """With --plugin-dir or --add-dir."""
    import psutil

    with suppress(psutil.Error, ValueError):
        process, flag = psutil.Process(int(os.environ.get("CLAUDE_PID", ""))), ""
        for word in process.cmdline():
            flag, _, word = word.partition("=") if word.startswith("-") else (flag, "", word)
            if word and flag in ("--plugin-dir", "--add-dir"):
                folder = os.path.normpath(os.path.join(project, os.path.expanduser(word)))
                yield folder if flag == "--plugin-dir" else os.path.join(folder, ".claude/skills")


def _marketplaces(places: list[str]) -> Iterator[str]:
    """The plugins of one that is a local folder are loaded from there."""
    for cache in filter(is_plugin_cache, places):
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
            known = json.loads(Path(cache).with_name("known_marketplaces.json").read_bytes())
            folders = (each["installLocation"] for each in known.values())
            yield from (folder for folder in folders if not within(folder, os.path.dirname(cache)))
