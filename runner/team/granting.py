"""A grant as a change to the policy that a team keeps for a skill."""

import os
from functools import partial, reduce

from runner.base.paths import within
from runner.base.yaml_edit import append, edited, set_key
from runner.policy.model import PathRule, Policy, limit_as_written
from runner.policy.presets import preset_path
from runner.policy.writing import as_yaml
from runner.review.grants import Rule, rules_in
from runner.skill.folder import Folder
from runner.skill.model import Skill
from runner.team.file import POLICY


def for_every_machine(policy: Policy, workspace: str) -> Policy:
    """Its paths start at the workspace, or at the home folder, where they lie in one."""

    def portable(rule: PathRule) -> PathRule:
        for top, start in ((workspace, ""), (os.path.expanduser("~"), "~/")):
            if within(path := os.path.normpath(rule.path), top):
                below = os.path.relpath(path, top).replace(os.sep, "/")
                return rule._replace(path=(start or "./" * below.startswith("~")) + below + "/" * rule.folder)
        return rule

    return policy._replace(read=tuple(map(portable, policy.read)), write=tuple(map(portable, policy.write)))


def policy_with(more: Policy, skill: Skill) -> bytes:
    """The policy.yaml that `skill` has, with its comments. Raises BadFile."""
    if not skill.default_policy:
        content = Folder(skill.snapshot).read(POLICY) or b""
    elif preset_path(skill.default_policy):
        content = f"extends: {skill.default_policy}\n".encode()
    else:
        content = as_yaml(skill.policy).encode()
    return edited(POLICY, content, partial(reduce, _with_rule, list(rules_in(more))))


def _with_rule(text: str, rule: Rule) -> str:
    key, item = rule
    if key == "limits":
        return set_key(POLICY, text, (key, item[0]), limit_as_written(*item))
    if key == "shell":
        return set_key(POLICY, text, (key,), True)
    return append(POLICY, text, (key,), item if key == "secrets" else item.as_written())
