"""Skills as JSON, for `list` and `show`."""

from typing import Any

from runner.base.failure import Failure
from runner.catalog.catalog import Listed
from runner.policy.model import Limits, Policy, limit_text
from runner.skill.bundle import bundled_files, instructions_with_note
from runner.skill.model import Action, Skill


def in_brief(listed: Listed) -> dict[str, Any]:
    """A broken skill has `error`, and one whose name is taken has `shadowed_by`. `shell` is there only if true."""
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
    shell = {"shell": True} if skill.policy.shell else {}
    return common | _heading(skill) | shell | {"actions": list(skill.actions), "error": None}


def in_full(skill: Skill) -> dict[str, Any]:
    return {
        "name": skill.name,
        "source": skill.source,
        **_heading(skill),
        "actions": {name: _action(action) for name, action in skill.actions.items()},
        "policy": skill.policy.as_written() | {"limits": _limits(skill.policy)},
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
        **({"default_policy": skill.default_policy} if skill.default_policy else {}),
        **({"not_approved": True} if skill.is_withheld else {}),
        **({} if skill.is_for_models else {"disable_model_invocation": True}),
    }


def _action(action: Action) -> dict[str, Any]:
    from copy import deepcopy

    described = {key: getattr(action, key) for key in ("description", "kind", "effect", "params", "returns")}
    return deepcopy(described | {"examples": list(action.examples)})  # later calls are checked against the original


def _limits(policy: Policy) -> dict[str, Any]:
    """With the defaults filled in."""
    stated = dict(policy.limits)
    limits = Limits()._asdict() | {"cpu_time": stated.get("timeout", Limits().timeout)} | stated
    counts = ("processes", "concurrency")
    return {key: value if key in counts else limit_text(key, value) for key, value in limits.items()}
