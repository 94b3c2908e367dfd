"""Whether a policy lets a skill do one thing. The code that plans a call is asked, and nothing is decided here."""

import os
from typing import Any, NamedTuple

from runner.base.failure import Failure
from runner.base.words import clipped
from runner.call.decide.planning import bounds_of
from runner.call.host import Host
from runner.gateway.rules import rules_for
from runner.policy.hostnames import LOOPBACK_REMEDY, normalise_host
from runner.policy.model import Policy
from runner.policy.sensitive import Sensitive
from runner.policy.sentences import in_words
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


def answer(question: Question, skill: Skill, host: Host) -> Answer:
    sensitive = host.sensitive(skill, skill.source)
    try:
        bounds_of(skill.policy, {}, sensitive, host)
    except Failure as failure:
        return Answer(False, f"The skill cannot run here at all. {failure.error}")
    if question.verb == "connect":
        return _can_connect(question, skill.policy)
    return _can_touch(question, skill, sensitive, host)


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


def _can_touch(question: Question, skill: Skill, sensitive: Sensitive, host: Host) -> Answer:
    policy = skill.policy
    path = os.path.realpath(os.path.join(host.workspace, os.path.expanduser(question.target)))
    if sensitive.hides(path):
        return Answer(False, "It is hidden from every skill, because it may hold credentials.")
    if question.verb == "write" and sensitive.protects(path):
        return Answer(False, "It is protected from every skill, because writing there could run or widen something.")

    if question.verb == "read" and skill.plugin and skill.plugin.holds(path):
        return Answer(True, "It brings a read-only copy of its plugin, which holds that.")

    def allows(tried: Policy, params: dict[str, str]) -> bool:
        _, grant = bounds_of(tried, params, sensitive, host)
        return grant.can_read(path) if question.verb == "read" else grant.can_write(path)

    rules = [(key, rule) for key in dict.fromkeys((question.verb, "write")) for rule in getattr(policy, key)]
    rules += [("git", access) for access in policy.git]
    refusal = Answer(False, f"No rule under `{question.verb}` covers it." + _absent(question, path))
    for key, rule in sorted(rules, key=lambda pair: pair[0] != "git" and bool(pair[1].param)):
        is_named = key != "git" and rule.param
        for params in [{rule.param: named} for named in _ways_to_name(path, rule.folder)] if is_named else [{}]:
            try:
                if allows(Policy.of_one(key, rule), params) and allows(policy, params):
                    return Answer(True, f"It can {in_words(key, rule)}.", key, rule)
            except Failure as failure:
                refusal = refusal if refusal.rule else Answer(False, failure.error, key, rule)
    return refusal


def _ways_to_name(path: str, may_be_folder: bool) -> list[str]:
    names = [path]
    while may_be_folder and (parent := os.path.dirname(names[-1])) != names[-1]:
        names.append(parent)
    return names


def _absent(question: Question, path: str) -> str:
    return "" if question.verb == "write" or os.path.lexists(path) else " It does not exist, which may be why."
