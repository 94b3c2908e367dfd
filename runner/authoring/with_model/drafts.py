"""Puts a model's words into a skill's files, and checks that nothing else about the skill has changed."""

import json
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from runner.authoring.adopt.accept import loaded_with
from runner.authoring.adopt.draft import Draft, section_of, stated_in
from runner.authoring.adopt.yamltext import MARK, as_yaml, marks_in
from runner.authoring.with_model.endpoint import Model
from runner.authoring.with_model.words import Words, words_for
from runner.base.failure import Failure
from runner.base.words import clipped, listed
from runner.base.yamlfile import decode
from runner.skill.folder import Folder
from runner.skill.model import Skill
from runner.skill.parse import parse_skill

ROUTES = "routes.yaml"
MOST_ACTIONS, MOST_INSTRUCTIONS = 30, 6000


def for_a_new_skill(name: str, purpose: str, files: dict[str, str], model: Model) -> dict[str, str]:
    """`files` are those of the template, whose one action is `run`. Raises Failure."""
    about = f"The skill: {name}\nWhat it does: {purpose}\nIts one action: run"
    words = words_for(about, model, ["run"], ["use_when", "requests"])
    front = _mark(model, ["description"]) + as_yaml({"name": name, "description": words.description})
    drafted = files | {"SKILL.md": f"---\n{front}---\n" + files["SKILL.md"].split("---\n", 2)[2]}
    with tempfile.TemporaryDirectory() as trial:

        def loaded(files: dict[str, str]) -> Skill:
            for file, content in files.items():
                Path(trial, file).write_bytes(content.encode())
            return parse_skill(Folder(trial), name)

        before = loaded(files)
        drafted |= _files(files["skill.yaml"], before, words, model)
        try:
            after = loaded(drafted)
        except ValueError as error:
            raise _changes_more(name) from error
    if after != _with(before, words)._replace(description=words.description):
        raise _changes_more(name)
    return drafted


def added_to(draft: Draft, before: Skill, skill: Skill, destination: Path, model: Model) -> Draft:
    """Only what the author has not written. `before` is the skill as it loads with `draft`. Raises Failure."""
    folder = Folder(skill.snapshot)
    if not before.is_for_models:
        return draft._replace(notes=[*draft.notes, "It is kept from models, so none was asked."])
    manifest = draft.files.get("skill.yaml") or decode("skill.yaml", folder.read("skill.yaml") or b"")
    lacking = _undescribed(before, manifest)
    actions = _describable(lacking, manifest, before, skill, draft)[:MOST_ACTIONS]
    has_routes = folder.file(ROUTES) or (destination / ROUTES).exists() or (destination / ROUTES).is_symlink()
    lists = ["use_when"] * (not before.use_when) + ["requests"] * (not has_routes)
    notes = [*draft.notes]
    if left := [name for name in lacking if name not in actions]:
        notes.append(f"To describe {listed(left)}, list them under `actions` in skill.yaml.")
    if not (actions or lists):
        return draft._replace(notes=[*notes, "It lacks nothing that a model could draft, so none was asked."])
    words = words_for(_about(before, actions), model, actions, lists)
    files = draft.files | _files(manifest, before, words, model)
    if loaded_with(skill, files) != _with(before, words):
        raise _changes_more(skill.name)
    notes.append(f"SKILL.md stays as it is. The model {model.name} would describe it so: {words.description}")
    return draft._replace(files=files, notes=notes)


def _about(skill: Skill, actions: list[str]) -> str:
    lines = [f"The skill: {skill.name}", f"What it does: {clipped(skill.description, 1024)}"]
    for name in list(dict.fromkeys([*actions, *skill.actions]))[:MOST_ACTIONS]:
        action = skill.actions[name]
        does = "" if action.description == skill.description else f" {clipped(action.description)}"
        takes = listed(list(action.params.get("properties", ())), 20) or "nothing"
        lines.append(f"Its action {name} ({action.target}) takes {takes}.{does}")
    return "\n".join([*lines, "Its instructions:", clipped(skill.instructions, MOST_INSTRUCTIONS)])


def _undescribed(skill: Skill, manifest: str) -> list[str]:
    """Such an action borrows the skill's description."""
    stated = stated_in(manifest).get("actions") or {}
    borrowing = (name for name, action in skill.actions.items() if action.description == skill.description)
    return [name for name in borrowing if not stated.get(name, {}).get("description")]


def _describable(names: list[str], manifest: str, before: Skill, skill: Skill, draft: Draft) -> list[str]:
    """An action needs an entry for that, and to list actions can change which there are and how they are called."""
    trial = Words("", dict.fromkeys(names, "A trial."), [], [])
    with suppress(Failure):
        if loaded_with(skill, draft.files | {"skill.yaml": _manifest(manifest, before, trial)}) == _with(before, trial):
            return names
    return [name for name in names if name in (stated_in(manifest).get("actions") or {})]


def _files(manifest: str, skill: Skill, words: Words, model: Model) -> dict[str, str]:
    files = {}
    if keys := ["use_when"] * bool(words.use_when) + [f"actions.{name}.description" for name in words.actions]:
        files["skill.yaml"] = marks_in(manifest) + _mark(model, keys) + _manifest(manifest, skill, words)
    if words.requests:
        routes = [{"request": request, "expect": skill.name} for request in words.requests]
        files[ROUTES] = _mark(model, ["the requests"]) + as_yaml({"format": 1, "routes": routes})
    return files


def _manifest(text: str, skill: Skill, words: Words) -> str:
    manifest: dict[str, Any] = {"format": 1} | stated_in(text)
    if words.use_when:
        manifest["use_when"] = words.use_when
    if words.actions and manifest.get("actions") is None:
        implied = {name: section_of(action) for name, action in skill.actions.items()}
        manifest |= {"unlisted_scripts": True, "actions": implied}
    for name, description in words.actions.items():
        section = manifest["actions"].get(name) or section_of(skill.actions[name])
        manifest["actions"][name] = {"description": description} | section | {"description": description}
    return as_yaml(manifest)


def _mark(model: Model, what: list[str]) -> str:
    return f"{MARK}{json.dumps(model.name, ensure_ascii=False)}: {', '.join(what)}.\n"


def _with(skill: Skill, words: Words) -> Skill:
    """All that a draft may change."""
    described = {name: skill.actions[name]._replace(description=text) for name, text in words.actions.items()}
    return skill._replace(actions=skill.actions | described, use_when=tuple(words.use_when) or skill.use_when)


def _changes_more(name: str) -> Failure:
    error = f"The model's draft would change more of {name} than its words, so nothing was written."
    return Failure("invalid_output", error, "Try another model, or write it by hand.")
