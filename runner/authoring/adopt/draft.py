"""Puts the draft together. It is only text, and has no effect until it is accepted."""

import ast
import re
from typing import Any, NamedTuple

from runner.authoring.adopt import from_argparse, from_sys_argv
from runner.authoring.adopt.grants import Grants
from runner.authoring.adopt.hints import Hints, note_python, note_text
from runner.authoring.adopt.interface import Interface, sentence
from runner.authoring.adopt.packages import Package, missing_packages
from runner.authoring.adopt.paths import Use, uses_in
from runner.authoring.adopt.programs import other_programs
from runner.authoring.adopt.reader import parser_of
from runner.authoring.adopt.sources import Sources
from runner.authoring.adopt.yamltext import as_yaml
from runner.base.words import listed
from runner.base.yamlfile import BadFile, decode, read_yaml
from runner.skill.folder import Folder
from runner.skill.manifest import NeedsSection
from runner.skill.model import Action, Skill
from runner.skill.needs import needs_of
from runner.skill.parse import parse_skill


class Draft(NamedTuple):
    files: dict[str, str]
    typed: dict[str, list[str]]
    """The parameters of each script action that was looked at. One without any takes only `args`."""
    packages: list[Package]
    hints: Hints
    notes: list[str]


class Script(NamedTuple):
    interface: Interface
    uses: list[Use]
    is_typed: bool


def draft_for(found: Skill) -> Draft:
    """From the snapshot of `found`. What the skill's own files state already is kept."""
    folder = Folder(found.snapshot)
    skill = parse_skill(folder, found.source)  # without what the host config adds
    skill = skill._replace(actions={action.name: action for action in skill.meant_actions})
    before = _manifest(folder)
    added = other_programs(folder, skill.actions) if before.get("actions") is None else {}
    actions = skill.actions | added
    sections = before.get("actions") or {_usable(name): _section(action) for name, action in actions.items()}
    notes = [f"The action '{name}' becomes '{_usable(name)}'." for name in skill.actions if name not in sections]
    notes += [f"{action.target} becomes the action '{_usable(name)}'." for name, action in added.items()]
    hints, grants = Hints([], [], []), Grants()
    programs: list[Sources] = []
    scripts: dict[str, Script] = {}
    reserved: set[str] = set()
    for action in actions.values():
        name = _usable(action.name)
        script = _read(action, folder, programs, hints, notes)
        if action.kind == "script" and not sections[name].get("params"):
            scripts[name] = script
            script.interface.settle_names()
            grants.add(script.interface, script.uses)
        else:
            reserved |= action.params.get("properties", {}).keys()
    grants.settle_names(reserved)
    for name, script in scripts.items():
        sections = sections | {name: _described(sections[name], script)}

    needs = needs_of(folder, NeedsSection(packages=list(skill.needs.packages)), actions).needs  # of the added ones too
    packages = missing_packages(needs._replace(allow_urls=found.needs.allow_urls), folder, programs)
    needed = [package.name for package in packages if package.name and not package.is_optional]
    files = _files(folder, before, sections, needed)
    if scripts and not folder.file("policy.yaml"):
        files["policy.yaml"] = as_yaml({"format": 1, **grants.policy()})
    elif scripts and files:
        notes.append(f"Its policy.yaml is kept. The drafted parameters need:\n{as_yaml(grants.policy()).rstrip()}")
    if grants.not_granted:
        notes.append(f"Named in the source, and not granted: {listed(sorted(set(grants.not_granted)), 20)}.")
    if skill.needs.lock is not None and needed:
        notes.append("Its lock lacks the new packages. Run `runner lock` afterwards.")
    typed = {name: list(dict.fromkeys(p.name for p in each.interface.parameters())) for name, each in scripts.items()}
    return Draft(files, typed, packages, hints.tidied(), notes)


def read_script(sources: Sources) -> Script:
    module = sources.modules[sources.script]
    parser = parser_of(sources)
    interface = from_argparse.interface_of(parser) if parser else from_sys_argv.interface_of(module)
    is_typed, interface = interface is not None, interface or Interface()
    interface.description = interface.description or sentence((ast.get_docstring(module) or "").split("\n\n")[0])
    return Script(interface, uses_in(sources), is_typed)


def _read(action: Action, folder: Folder, programs: list[Sources], hints: Hints, notes: list[str]) -> Script:
    untyped = Script(Interface(), [], False)
    path = action.target
    if action.kind != "script":
        stem = path.partition(":")[0].replace(".", "/")
        path = next(filter(folder.file, (f"{stem}/__init__.py", f"{stem}.py")))
    elif action.interpreter != ("python3",):
        note_text((folder.read(path) or b"").decode(errors="replace"), hints)
        notes.append(f"{path} is not Python. If it writes to paths in `args`, add {{param: args}} under `write`.")
        return untyped
    try:
        programs.append(sources := Sources(folder, path))
        note_python(sources, hints)
        script = read_script(sources)
    except (BadFile, RecursionError) as error:
        notes.append(f"{path} could not be read: {error}")
        return untyped
    if left_out := list(dict.fromkeys(script.interface.left_out)):
        notes.append(f"{path} takes {listed(left_out)} only through `args`.")
    return script


def _manifest(folder: Folder) -> dict[str, Any]:
    text = decode("skill.yaml", folder.read("skill.yaml") or b"")
    return read_yaml("skill.yaml", text, {"version", "needs"}).value or {}


def _usable(name: str) -> str:
    """A file's stem can be what skill.yaml does not allow as a name."""
    return re.sub(r"^\W|[^\w.-]", "_", name)[:64]


def _section(action: Action) -> dict[str, Any]:
    return {"script" if action.kind == "script" else "function": action.target}


def _described(section: dict[str, Any], script: Script) -> dict[str, Any]:
    interface = script.interface
    if not (script.is_typed or interface.parameters()):
        return section
    description = {"description": interface.description} if interface.description else {}
    return description | section | {"params": interface.schema(), "argv": interface.argv()}


def _files(folder: Folder, before: dict[str, Any], sections: dict[str, Any], packages: list[str]) -> dict[str, str]:
    files, after = {}, dict(before)
    if any("argv" in section for section in sections.values()):
        after["actions"] = sections
    if packages and folder.file("requirements.txt"):  # which is the author's, and stays as it is
        needs = before.get("needs") or {}
        stated = needs.get("packages") or []
        names = [*([stated] if isinstance(stated, str) else stated), *packages]
        after["needs"] = needs | {"packages": names}
    elif packages:
        files["requirements.txt"] = "\n".join(packages) + "\n"
    return ({"skill.yaml": as_yaml({"format": 1} | after)} if after != before else {}) | files
