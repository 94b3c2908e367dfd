"""What a skill needs to have installed."""

import os
import posixpath
import re
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

from runner.base.failure import Failure
from runner.base.yamlfile import BadFile
from runner.packages.model import ForUv, Needs
from runner.skill.folder import Folder
from runner.skill.manifest import NeedsSection
from runner.skill.memo import Memo
from runner.skill.model import WITHOUT_HEADERS, Action, Part
from runner.skill.program_or_helper import modules_used, stem_of
from runner.skill.project import Project, project_in_script, project_in_toml
from runner.skill.scripts import Scripts
from runner.skill.shebang import JAVASCRIPT, Launch, launch_of, text_of
from runner.skill.uv_needs import UvNeeds

MAX_REQUIREMENT_FILES = 50
MAX_REQUIREMENT_BYTES = 16 * 2**20
_UV = {"uv", "uvx"}
_STARTS_NODE = re.compile(r"\b(node|npx|tsx)[\"' ]")


InPlugin = tuple[Folder, str]
"""The plugin that a skill brings, and the skill's path in it."""


class AllNeeds(NamedTuple):
    """These become the Skill's fields of the same names."""

    python: str | None
    programs: tuple[str, ...]
    apt: tuple[str, ...]
    needs: Needs
    parts: dict[str, Part]


class _Script(NamedTuple):
    path: str
    text: str
    launch: Launch
    project: Project | None


def needs_of(
    folder: Folder,
    in_scripts: Scripts,
    stated: NeedsSection,
    actions: dict[str, Action],
    in_plugin: InPlugin | None = None,
) -> AllNeeds:
    """Raises BadFile."""
    sources, uv = _Sources(folder, in_scripts, stated), UvNeeds(*(in_plugin or (folder, "")))
    scripts = {name: sources.run_by(action) for name, action in actions.items()}
    of_uv = {name: uv.of(each[0].path) for name, each in scripts.items()}
    apart = _apart(actions, sources, scripts, of_uv)
    shared = [name for name in actions if name not in apart]
    whole = sources.needs([script for name in shared for script in scripts[name]])
    parts = {name: sources.needs(each) for name, each in scripts.items()} if len(scripts) > 1 or apart else {}
    if whole.needs.lock is not None:  # it pins the Python packages of all actions as one
        for name in apart:
            own = parts[name]
            if own.needs.listed or own.needs.faults:  # on top of the lock, as if uv ran it
                of_uv[name] = [Project(own.python, own.needs.listed, own.needs.faults), *(of_uv[name] or ())]
        parts = {
            name: whole._replace(
                programs=part.programs,
                needs=whole.needs._replace(npm_files=part.needs.npm_files, npm_tools=part.needs.npm_tools),
            )
            for name, part in parts.items()
        }
    for_all: list[Project] | None = [] if _UV & set(stated.programs) else None
    parts = {name: _with_uv(part, of_uv[name], for_all)._replace(apart=name in apart) for name, part in parts.items()}
    whole = _with_uv(whole, for_all, *(of_uv[name] for name in shared))
    if stated.browsers and any(part.needs.drive_a_browser for part in parts.values()):
        whole, parts = _without_idle_browsers(whole), {name: _without_idle_browsers(parts[name]) for name in parts}
    if whole.needs.lock is None and (whole.needs.listed or whole.needs.uv):
        bare = sources.needs([script._replace(project=None) for name in shared for script in scripts[name]])
        parts[WITHOUT_HEADERS] = whole._replace(python=bare.python, needs=bare.needs)
    others = {name: part for name, part in parts.items() if part != whole}
    return AllNeeds(whole.python, whole.programs, tuple(stated.apt), whole.needs, others)


def _apart(
    actions: dict[str, Action],
    sources: "_Sources",
    scripts: dict[str, list[_Script]],
    of_uv: dict[str, list[Project] | None],
) -> list[str]:
    """The scripts at the root that need more than a lock or an image that was made for the rest of the skill has."""
    if not (at_root := [name for name, action in actions.items() if action.at_root]):
        return []
    main = [script for name in actions if name not in at_root for script in scripts[name]]
    rest = sources.needs(main)
    if not (main or _is_locked(rest.needs)):
        return []
    return [name for name in at_root if of_uv[name] is not None or sources.needs([*main, *scripts[name]]) != rest]


def _without_idle_browsers(part: Part) -> Part:
    return part if part.needs.drive_a_browser else part._replace(needs=part.needs._replace(browsers=()))


def _is_locked(needs: Needs) -> bool:
    if needs.lock is None:
        return False
    from runner.packages.lockfile import is_current

    try:
        return is_current(needs._replace(allow_urls=True))
    except Failure:  # an install will say so
        return False


def _with_uv(part: Part, *users: list[Project] | None) -> Part:
    if all(each is None for each in users):
        return part
    projects = [project for each in users for project in each or ()]
    listed = dict.fromkeys(item for project in projects for item in project.requirements)
    uv = ForUv(tuple(listed), tuple(fault for project in projects for fault in project.faults))
    versions = (
        each for python in (part.python, *(each.python for each in projects)) for each in (python or "").split(",")
    )
    programs = tuple(name for name in part.programs if name not in _UV)  # the runner supplies them
    return Part(",".join(dict.fromkeys(filter(None, versions))) or None, programs, part.needs._replace(uv=uv))


class _Sources:
    """Reads each file once."""

    def __init__(self, folder: Folder, in_scripts: Scripts, stated: NeedsSection) -> None:
        self._folder, self._stated = folder, stated
        self._scripts = {path: _script(path, text) for path, (_, text) in in_scripts.items()}
        self._by_word: dict[str, list[_Script]] = {}
        """Those that have needs of their own, by what another script would call them."""
        for each in self._scripts.values():
            if each.project or _is_js(each):
                for word in (posixpath.basename(each.path), f"import {stem_of(each.path)}"):
                    self._by_word.setdefault(word, []).append(each)
        self._lock = folder.read("requirements.lock", MAX_REQUIREMENT_BYTES + 1)
        self._requirement_files = Memo(partial(_requirement_files, folder))
        self._project_in_toml = Memo[tuple[str, bytes], Project](lambda file: project_in_toml(*file))
        self._base_names = {name.rpartition("/")[2] for name in (*folder.files, *folder.links)}
        self._read: dict[str, bytes | None] = {}

    def run_by(self, action: Action) -> list[_Script]:
        """Its own file, and the scripts that this may import or start. A script's own header is the whole truth."""
        path = action.target if action.kind == "script" else action.target.partition(":")[0].replace(".", "/") + ".py"
        own = self._scripts.get(path) or _script(path, text_of(self._folder.read(path)))
        if own.project or not self._by_word:
            return [own]
        words = {*re.findall(r"[\w.-]+", own.text), *(f"import {stem}" for stem in modules_used("python3", own.text))}
        return [own, *(each for word in sorted(words & self._by_word.keys()) for each in self._by_word[word])]

    def needs(self, scripts: list[_Script]) -> Part:
        scripts = list({each.path: each for each in scripts}.values())
        places = _places(each.path for each in scripts)
        projects = [self._project_in_toml[file] for file in self._files(places, "pyproject.toml")]
        projects += filter(None, (each.project for each in scripts))
        listed = [item for project in projects for item in project.requirements]
        listed += ((f"{each.path}, line 1", text) for each in scripts for text in each.launch.python)
        main_files = [name for name, _ in self._files(places, "requirements.txt")]

        npm_files = self._files(places, "package.json", "package-lock.json")
        starts_node = bool(npm_files) and any(_STARTS_NODE.search(each.text) for each in scripts if not _is_js(each))
        has_node = "node" in self._stated.programs or starts_node or any(map(_on_node, scripts))
        needs = Needs(
            files=self._requirement_files[tuple(main_files)],
            packages=tuple(self._stated.packages),
            lock=self._lock,
            main_files=len(main_files) or 1,
            listed=tuple(listed),
            faults=tuple(fault for project in projects for fault in project.faults),
            npm_files=npm_files if has_node or any(map(_is_js, scripts)) else (),
            npm_tools=tuple(sorted({tool for each in scripts for tool in each.launch.npm})),
            browsers=tuple(sorted(set(self._stated.browsers))),
        )
        python = dict.fromkeys(filter(None, [self._stated.python, *(project.python for project in projects)]))
        programs = dict.fromkeys([*self._stated.programs, *(["node"] if has_node else [])])
        return Part(",".join(python) or None, tuple(programs), needs)

    def _files(self, places: list[str], *names: str) -> tuple[tuple[str, bytes], ...]:
        if self._base_names.isdisjoint(names):
            return ()
        paths = [path for place in places for name in names if self._folder.file(path := posixpath.join(place, name))]
        for path in paths[:MAX_REQUIREMENT_FILES]:
            if path not in self._read:
                self._read[path] = self._folder.read(path, MAX_REQUIREMENT_BYTES + 1)
        if len(paths) > MAX_REQUIREMENT_FILES:
            raise BadFile(f"It has more than {MAX_REQUIREMENT_FILES} files named {names[0]}.")
        return tuple((path, self._read[path] or b"") for path in paths)


def _script(path: str, text: str) -> _Script:
    launch = launch_of(path, text) or Launch(())
    return _Script(path, text, launch, project_in_script(path, text) if launch.command == ("python3",) else None)


def _is_js(script: _Script) -> bool:
    return bool(script.launch.npm) or "".join(script.launch.command[:1]) in JAVASCRIPT


def _on_node(script: _Script) -> bool:
    return _is_js(script) and script.launch.command[0] not in ("bun", "deno")


def _places(paths: Iterable[str]) -> list[str]:
    """Where lists of packages count: the root, scripts/, and each folder on the way to a script. Outermost first."""
    above = {"/".join(path.split("/")[:depth]) for path in paths for depth in range(path.count("/") + 1)}
    return sorted(above | {"", "scripts"})


def _requirement_files(folder: Folder, main_files: tuple[str, ...]) -> tuple[tuple[str, bytes], ...]:
    """`main_files`, and then the files that they may include, directly or not."""
    if not main_files:
        return ()
    others = [name for name in sorted([*folder.files, *folder.links]) if name.endswith((".txt", ".in"))]
    found: dict[str, bytes] = {}
    pending, room = list(main_files), MAX_REQUIREMENT_BYTES
    while pending and len(found) < MAX_REQUIREMENT_FILES:
        if (name := pending.pop(0)) not in found and (content := folder.read(name, room + 1)) is not None:
            if (room := room - len(content)) < 0:
                raise BadFile("requirements.txt, with the files that it names, is larger than the limit of 16 MB.")
            found[name] = content
            text = content.replace(b"\0", b"")  # UTF-16
            pending += [other for other in others if os.fsencode(posixpath.basename(other)) in text]
    return tuple(found.items())
