"""Puts the draft together. It is only text, and has no effect until it is accepted."""

import ast
import re
import shutil
from typing import Any, NamedTuple

from runner.authoring.adopt import from_argparse, from_sys_argv
from runner.authoring.adopt.grants import Grants
from runner.authoring.adopt.hints import Hints, note_python, note_text
from runner.authoring.adopt.instructions import Instructions, read_instructions
from runner.authoring.adopt.interface import Interface, sentence
from runner.authoring.adopt.packages import Package, missing_packages
from runner.authoring.adopt.paths import Use, uses_in
from runner.authoring.adopt.programs import other_programs
from runner.authoring.adopt.reader import parser_of
from runner.authoring.adopt.sources import Sources
from runner.authoring.adopt.system_packages import DEBIAN_PACKAGES
from runner.authoring.adopt.yamltext import as_yaml, marks_in
from runner.base.words import listed
from runner.base.yamlfile import BadFile, decode, read_yaml
from runner.skill.folder import Folder
from runner.skill.manifest import NeedsSection
from runner.skill.model import Action, Skill
from runner.skill.needs import needs_of
from runner.skill.parse import parse_skill
from runner.skill.scripts import scripts_in

_FOR_REVIEW = "# Review this: the instructions show commands, so the caller may run any, in the whole workspace.\n"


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
    is_open = before.get("actions") is None or before.get("unlisted_scripts")
    added = other_programs(folder, skill.actions) if is_open else {}
    actions = skill.actions | added
    sections = {_usable(name): section_of(action) for name, action in actions.items()} | (before.get("actions") or {})
    notes = [f"The action '{name}' becomes '{_usable(name)}'." for name in skill.actions if name not in sections]
    notes += [f"{action.target} becomes the action '{_usable(name)}'." for name, action in added.items()]
    told = read_instructions(skill.instructions)
    hints, grants = Hints([], [], [*told.programs], [*told.npm], [*told.apt]), Grants()
    programs: list[Sources] = []
    scripts: dict[str, Script] = {}
    reserved: set[str] = set()
    for action in actions.values():
        name = _usable(action.name)
        script = _read(action, folder, programs, hints, notes)
        if action.kind == "script" and not sections[name].get("params"):
            scripts[name] = script
            script.interface.settle_names()
            grants.add(name, script.interface, script.uses, script.is_typed)
        else:
            reserved |= action.params.get("properties", {}).keys()
    grants.settle_names(reserved)
    for name, script in scripts.items():
        sections = sections | {name: _described(sections[name], script)}

    stated = NeedsSection(packages=list(skill.needs.packages))
    needs = needs_of(folder, scripts_in(folder), stated, actions).needs  # of the added ones too
    packages = missing_packages(needs._replace(allow_urls=found.needs.allow_urls), folder, programs, told)
    needed = [package.name for package in packages if package.name and not package.is_optional]
    tools = [name for name in _at_hand(told) if name not in skill.programs]
    files = _files(folder, before, sections, needed, tools)
    hints.programs[:] = set(hints.programs) - {*tools, *skill.programs}
    hints.apt[:] = set(hints.apt) - set(skill.apt)
    if folder.file("policy.yaml") or found.policy.shell:  # a draft would take the default's shell away
        kept = (
            f"It keeps the default_policy {found.default_policy}" if found.default_policy else "Its policy.yaml is kept"
        )
        if scripts and files:
            notes.append(f"{kept}. The drafted parameters need:\n{as_yaml(grants.policy()).rstrip()}")
    elif scripts:
        files["policy.yaml"] = as_yaml({"format": 1, **grants.policy()})
    elif not actions and told.has_commands:
        installs = {"installs": True} if told.has_installs else {}
        files["policy.yaml"] = _FOR_REVIEW + as_yaml({"format": 1, "extends": "workspace", "shell": True, **installs})
        notes.append("Review the policy: with `shell` it is all that bounds a command. It has the default limits.")
    if "policy.yaml" in files and found.default_policy:
        notes.append(f"With a policy of its own, it no longer has the default_policy {found.default_policy}.")
    if actions and not found.policy.shell and (told.imports or told.programs):
        notes.append("Its instructions also show code or programs that no action runs. Those need `shell: true`.")
    notes += grants.notes()
    if skill.needs.lock is not None and needed:
        notes.append("Its lock lacks the new packages. Run `runner lock` afterwards.")
    typed = {name: list(dict.fromkeys(p.name for p in each.interface.parameters())) for name, each in scripts.items()}
    return Draft(files, typed, packages, hints.tidied(), notes)


def _at_hand(told: Instructions) -> list[str]:
    """A skill is refused where one of its `needs.programs` is missing, so any other is only suggested."""
    wanted = (name for name, is_aside in told.programs.items() if name in DEBIAN_PACKAGES and not is_aside)
    return sorted(filter(shutil.which, wanted))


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
    return stated_in(decode("skill.yaml", folder.read("skill.yaml") or b""))


def stated_in(manifest: str) -> dict[str, Any]:
    return read_yaml("skill.yaml", manifest, {"version", "needs"}).value or {}


def _usable(name: str) -> str:
    """A file's stem can be what skill.yaml does not allow as a name."""
    return re.sub(r"^\W|[^\w.-]", "_", name)[:64]


def section_of(action: Action) -> dict[str, Any]:
    return {"script" if action.kind == "script" else "function": action.target}


def _described(section: dict[str, Any], script: Script) -> dict[str, Any]:
    interface = script.interface
    if not (script.is_typed or interface.parameters()):
        return section
    description = {"description": interface.description} if interface.description else {}
    return description | section | {"params": interface.schema(), "argv": interface.argv()}


def _files(
    folder: Folder, before: dict[str, Any], sections: dict[str, Any], packages: list[str], programs: list[str]
) -> dict[str, str]:
    files, after = {}, dict(before)
    if any("argv" in section for section in sections.values()):
        after |= {"unlisted_scripts": True} if before.get("actions") is None else {}
        after["actions"] = sections
    more = {"programs": programs, "apt": list(filter(None, map(DEBIAN_PACKAGES.get, programs)))}
    if folder.file("requirements.txt"):  # which is the author's, and stays as it is
        more["packages"] = packages
    elif packages:
        files["requirements.txt"] = "\n".join(packages) + "\n"
    for key in filter(more.get, more):
        needs = after.get("needs") or {}
        stated = needs.get(key) or []
        names = [*([stated] if isinstance(stated, str) else stated), *more[key]]
        after["needs"] = needs | {key: list(dict.fromkeys(names))}
    marks = marks_in(decode("skill.yaml", folder.read("skill.yaml") or b""))
    return ({"skill.yaml": marks + as_yaml({"format": 1} | after)} if after != before else {}) | files
