"""Skills as JSON, for `list` and `show`."""

from typing import Any

from runner.base.failure import Failure
from runner.catalog.catalog import Listed
from runner.policy.model import Limits, PathRule, Policy, limit_text
from runner.skill.bundle import bundled_files, instructions_with_note
from runner.skill.model import Action, Skill


def in_brief(listed: Listed) -> dict[str, Any]:
    """A broken skill has `error`, and one whose name is taken has `shadowed_by`."""
    skill = listed.skill
    common = {
        "name": listed.name,
        "full_name": listed.full_name,
        "source": listed.folder,
        "shadowed_by": listed.shadowed_by,
    }
    if isinstance(skill, Failure):
        empty: dict[str, Any] = {"description": "", "version": None, "tags": [], "warnings": [], "actions": []}
        return common | empty | {"error": skill.error}
    return common | _heading(skill) | {"actions": list(skill.actions), "error": None}


def in_full(skill: Skill) -> dict[str, Any]:
    return {
        "name": skill.name,
        "source": skill.source,
        **_heading(skill),
        "actions": {name: _action(action) for name, action in skill.actions.items()},
        "policy": policy_as_written(skill.policy),
        "allowed_tools": [*skill.allowed_tools],
        "files": bundled_files(skill),
        "instructions": instructions_with_note(skill),
    }


def _heading(skill: Skill) -> dict[str, Any]:
    return {
        "description": skill.description,
        "version": skill.version,
        "tags": [*skill.tags],
        "warnings": [*skill.warnings],
    }


def _action(action: Action) -> dict[str, Any]:
    described = {key: getattr(action, key) for key in ("description", "kind", "effect", "params", "returns")}
    return described | {"examples": list(action.examples)}


def policy_as_written(policy: Policy) -> dict[str, Any]:
    """In the form of policy.yaml, with presets and default limits filled in."""
    stated = dict(policy.limits)
    limits = Limits()._asdict() | {"cpu_time": stated.get("timeout", Limits().timeout)} | stated
    ruled = ({"host": str(rule), "methods": rule.methods, "paths": rule.paths} for rule in policy.domains)
    domains = [
        {key: value if key == "host" else [*value] for key, value in each.items() if value is not None}
        for each in ruled
    ]
    return {
        "read": [_path(rule) for rule in policy.read],
        "write": [_path(rule) for rule in policy.write],
        "domains": [each if len(each) > 1 else each["host"] for each in domains],
        "env": dict(policy.env),
        **{key: list(getattr(policy, key)) for key in ("secrets", "state", "host_facts", "calls")},
        "limits": {
            key: value if key in ("processes", "concurrency") else limit_text(key, value)
            for key, value in limits.items()
        },
    }


def _path(rule: PathRule) -> object:
    if not rule.param:
        return rule.path
    given = {
        "param": rule.param,
        "under": rule.path,
        "match": list(rule.match),
        "kind": "folder" if rule.folder else None,
    }
    return {key: value for key, value in given.items() if value}
