"""All that `runner policy check` has to say about a skill."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from runner.base.failure import Failure
from runner.base.paths import within
from runner.base.words import listed
from runner.base.yamlfile import decode, read_yaml
from runner.catalog.callees import callees_of
from runner.catalog.catalog import Catalog
from runner.config.model import Config
from runner.policy.grant import why_it_cannot_run
from runner.policy.model import SEVERITIES, Policy, Severity
from runner.policy.sentences import in_words, rules_of
from runner.review.approvals import Approvals
from runner.review.content.kinds import CONTENT_KINDS
from runner.review.content.scan import hints_about
from runner.review.origins import Origins, Place
from runner.review.packages import unlocked
from runner.review.risks import KINDS, risks_of
from runner.skill.model import Skill

ALL_KINDS = KINDS | CONTENT_KINDS


class Finding(NamedTuple):
    id: str
    severity: Severity
    message: str
    fix: str
    file: str
    line: int
    waived: str | None = None
    """The operator's reason."""


class Verdict(NamedTuple):
    name: str
    source: str | None
    skill: Skill | None
    findings: list[Finding]
    approval: str
    """`approved`, `changed`, `needed` or `not needed`."""

    @property
    def risk(self) -> Severity:
        return max((each.severity for each in self.findings if not each.waived), key=SEVERITIES.index, default="low")


def judge(
    name: str, source: str | None, skill: Skill | Failure, catalog: Catalog, config: Config, approvals: Approvals
) -> Verdict:
    if isinstance(skill, Failure):
        found = [("invalid-skill", skill.error, Place(os.path.join(source or name, "SKILL.md")))]
        return Verdict(name, source, None, [_finding(*each, source, config) for each in found], "not needed")
    origins = Origins(skill, catalog.overrides_of(skill.source))

    def place(key: str, rule: object) -> Place:
        return origin.place if (origin := origins.of(key, rule)) else Place(origins.path_of("policy.yaml"))

    risks = risks_of(skill, catalog.callee, config.exposed_secrets)
    found = [(risk.id, risk.message, place(risk.key, risk.rule)) for risk in risks]
    found += [("beyond-ceiling", error, place(*rule)) for rule, error in _beyond_ceiling(skill.policy, config)]
    by = ["default_policy"] * bool(skill.default_policy) + ["grants"] * any(skill.granted.policy)
    if by:
        how = "by" if skill.default_policy else "with"
        found = [(kind, f"{message} That is {how} the operator's {listed(by)}.", at) for kind, message, at in found]
    found += _in_manifest(skill, origins, callees_of(skill, catalog.callee))
    found += [(each.id, each.message, Place(each.file, each.line)) for each in hints_about(skill, catalog.home)]
    standing = approvals.standing(skill)
    if standing.state == "changed":
        found.append(("changed-since-approval", standing.reason, Place(origins.path_of("policy.yaml"))))
    findings = [_finding(*each, skill.source, config) for each in found]
    findings.sort(key=lambda each: (-SEVERITIES.index(each.severity), each.file, each.line))
    return Verdict(name, skill.source, skill, findings, standing.state)


def _finding(kind: str, message: str, place: Place, source: str | None, config: Config) -> Finding:
    waivers = (each for each in config.waivers if each.finding == kind and source)
    reason = next((each.reason for each in waivers if within(source or "", os.path.realpath(each.skill))), None)
    return Finding(kind, ALL_KINDS[kind].severity, message, ALL_KINDS[kind].fix, *place, reason)


def _beyond_ceiling(policy: Policy, config: Config) -> Iterator[tuple[tuple[str, object], str]]:
    for key, rule in [*rules_of(policy), *(("limits", pair) for pair in policy.limits)]:
        if error := why_it_cannot_run(Policy.of_one(key, rule), config.ceiling):
            yield (key, rule[0] if key == "limits" else rule), error


def _in_manifest(skill: Skill, origins: Origins, callees: dict[str, Skill]) -> Iterator[tuple[str, str, Place]]:
    for problem, file in unlocked(skill):
        message = f"{problem}, so what is installed can change with no change to the skill."
        yield "unlocked-dependencies", message, Place(origins.path_of(file))
    for action in (each for each in skill.actions.values() if each.effect == "read"):
        own = skill.policy_of(action.name)
        reached = (own, *(each.policy for each in callees.values() if own.calls))
        rules = (pair for policy in reached for pair in rules_of(policy) if pair[0] != "calls")
        if changing := [pair for pair in rules if Policy.of_one(*pair).changes_things]:
            message = f"{action.name} is marked `read`, and can {listed([in_words(*pair) for pair in changing], 3)}."
            document = read_yaml("skill.yaml", decode("skill.yaml", origins.folder.read("skill.yaml") or b""))
            line = document.line_of(("actions", action.name, "effect"))
            yield "read-effect-writes", message, Place(origins.path_of("skill.yaml"), line)
