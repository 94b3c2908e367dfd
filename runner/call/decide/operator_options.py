"""What the operator adds to a skill, for one call or in the host config."""

import os
from functools import lru_cache

from runner.base.failure import Failure
from runner.base.home import Home
from runner.base.paths import real_path, within
from runner.call.request import Extras
from runner.config.load import restricted
from runner.config.model import Config
from runner.policy.model import PathRule, Policy
from runner.policy.named import named_policy
from runner.policy.sections import unknown_section
from runner.skill.model import Skill

_FLAGS = {"policy": "--policy", "read": "--read", "write": "--write", "packages": "--with"}


def with_extras(skill: Skill, extras: Extras, config: Config, home: Home) -> Skill:
    """`skill` with the policy and the packages that hold for this call."""
    if config.restricted and (used := [flag for key, flag in _FLAGS.items() if getattr(extras, key)]):
        raise restricted(" or ".join(used))
    if extras.policy:  # in place of its grants too, whose secrets are bound by them alone
        skill = skill.ungranted._replace(policy=named_policy(extras.policy, home))
        if unknown := unknown_section(skill.policy, skill.actions):
            error = f"The policy cannot be used. {unknown[1]}"
            raise Failure("invalid_params", error, "Correct the policy file.", fix_by="operator")
    policy = _with_paths(skill.policy, extras.read, extras.write)
    return with_packages(skill._replace(policy=policy), config, extras.packages)


@lru_cache(64)
def _with_paths(policy: Policy, read: tuple[str, ...], write: tuple[str, ...]) -> Policy:
    """They are given for this very call, so no section takes them away."""
    more = Policy(read=_rules(read), write=_rules(write))
    sections = tuple(each._replace(policy=each.policy.plus(more)) for each in policy.actions)
    return policy.plus(more)._replace(actions=sections)


def with_packages(skill: Skill, config: Config, extra: tuple[str, ...] = ()) -> Skill:
    allow_urls = any(within(skill.source, real_path(folder)) for folder in config.allow_urls)
    return skill._replace(needs=skill.needs._replace(extra=extra, allow_urls=allow_urls))


def may_reuse(skill: Skill, config: Config) -> bool:
    return config.reuse is None or any(within(skill.source, real_path(folder)) for folder in config.reuse)


def settings_for(skill: Skill, config: Config) -> dict[str, object]:
    return next((values for folder, values in config.settings.items() if real_path(folder) == skill.source), {})


def _rules(paths: tuple[str, ...]) -> tuple[PathRule, ...]:
    if any(not path.strip() or "\0" in path for path in paths):
        raise Failure("invalid_params", "A path to grant is empty or holds NUL.", "Name a file or a folder.")
    return tuple(PathRule(path, folder=path.endswith(("/", os.sep))) for path in paths)
