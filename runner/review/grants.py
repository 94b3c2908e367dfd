"""What a person has added to one skill's policy with `runner grant`, and when that holds.

A grant is the operator's word, so it needs no approval, and it is no part of one. It is for the skill as the person had
it then. After a change it holds only if the skill, with its grants, would need no approval.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from typing import Any

from runner.base.failure import Failure
from runner.base.home import Home
from runner.config.grants import change_grants
from runner.config.model import Config, Granted
from runner.policy.ceiling import limits_within
from runner.policy.grant import work_out_grant
from runner.policy.model import Policy
from runner.policy.sensitive import Sensitive
from runner.review.approvals import Approvals
from runner.skill.model import Skill

Rule = tuple[str, Any]
"""A key of a policy, and one item under it."""


class Grants:
    def __init__(
        self,
        config: Config,
        approvals: Approvals,
        home: Home,
        workspace: str,
        sensitive: Callable[[Skill, str], Sensitive],
    ) -> None:
        self._config, self._approvals, self._home = config, approvals, home
        self._workspace, self._sensitive = workspace, sensitive

    def added_to(self, skill: Skill) -> Skill:
        """What cannot be had here, such as another workspace's path, is left out, so that it refuses no call."""
        if not (recorded := self._config.grants.get(skill.source)):
            return skill
        skill = skill.ungranted
        holding = self._holding(skill, recorded)
        return with_grant(skill, only(holding, lambda rule: not self.objection_to(rule, skill)))

    def holding(self, skill: Skill) -> Granted:
        return self._holding(skill.ungranted, self._config.grants.get(skill.source, ()))

    def lapsed(self, skill: Skill) -> Granted:
        holding = set(rules_in(self.holding(skill).policy))
        return only(together(self._config.grants.get(skill.source, ())), lambda rule: rule not in holding)

    def _holding(self, skill: Skill, recorded: tuple[Granted, ...]) -> Granted:
        digest = self._approvals.digest(skill) if recorded else ""
        as_it_is = [each for each in recorded if digest in each.digests]
        has_changed = len(as_it_is) < len(recorded)
        lapses = has_changed and self._approvals.would_be_needed(with_grant(skill, together(recorded)))
        return together(as_it_is if lapses else recorded)

    def objection_to(self, rule: Rule, skill: Skill) -> Failure | None:
        """What a call would be refused with, if the skill's policy had that rule."""
        alone, ceiling = Policy.of_one(*rule), self._config.ceiling
        try:
            limits_within(alone, ceiling)
            if alone.read or alone.write:
                sensitive = self._sensitive(skill._replace(policy=alone), skill.source)
                work_out_grant(alone, ceiling, {}, self._workspace, sensitive)
        except Failure as failure:
            return failure
        return None

    def add(self, skill: Skill, more: Granted) -> None:
        skill = skill.ungranted
        digests = tuple(dict.fromkeys(map(self._approvals.digest, (skill, skill.alone))))

        def change(recorded: tuple[Granted, ...]) -> list[Granted]:
            new = together([self._holding(skill, recorded), more])._replace(digests=digests)
            others, renewed = (each for each in recorded if digests[0] not in each.digests), set(rules_in(new.policy))
            if not skill.is_release:  # else another release may still be serving
                others = (only(each, lambda rule: rule not in renewed) for each in others)
            return [*(each for each in others if any(each.policy)), new]

        change_grants(self._home, skill.source, change)

    def remove(self, source: str, is_meant: Callable[[Rule], bool]) -> None:
        def change(recorded: tuple[Granted, ...]) -> list[Granted]:
            rest = (only(each, lambda rule: not is_meant(rule)) for each in recorded)
            return [each for each in rest if any(each.policy)]

        change_grants(self._home, source, change)


def with_grant(skill: Skill, granted: Granted) -> Skill:
    if not any(granted.policy):
        return skill
    own = dict(skill.policy.limits)
    higher = tuple((key, most) for key, most in granted.policy.limits if most > own.get(key, 0))
    policy = skill.policy.plus(granted.policy._replace(limits=higher))
    return skill._replace(
        policy=policy, granted=together([skill.granted, granted]), before_grants=skill.ungranted.policy
    )


def rules_in(policy: Policy) -> Iterator[Rule]:
    return ((key, rule) for key, rules in policy._asdict().items() for rule in rules)


def policy_of(rules: Iterable[Rule]) -> Policy:
    return reduce(Policy.plus, (Policy.of_one(*rule) for rule in rules), Policy())


def together(several: Iterable[Granted]) -> Granted:
    whole = Granted()
    for each in several:
        whole = Granted(whole.policy.plus(each.policy), whole.secrets | each.secrets)
    return whole


def only(granted: Granted, is_kept: Callable[[Rule], bool]) -> Granted:
    policy = policy_of(filter(is_kept, rules_in(granted.policy)))
    secrets = {name: secret for name, secret in granted.secrets.items() if name in policy.secrets}
    return granted._replace(policy=policy, secrets=secrets)
