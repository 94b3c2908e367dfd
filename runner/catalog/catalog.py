"""Finds skills on the search path and loads them."""

import hashlib
import os
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from runner.base.failure import Failure
from runner.base.home import Home
from runner.base.home_faults import fault_of_home
from runner.base.paths import absolute, real_path, with_links_on_the_way, within
from runner.base.store import remembered
from runner.base.units import size_text
from runner.base.words import clipped, did_you_mean, listed
from runner.catalog import plugins
from runner.catalog.index import index_of, is_skill
from runner.catalog.places import AgentPlaces, Root
from runner.catalog.releases import WORKING, Releases
from runner.catalog.shelf import Parsed, Shelf
from runner.catalog.snapshot import Unchanged, take_snapshot
from runner.config.model import Config
from runner.policy.ceiling import with_limits_lowered
from runner.policy.model import Policy
from runner.policy.stored import restored
from runner.skill.code_action import with_python_action
from runner.skill.folder import OVERRIDABLE, Folder
from runner.skill.model import Plugin, Skill, invalid_skill

IN_WORKSPACE = ("skills", os.path.join(".agents", "skills"), os.path.join(".claude", "skills"))
_HOLDS_THE_WORKSPACE = "that would show it the workspace. Call it from a folder outside the plugin"
_NOT_APPROVED = "its approval does not cover that. Approve it again"


class Listed(NamedTuple):
    folder: str
    name: str
    full_name: str
    """`SOURCE/NAME`, which means this skill whatever else has its name."""
    skill: Skill | Failure
    shadowed_by: str | None


def search_path(given: Sequence[str], config: Config, workspace: str, home: Home) -> list[str]:
    usual = (os.path.join(workspace, folder) for folder in IN_WORKSPACE)
    return [*chosen_folders(given, config), *map(absolute, (str(home.installed), *usual))]


def chosen_folders(given: Sequence[str], config: Config) -> list[str]:
    """The start of the search path, which somebody has named."""
    from_environment = filter(None, os.environ.get("SKILL_PATH", "").split(os.pathsep))
    return list(map(absolute, (*given, *from_environment, *config.skill_paths)))


class Catalog:
    def __init__(
        self,
        roots: list[str],
        config: Config,
        home: Home,
        workspace: str | None = None,
        agent_places: AgentPlaces | None = None,
    ) -> None:
        """A name is looked up in `agent_places` only when it means nothing else."""
        self.roots = list(dict.fromkeys(map(real_path, roots)))
        self._own_roots = [Root(path) for path in self.roots]
        self.agent_places, self._always_lists_agents = agent_places, config.agents.places == "everywhere"
        self._overrides = config.overrides
        default = config.default_policy  # its limits are defaults too, and so give way to a lower ceiling
        self._default = default and default._replace(policy=with_limits_lowered(default.policy, config.ceiling))
        self._with_python = [os.path.realpath(folder) for folder in config.python_action]
        self._home, self._workspace = home, workspace
        self._installed = Path(real_path(str(home.installed)))
        self._operators = [*map(str, home), *filter(None, [config.path, config.approvals, config.overrides])]
        self._listing = threading.Lock()
        self._unchanged = _unchanged_under(home, self._default, *self._with_python)
        self.may_bring_plugin: Callable[[Skill], bool] = lambda _skill: True
        """A host puts here what asks the skill's approval."""
        self.falling_back: Callable[[str, Callable[[], Skill]], Skill] = lambda _source, load: load()
        """A server puts here what serves the last good version when loading fails."""
        self.with_grants: Callable[[Skill], Skill] = lambda skill: skill
        """A host puts here what adds a skill's grants."""
        self._granted = config.grants.keys()

    @property
    def home(self) -> Home:
        return self._home

    def find(self, reference: str) -> Skill:
        """What `NAME`, `SOURCE/NAME` or a folder names: as it lies there, or with `@VERSION` as it was released."""
        source, version = self.split(reference)
        return self._at(Releases(source, self._home), version) if version else self.working(source)

    def serving(self, reference: str, conversation: str | None = None) -> Skill:
        """What a call gets. Once a skill is released that is its live version, or for some conversations its canary."""
        return self.with_grants(self._served(reference, conversation))

    def _served(self, reference: str, conversation: str | None) -> Skill:
        source, version = self.split(reference)
        releases = Releases(source, self._home)
        releases.require_offered(version)
        return self._at(releases, version or releases.serving(conversation))

    def split(self, reference: str) -> tuple[str, str | None]:
        """The source and the version."""
        name, at, version = reference.rpartition("@")
        if not (name and at) or "/" in version or is_skill(reference):
            name, version = reference, ""
        return real_path(self.locate(name)), version or None

    def _at(self, releases: Releases, version: str | None) -> Skill:
        if version and (release := releases.versions.get(version)):
            return self._released(releases.source, version, release, releases.copy_of(version))
        skill = self.working(releases.source)
        if version not in (None, WORKING, skill.version):
            known = listed(list(dict.fromkeys(filter(None, [skill.version, *releases.versions])))) or "no version"
            error = f"{skill.name} has no version {clipped(str(version))}; it has {known}."
            raise Failure("unknown_skill", error, f"Call {skill.name} without a version.")
        is_taken = version == WORKING and skill.version in releases.versions  # so that no release is blamed for it
        return skill._replace(version=f"{skill.version}+{WORKING}") if is_taken else skill

    def working(self, source: str) -> Skill:
        return self._or_last_good(source, self._frozen)

    def with_files(self, source: str, files: dict[str, bytes]) -> Skill:
        """As it would be with those in place of its overrides."""
        import copy
        import tempfile

        trial = copy.copy(self)
        with tempfile.TemporaryDirectory() as trial._overrides:
            (folder := Path(trial.overrides_of(source) or "")).mkdir(parents=True)
            for name, content in files.items():
                (folder / name).write_bytes(content)
            return trial._frozen(source)

    def _or_last_good(self, source: str, load: Callable[[str], Skill]) -> Skill:
        """The last good version may be from under another `default_policy`, which it must not keep."""
        skill = self.falling_back(source, partial(load, source))
        name, policy = self._default or ("", Policy())
        return skill._replace(policy=policy, default_policy=name) if skill.default_policy else skill

    def _released(self, source: str, version: str, release: dict[str, Any], copy: str) -> Skill:
        plugin = release.get("plugin", {})
        inner = plugin.get("inner", "")
        with self._loading(os.path.normpath(os.path.join(copy, inner))) as folder:
            skill = alone = self._alone(source, folder)
            if plugin:
                skill = self._with_plugin(alone, plugins.Found(copy, inner), folder, [])
        if skill.digest != release["digest"]:
            raise invalid_skill(copy, f"This copy of version {version} has been altered.")
        policy = skill.policy if skill.default_policy else restored(release["policy"])
        skill, alone = (each._replace(policy=policy, is_release=True) for each in (skill, alone))
        if not skill.plugin:
            return skill
        brought = skill.plugin._replace(source=plugin["source"], alone=alone)
        if (workspace := self._workspace_in(brought.source, source)) and brought.holds(workspace):
            return _without_plugin(alone, brought.source, _HOLDS_THE_WORKSPACE)
        if inner and not self.may_bring_plugin(alone):
            return _without_plugin(alone, brought.source, _NOT_APPROVED)
        return skill._replace(plugin=brought)

    def agents_roots(self) -> list[Root]:
        by_path = {root.path: root for root in (self.agent_places.roots() if self.agent_places else ())}
        return [root for path, root in by_path.items() if path not in self.roots]

    def listing(self, with_agents: bool = False) -> list[Listed]:
        """Every skill, in the order in which names are looked up. A broken one is listed with its failure.

        Those in the agents' places come only to a caller that asks for them, unless the operator says otherwise.
        """
        loaded: dict[str, Skill | Failure] = {}
        meanings: Counter[tuple[str, str]] = Counter()
        found: dict[str, Listed] = {}
        first: dict[str, str] = {}
        # In two parts, so that the second changes no full name in the first.
        for roots in (self._own_roots, self.agents_roots() if with_agents or self._always_lists_agents else []):
            with self._listing:  # so that a second one finds in the cache what the first has parsed
                entries = [entry for root in roots for entry in self._entries(root, loaded)]
            meanings.update((source, name) for entry, _ in entries for source in entry.sources for name in entry.names)
            for entry, source in entries:
                if source in found:
                    continue
                full_names = (f"{each}/{entry.name}" for each in entry.sources if meanings[each, entry.name] == 1)
                full_name = next((each for each in full_names if not is_skill(each)), entry.folder)
                skill = self._listed(source, loaded[source])
                found[source] = Listed(source, entry.name, full_name, skill, first.get(entry.name))
                first.setdefault(entry.name, full_name)
        return list(found.values())

    def places(self) -> list[str]:
        """Every folder whose files could become part of a skill on the search path."""
        links = (link for root in self.roots for link in index_of(root, self._home).links)
        of_agents = self.agent_places.to_protect(self._home) if self.agent_places else []
        return self.roots + [each for link in links for each in with_links_on_the_way(link)] + of_agents

    def _entries(self, root: Root, loaded: dict[str, Skill | Failure]) -> list[tuple["_Entry", str]]:
        """Each with its source, by which it is put into `loaded` as it lies there.

        One that lies directly in `root` under its own name comes before any other with that name.
        """
        shelf, real_parent = Shelf(self._home, (root.path, self._default)), cache(os.path.realpath)

        @cache
        def load(folder: str) -> str:
            parent, name = os.path.split(folder)
            is_plain = name and os.name != "nt" and not os.path.islink(folder)
            source = os.path.join(real_parent(parent), name) if is_plain else os.path.realpath(folder)
            if source not in loaded:
                loaded[source] = self._as_it_lies(source, shelf)
            return source

        def name_of(folder: str) -> str | None:
            return skill.name if isinstance(skill := loaded[load(folder)], Skill) else None

        names = root.in_use(index_of(root.path, self._home, name_of).names)
        entries = [(_Entry(root.path, *pair), load(pair[0])) for pair in names.items()]
        shelf.put_away()
        return sorted(entries, key=lambda each: each[0].folder != os.path.join(root.path, each[0].name))

    def _listed(self, source: str, as_it_lies: Skill | Failure) -> Skill | Failure:
        def working(_source: str) -> Skill:
            if isinstance(as_it_lies, Failure):
                raise as_it_lies
            return as_it_lies

        try:
            if source in self._granted:  # whether they hold depends on its digest
                return self.serving(source)
            releases = Releases(source, self._home)
            return self._at(releases, releases.serving(None)) if releases.live else self._or_last_good(source, working)
        except Failure as failure:
            return failure

    def overrides_of(self, source: str) -> str | None:
        """They mirror the skill's own path, so that no other skill can claim them by a name."""
        return self._overrides and os.path.join(self._overrides, source.replace(":", "").lstrip(os.sep))

    def overridden_in(self, source: str) -> list[str]:
        folder = self.overrides_of(source)
        return [name for name in OVERRIDABLE if folder and os.path.isfile(os.path.join(folder, name))]

    def callee(self, caller: Skill, name: str, conversation: str | None = None) -> Skill:
        """A skill under `calls`: on the search path, or else beside the caller. Never in the current folder.

        Nor in the agents' places, so that a policy means the same to every front.
        """
        roots = [*self._own_roots, Root(os.path.dirname(caller.source))]
        if not (folder := self._search(name, roots, deep=len(self.roots))):
            error = f"There is no skill '{clipped(name)}' on the search path, or beside {caller.name}."
            raise Failure("unknown_skill", error, "Ask the operator to add it.", fix_by="operator")
        return self._served(os.path.realpath(folder), conversation)  # its grants are not for its callers

    def _search(self, name: str, roots: list[Root], deep: int) -> str | None:
        """The first `deep` roots are searched below their top too."""
        source, _, bare = name.replace(os.sep, "/").rstrip("/").rpartition("/")
        for number, root in enumerate(roots if bare not in ("", ".", "..") else ()):
            direct = os.path.join(root.path, bare)
            if source in ("", root.path, os.path.basename(root.path)) and is_skill(direct):
                return direct
            if number < deep and (found := self._nested(root, source, bare)):
                return found
        return None

    def locate(self, name: str) -> str:
        source, _, bare = name.replace(os.sep, "/").rstrip("/").rpartition("/")
        if (source or name.startswith((".", "/", "~"))) and is_skill(path := os.path.expanduser(name)):
            return path
        if found := self._search(name, self._own_roots, len(self.roots)):
            return found
        if is_skill(name):
            return name
        if found := self._search(name, of_agents := self.agents_roots(), len(of_agents)):
            return found
        if folder := next(filter(os.path.isdir, [*(os.path.join(root, name) for root in self.roots), name]), None):
            advice = "Name a skill's own folder, or add that file, spelt in just that way."
            raise Failure("unknown_skill", f"{clipped(folder)} has no SKILL.md.", advice)
        hint = did_you_mean(bare, [name for root in self._own_roots + of_agents for name in self._in(root).values()])
        error = f"There is no skill '{clipped(name)}' on the search path.{hint}"
        raise Failure("unknown_skill", error, "Choose one that `runner list` shows, or give a skill's folder.")

    def _in(self, root: Root) -> dict[str, str]:
        return root.in_use(index_of(root.path, self._home).names)

    def _nested(self, root: Root, source: str, name: str) -> str | None:
        """By the name that it gives itself, or else by its folder's."""
        names, path = self._in(root), root.path
        named = [folder for folder, its_name in names.items() if its_name == name]
        named += [folder for folder in names if folder.endswith(os.sep + name)]
        return next((each for each in named if source in ("", path, *_Entry(path, each, name).sources)), None)

    def _as_it_lies(self, source: str, shelf: Shelf) -> Skill | Failure:
        try:
            with self._loading(source) as folder:
                parsed = shelf.parsed(folder, partial(self._parse, source, folder))
                return _with_link_warnings(self._usable(source, parsed), folder.outward_links)
        except Failure as failure:
            return failure

    def _frozen(self, source: str) -> Skill:
        with self._loading(source) as folder:
            skill = self._alone(source, folder)
            found = plugins.find_plugin(source, self._installed, lambda: plugins.asks_for_plugin(skill, self._home))
        return self._with_what_it_may_bring(skill, found, folder) if found else skill

    def _alone(self, source: str, folder: Folder) -> Skill:
        return self._unchanged.or_else(source, folder, partial(self._snapshot_of, source, folder))

    def _snapshot_of(self, source: str, folder: Folder) -> Skill:
        snapshot = take_snapshot(folder, self._home)
        skill = self._parsed(("skill", source, snapshot.name), source, str(snapshot))
        return _with_link_warnings(skill, folder.outward_links)._replace(digest=snapshot.name, snapshot=str(snapshot))

    def _with_what_it_may_bring(self, alone: Skill, found: plugins.Found, folder: Folder) -> Skill:
        """Whatever is wrong with the plugin, the skill still runs."""
        if not found.inner:
            return self._with_plugin(alone, found, folder, [])
        if (workspace := self._workspace_in(found.root, alone.source)) == found.root:
            return _without_plugin(alone, found.root, _HOLDS_THE_WORKSPACE)
        if within(os.path.realpath(os.path.expanduser("~")), found.root):
            return _without_plugin(alone, found.root, "it holds the home folder")
        if not self.may_bring_plugin(alone):
            return _without_plugin(alone, found.root, _NOT_APPROVED)
        try:
            temporary = os.environ.get("TMPDIR") or "/tmp"  # where a server has its callers' workspaces
            left_out = [*map(os.path.realpath, [*self._operators, temporary]), *filter(None, [workspace])]
            skill = self._with_plugin(alone, found, folder, left_out)
        except OSError as error:
            return _without_plugin(alone, found.root, f"it cannot be copied ({str(error).rstrip('.')})")
        except Failure as failure:
            if failure.code != "invalid_skill":
                raise
            most = f"{plugins.MAX_FILES:,} files or {size_text(plugins.MAX_BYTES)}"
            return _without_plugin(alone, found.root, f"it has over {most}")
        return skill._replace(plugin_note="The workspace lies in its plugin, and is left out." if workspace else "")

    def _with_plugin(self, alone: Skill, found: plugins.Found, folder: Folder, left_out: list[str]) -> Skill:
        if not found.inner:
            return alone._replace(plugin=Plugin(found.root, "", alone.snapshot, alone))
        files = plugins.plugin_files(found, folder, left_out)
        snapshot = take_snapshot(files, self._home)
        key = ("skill", alone.source, snapshot.name, found.inner)
        skill = self._parsed(key, alone.source, alone.snapshot, (str(snapshot), found.inner))
        links = [name for name in folder.outward_links if f"{found.inner}/{name}" not in files.links]
        return _with_link_warnings(skill, links)._replace(
            digest=hashlib.sha256(ascii((snapshot.name, found.inner)).encode()).hexdigest(),
            snapshot=str(snapshot / found.inner),
            plugin=Plugin(found.root, found.inner, str(snapshot), alone),
        )

    def _workspace_in(self, plugin: str, source: str) -> str | None:
        """The workspace, if the plugin would show some of it that the skill's own folder does not."""
        workspace = self._workspace
        return workspace if workspace and within(workspace, plugin) and not within(workspace, source) else None

    def _parsed(self, key: object, source: str, folder: str, plugin: tuple[str, str] | None = None) -> Skill:
        parse = partial(self._parse, source, folder, plugin)
        return self._usable(source, remembered(self._home, (key, self._default), parse))

    def _parse(self, source: str, folder: Folder | str, plugin: tuple[str, str] | None = None) -> Parsed:
        from runner.skill.parse import parse_skill

        try:
            in_plugin = (Folder(plugin[0]), plugin[1]) if plugin else None
            return parse_skill(Folder(folder) if isinstance(folder, str) else folder, source, in_plugin, self._default)
        except (ValueError, RecursionError) as error:
            return str(error)

    def _usable(self, source: str, outcome: Parsed) -> Skill:
        if isinstance(outcome, str):
            raise invalid_skill(source, outcome)
        return with_python_action(outcome) if any(within(source, top) for top in self._with_python) else outcome

    @contextmanager
    def _loading(self, source: str) -> Iterator[Folder]:
        try:
            folder = Folder(source, self.overrides_of(source))
            if needed := [name for name in ("SKILL.md", *OVERRIDABLE) if name in folder.outward_links]:
                remedy = "Copy the file in, or link the whole folder."
                raise invalid_skill(source, f"{needed[0]} is a link that leaves the skill. {remedy}")
            yield folder
        except OSError as error:
            raise fault_of_home(error) or invalid_skill(source, error) from None


@lru_cache(8)
def _unchanged_under(*_what_loading_depends_on: object) -> Unchanged:
    """A daemon makes a catalog for each command."""
    return Unchanged()


def _with_link_warnings(skill: Skill, links: list[str]) -> Skill:
    left_out = (f"{name} is left out, because it is a link that leaves the skill." for name in links)
    return skill._replace(warnings=(*skill.warnings, *left_out)) if links else skill


def _without_plugin(alone: Skill, plugin: str, why: str) -> Skill:
    return alone._replace(plugin_note=f"It runs without its plugin in {plugin}, because {why}.")


class _Entry(NamedTuple):
    root: str
    folder: str
    name: str

    @property
    def names(self) -> set[str]:
        return {self.name, os.path.basename(self.folder)}

    @property
    def sources(self) -> list[str]:
        """What may stand for SOURCE: the name of a folder on the way to it, the nearest first, or that whole way."""
        between = self.folder[len(self.root) :].split(os.sep)[1:-1]
        return list(dict.fromkeys(filter(None, [*reversed(between), os.path.basename(self.root), "/".join(between)])))
