"""What each action has of a policy: its own section, as far as the policy around it allows.

Paths are compared here as they are spelt. `grant` compares them again once their links are resolved.
"""

import os
import posixpath
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, reduce
from typing import Any

from runner.base.words import clipped, did_you_mean, listed
from runner.policy.model import DomainRule, Limits, PathRule, Policy, Section, among

COMMANDS = "shell"
"""The name of the section for shell commands."""


def sections_for(policy: Policy, action: str) -> tuple[Section, ...]:
    """A command can run any action's code, so all of them hold for it, unless it has its own."""
    own = tuple(each for each in policy.actions if each.action == action)
    return own or (policy.actions if action == COMMANDS else ())


@lru_cache(256)
def policy_for(policy: Policy, action: str) -> Policy:
    """It has no sections."""
    return reduce(_narrowed, sections_for(policy, action), policy._replace(actions=()))


def unknown_section(policy: Policy, actions: Iterable[str]) -> tuple[str, str] | None:
    """The name of one that would hold for nothing, and that in words."""
    known = list(actions)
    for name in (each.action for each in policy.actions if each.action not in (*known, COMMANDS)):
        hint = did_you_mean(name, known) or (f" It has {listed(known, 30)}." if known else "")
        return name, f"`actions` names '{clipped(name)}', and the skill has no such action.{hint}"
    return None


def idle_rules(policy: Policy) -> Iterator[tuple[str, str, Any]]:
    """Each rule of a section, after its action and its key, of which the policy around it allows nothing."""
    for action, keys, own in policy.actions:
        for key in keys:
            for rule in getattr(own, key):
                if rule[1] > _limit(policy, rule[0]) if key == "limits" else not _allowed(key, rule, policy):
                    yield action, key, rule


def _narrowed(around: Policy, section: Section) -> Policy:
    stated: dict[str, Any] = {
        key: tuple(dict.fromkeys(part for rule in getattr(section.policy, key) for part in _allowed(key, rule, around)))
        for key in section.keys
        if key != "limits"
    }
    if "write" in stated and "read" not in stated:  # the policy lets it see those, and the section leaves that be
        kept = {rule.param or rule for rule in stated["write"] if not rule.creates}
        seen = (rule for rule in around.write if not rule.creates and (rule.param or rule) not in kept)
        stated["read"] = tuple(dict.fromkeys((*around.read, *seen)))
    lower = {key: min(most, _limit(around, key)) for key, most in section.policy.limits}
    return around._replace(**stated, limits=tuple((dict(around.limits) | lower).items()))


def _limit(policy: Policy, key: str) -> float:
    limits: dict[str, float] = Limits()._asdict() | dict(policy.limits)
    return dict(policy.limits).get(key, limits["timeout" if key == "cpu_time" else key])


def _allowed(key: str, rule: Any, around: Policy) -> list[Any]:
    """The parts of a rule that the policy allows too."""
    theirs = getattr(around, key)
    if key == "git":
        return [rule] if "write" in theirs else list(theirs)
    if key == "env":
        return [rule] if rule[0] in dict(theirs) else []
    if key not in ("read", "write", "domains"):
        return [rule] if rule in theirs else []
    common: Callable[[Any, Any], Any] = _common_domain if key == "domains" else _common_path
    parts = [part for each in theirs if (part := common(rule, each))]
    if key == "read":  # what may be written is seen
        seen = (_common_path(rule, each) for each in around.write if not each.creates)
        parts += [part for part in seen if part and part.param == rule.param]
    return [rule] if rule in parts else parts


def _common_path(ours: PathRule, theirs: PathRule) -> PathRule | None:
    if not theirs.path or (ours.path and lies_in(ours.path, theirs.path)):
        inner = ours
    elif not ours.path or lies_in(theirs.path, ours.path):
        inner = theirs
    else:
        return None
    if not (ours.param and theirs.param):
        return (ours if ours.param else theirs if theirs.param else inner)._replace(path=inner.path)
    fills_it = ours.creates == "inside" and theirs.folder and not theirs.match
    if ours.param != theirs.param or not (ours.creates == theirs.creates or fills_it):
        return None
    match = ours.match or theirs.match
    if ours.match and theirs.match and "*" not in theirs.match:
        allowed = {pattern.lower() for pattern in theirs.match}
        match = theirs.match if "*" in ours.match else tuple(each for each in ours.match if each.lower() in allowed)
        if not match:
            return None
    return ours._replace(path=inner.path, folder=ours.folder and theirs.folder, match=match)


def _common_domain(ours: DomainRule, theirs: DomainRule) -> DomainRule | None:
    def common(one: tuple[str, ...] | None, other: tuple[str, ...] | None) -> tuple[str, ...] | None:
        if one is None or other is None:
            return other if one is None else one
        both = (item for item in one + other if among((item,), one) and among((item,), other))
        return one if among(one, other) else tuple(dict.fromkeys(both))

    host = ours.host if theirs.covers_host(ours.host) else theirs.host if ours.covers_host(theirs.host) else ""
    ports = tuple(port for port in ours.ports if port in theirs.ports)
    rule = DomainRule(host, ports, common(ours.methods, theirs.methods), common(ours.paths, theirs.paths))
    return rule if host and () not in rule[1:] else None


def lies_in(path: str, folder: str) -> bool:
    inner, outer = (posixpath.normpath(os.path.expanduser(each)) for each in (path, folder))
    if outer == ".":
        return not posixpath.isabs(inner) and inner.split("/")[0] != ".." and inner[1:2] != ":"
    below = inner.removeprefix(outer.rstrip("/") + "/")
    return inner == outer or (below != inner and below.split("/")[0] != "..")
