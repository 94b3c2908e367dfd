"""What a skill can do by its own rules and its callees'. `explain` and the report both tell this."""

from typing import Any, NamedTuple

from runner.catalog.callees import FindCallee, callees_of
from runner.config.model import Config
from runner.policy.model import Policy
from runner.policy.sentences import rules_of
from runner.skill.model import Skill


class Right(NamedTuple):
    key: str
    rule: Any
    holder: Skill
    through: str = ""
    """The holder's name, if that is a callee."""

    @property
    def reads(self) -> bool:
        """What can be written can be read, unless the rule only creates files."""
        return self.key in ("read", "git") or (self.key == "write" and not self.rule.creates)

    @property
    def writes(self) -> bool:
        return self.key == "write" or (self.key, self.rule) == ("git", "write")


def rights_of(skill: Skill, policy: Policy, find: FindCallee) -> list[Right]:
    """`policy` is the skill's, or that of one of its actions."""
    return [Right(key, rule, skill) for key, rule in rules_of(policy)] + [
        Right(key, rule, callee, callee.name)
        for callee in callees_of(skill._replace(policy=policy), find).values()
        for key, rule in rules_of(callee.policy.for_actions)
        if key != "env"
    ]


def fate_of(secret: Right, config: Config) -> str:
    """Words that follow the secret's name."""
    binding, holder = secret.holder.binding_of(secret.rule, config), secret.through or "it"
    if not binding:
        return f"is not bound to {holder}"
    hosts = ", ".join(rule.host for rule in binding.hosts)
    return f"is given to {holder}" if binding.expose else f"goes only to {hosts}"
