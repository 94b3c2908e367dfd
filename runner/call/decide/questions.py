"""Whether a policy lets a skill do one thing. The code that plans a call is asked, and nothing is decided here."""

import os
from typing import Any, NamedTuple

from runner.base.failure import Failure
from runner.base.words import clipped, listed
from runner.call.decide.planning import bounds_of
from runner.call.host import Host
from runner.gateway.rules import rules_for
from runner.policy.hostnames import LOOPBACK_REMEDY, normalise_host
from runner.policy.model import Policy
from runner.policy.sensitive import Sensitive
from runner.policy.sentences import holder_in_words, in_words
from runner.skill.model import Skill


class Answer(NamedTuple):
    is_allowed: bool
    reason: str
    key: str | None = None
    rule: Any = None


class Question(NamedTuple):
    verb: str
    target: str
    port: int = 0


def parse_question(text: str) -> Question:
    """Raises ValueError."""
    verb, _, target = text.partition(":")
    if verb in ("read", "write") and target:
        return Question(verb, target)
    host, _, port = target.partition(":")
    if verb != "connect" or not (port.isascii() and port.isdigit() and 0 < int(port) < 65536):
        raise ValueError(f"{clipped(text)!r} is not read:PATH, write:PATH or connect:HOST:PORT")
    return Question(verb, host, int(port))


def answer(question: Question, skill: Skill, host: Host, action: str | None = None) -> Answer:
    """For that action, or else for whichever can do it."""
    holders = {action: skill.policy_of(action)} if action else skill.holders or {"": Policy()}
    answers = {name: _answer(question, skill, policy, host) for name, policy in holders.items()}
    able = [name for name, each in answers.items() if each.is_allowed]
    given = answers[able[0]] if able else next(iter(answers.values()))
    if able and len(able) < len(answers):
        return given._replace(reason=f"{given.reason} That is for {listed(list(map(holder_in_words, able)), 20)}.")
    if not able and skill.policy.actions and _answer(question, skill, skill.policy, host).is_allowed:
        return Answer(False, "The policy allows it, and a section under `actions` takes that away.")
    return given


def _answer(question: Question, skill: Skill, policy: Policy, host: Host) -> Answer:
    sensitive = host.sensitive(skill, skill.source)
    try:
        bounds_of(policy, {}, sensitive, host, skill.policy)
    except Failure as failure:
        return Answer(False, f"The skill cannot run here at all. {failure.error}")
    if question.verb == "connect":
        return _can_connect(question, policy)
    return _can_touch(question, skill, policy, sensitive, host)


def _can_connect(question: Question, policy: Policy) -> Answer:
    try:
        rules = rules_for(policy.domains, host := normalise_host(question.target), question.port)
    except ValueError as error:
        return Answer(False, f"{error}.")
    if host == "localhost":
        return Answer(False, f"That is loopback, {LOOPBACK_REMEDY}.")
    if not rules:
        return Answer(False, "No rule under `domains` covers that host and port.")
    widest = min(rules, key=lambda rule: (rule.has_request_rules, not rule.allows_raw))
    is_allowed = any(() not in (rule.methods, rule.paths) for rule in rules)
    return Answer(is_allowed, f"It can {in_words('domains', widest)}.", "domains", widest)


def _can_touch(question: Question, skill: Skill, policy: Policy, sensitive: Sensitive, host: Host) -> Answer:
    path = os.path.realpath(os.path.join(host.workspace, os.path.expanduser(question.target)))
    if sensitive.hides(path):
        return Answer(False, "It is hidden from every skill, because it may hold credentials.")
    if question.verb == "write" and sensitive.protects(path):
        return Answer(False, "It is protected from every skill, because writing there could run or widen something.")

    if question.verb == "read" and skill.plugin and skill.plugin.holds(path):
        return Answer(True, "It brings a read-only copy of its plugin, which holds that.")

    def allows(tried: Policy, whole: Policy, params: dict[str, str]) -> bool:
        _, grant = bounds_of(tried, params, sensitive, host, whole)
        return grant.can_read(path) if question.verb == "read" else grant.can_write(path)

    rules = [(key, rule) for key in dict.fromkeys((question.verb, "write")) for rule in getattr(policy, key)]
    rules += [("git", access) for access in policy.git]
    refusal = Answer(False, f"No rule under `{question.verb}` covers it." + _absent(question, path))
    for key, rule in sorted(rules, key=lambda pair: pair[0] != "git" and bool(pair[1].param)):
        is_named = key != "git" and rule.param
        for params in (
            [{rule.param: named} for named in _ways_to_name(path, rule.folder or rule.creates)] if is_named else [{}]
        ):
            try:
                if allows(alone := Policy.of_one(key, rule), alone, params) and allows(policy, skill.policy, params):
                    return Answer(True, f"It can {in_words(key, rule)}.", key, rule)
            except Failure as failure:
                if not (refusal.rule or (is_named and rule.creates)):
                    refusal = Answer(False, failure.error, key, rule)
    return refusal


def _ways_to_name(path: str, may_be_folder: object) -> list[str]:
    names = [path]
    while may_be_folder and (parent := os.path.dirname(names[-1])) != names[-1]:
        names.append(parent)
    return names


def _absent(question: Question, path: str) -> str:
    return "" if question.verb == "write" or os.path.lexists(path) else " It does not exist, which may be why."
