"""Who may call what, and with which parameters, by the host config."""

import json
import os
from typing import Any

from runner.base.failure import Failure
from runner.base.paths import real_path, within
from runner.base.words import clipped, listed
from runner.call.decide.commands import SHELL
from runner.call.request import Caller
from runner.config.model import AccessRule, Config, SkillName
from runner.skill.model import Action, Skill
from runner.skill.params import check_params

THE_CALLER = "$user"


def is_observed(skill: Skill, config: Config) -> bool:
    return any(_means(named, skill) for named in config.observe_only)


def _means(named: SkillName, skill: Skill) -> bool:
    """These settings only ever restrict, so here a name may stand for a skill too."""
    return named.text in (skill.name, os.path.basename(skill.source)) or within(skill.source, real_path(named.folder))


def may_call(skill: Skill, action: str, caller: Caller, config: Config) -> bool:
    return all(_has_role(caller, rule) for rule in _rules(skill, action, config))


def _rules(skill: Skill, action: str, config: Config) -> list[AccessRule]:
    """Where the rules tell a skill's actions apart, a script at its root is no way around them."""
    for_skill = [rule for rule in config.access if _means(rule.skill, skill)]
    rules = [rule for rule in for_skill if action in (rule.actions or (action,))]
    if (own := skill.actions.get(action)) and own.at_root and not any(rule.actions for rule in rules):
        others = {each.name for each in skill.main_actions}
        rules += [rule._replace(roles=()) for rule in for_skill if others.intersection(rule.actions or ())]
    return rules


def _has_role(caller: Caller, rule: AccessRule) -> bool:
    return rule.roles is None or not set(rule.roles).isdisjoint(caller.roles)


def permitted_params(skill: Skill, action: Action, given: object, caller: Caller, config: Config) -> dict[str, Any]:
    """The checked parameters. One that the caller can give only one value is filled in when it is left out."""
    if isinstance(given, Failure):  # a front could not even read the request
        raise given
    _refuse_misspelt_actions(skill, config)
    rules = _rules(skill, action.name, config)
    if unmet := next((rule for rule in rules if not _has_role(caller, rule)), None):
        raise _not_for(caller, f"{skill.name}'s action {action.name}", unmet)
    narrowed = [
        (name, [caller.user if each == THE_CALLER else each for each in allowed if each != THE_CALLER or caller.user])
        for rule in rules
        if set(rule.except_roles).isdisjoint(caller.roles)
        for name, allowed in rule.params.items()
    ]
    if isinstance(given, dict | None):
        given = {name: allowed[0] for name, allowed in narrowed if len(allowed) == 1} | (given or {})
    params = check_params(skill, action, given) if all(allowed for _, allowed in narrowed) else {}
    for name, allowed in narrowed:
        if not allowed:
            error = f"'{name}' must be the caller's own, and the host did not say who is calling."
            raise Failure("not_permitted", error, "Ask the operator to have the host pass the user.")
        if name not in params or _spelt(params[name]) not in map(_spelt, allowed):
            choices = " or ".join(clipped(json.dumps(each, ensure_ascii=False), 60) for each in allowed[:20])
            error = f"This caller may give '{name}' only as {choices}."
            raise Failure("not_permitted", error, f"Call with that '{name}', if it serves.", fix_by="caller")
    return params


def may_run_commands(skill: Skill, caller: Caller, config: Config) -> bool:
    try:
        return bool(skill.policy.shell) and not why_no_commands(skill, caller, config)
    except Failure:  # a rule that is misspelt, which a call reports
        return False


def permit_commands(skill: Skill, caller: Caller, config: Config) -> None:
    if refusal := why_no_commands(skill, caller, config):
        raise refusal


def why_no_commands(skill: Skill, caller: Caller, config: Config) -> Failure | None:
    """A command can do all that any action does, so every rule holds for it, unless one names `shell`."""
    _refuse_misspelt_actions(skill, config)
    rules = [rule for rule in config.access if _means(rule.skill, skill)]
    if SHELL.name not in skill.actions and any(SHELL.name in rule.actions for rule in rules):
        rules = _rules(skill, SHELL.name, config)
    if unmet := next((rule for rule in rules if not _has_role(caller, rule)), None):
        return _not_for(caller, f"{skill.name}'s shell", unmet)
    if any(rule.params and set(rule.except_roles).isdisjoint(caller.roles) for rule in rules):
        error = (
            f"This caller's parameters for {skill.name} are narrowed, and a shell command could not be held to that."
        )
        return Failure("not_permitted", error, "Call one of its actions.")
    return None


def _not_for(caller: Caller, what: str, rule: AccessRule) -> Failure:
    who = f"the role {' or '.join(rule.roles)}" if rule.roles else "nobody"
    error = f"{what} is for {who}, and the caller has {listed(caller.roles) or 'no role'}."
    return Failure("not_permitted", error, "Tell the user. No parameter can change who is calling.")


def _spelt(value: object) -> str:
    """A user is text, and a schema may want the same id as a number."""
    return json.dumps(str(value) if type(value) is int else value, sort_keys=True)


def _refuse_misspelt_actions(skill: Skill, config: Config) -> None:
    """Such a rule would guard nothing."""
    for rule in config.access:
        is_for_it_alone = rule.skill.text == skill.name or real_path(rule.skill.folder) == skill.source
        if is_for_it_alone and (unknown := [name for name in rule.actions if name not in (*skill.actions, SHELL.name)]):
            error = f"`access` in the host config names the action {unknown[0]}, which {skill.name} does not have."
            raise Failure("not_permitted", error, f"Ask the operator to correct {config.path}.")
