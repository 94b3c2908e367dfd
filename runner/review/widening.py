"""What a policy or a skill allows that an earlier one did not. Meaning is compared, not text.

Where it cannot show that a rule is covered, it says wider. It knows no workspace, so it takes paths to hold no links.
"""

from collections.abc import Collection, Iterator
from typing import Any, Literal, NamedTuple

from runner.base.words import listed
from runner.policy.ceiling import lowered_to
from runner.policy.grant import why_it_cannot_run
from runner.policy.model import Ceiling, DomainRule, PathRule, Policy, limit_text
from runner.policy.sections import COMMANDS, lies_in, policy_for
from runner.policy.sentences import holder_in_words, in_words, rules_of
from runner.skill.model import EFFECTS, Skill


class Difference(NamedTuple):
    direction: Literal["wider", "narrower", "changed"]
    text: str
    """A sentence that lacks its subject."""


class Profile(NamedTuple):
    """All of a skill that is compared."""

    policy: Policy
    effects: dict[str, str]
    packages: dict[str, str]
    callees: dict[str, Policy]


def profile_of(skill: Skill, callees: dict[str, Skill]) -> Profile:
    from runner.review.packages import packages_of

    reached: dict[str, Policy] = {}
    for callee in callees.values():
        reached[callee.name] = reached.get(callee.name, Policy()).plus(callee.policy.for_actions)
    return Profile(
        skill.policy, {name: each.effect for name, each in skill.actions.items()}, packages_of(skill), reached
    )


def compare(old: Profile, new: Profile, ceiling: Ceiling) -> list[Difference]:
    come_or_gone = old.effects.keys() ^ new.effects.keys()
    found = compare_policies(old.policy, new.policy, ceiling, come_or_gone - {COMMANDS})
    found += [*_actions(_as_expected(old, new), new.effects), *_of_new_actions(old, new, ceiling)]
    found += _packages(old.packages, new.packages)
    for name, policy in new.callees.items():
        differences = compare_policies(old.callees.get(name, Policy(limits=policy.limits)), policy, ceiling)
        found += [
            Difference("wider", f"{each.text}, through {name}") for each in differences if each.direction == "wider"
        ]
    return sorted(found, key=lambda each: ("wider", "narrower", "changed").index(each.direction))


def describe_new(skill: Profile, ceiling: Ceiling) -> list[Difference]:
    found = compare(Profile(Policy(), skill.effects, {}, {}), skill, ceiling)
    return [Difference("wider", "is a new skill"), *(each for each in found if each.direction == "wider")]


def compare_policies(old: Policy, new: Policy, ceiling: Ceiling, left_out: Collection[str] = ()) -> list[Difference]:
    """As wholes, and then for each action that has a section in either, but for those that are `left_out`."""
    whole = _compare_rules(old, new, ceiling)
    names = [each.action for each in old.actions + new.actions if each.action not in left_out]
    names += [COMMANDS] if new.shell and (old.actions or new.actions) else []
    return whole + [
        each._replace(text=f"{each.text}, in {holder_in_words(name)}")
        for name in dict.fromkeys(names)
        for each in _compare_rules(policy_for(old, name), policy_for(new, name), ceiling)
        if each not in whole
    ]


def _of_new_actions(old: Profile, new: Profile, ceiling: Ceiling) -> Iterator[Difference]:
    """Sections may have kept every earlier action from what a new one has."""
    earlier = {policy_for(old.policy, name) for name in old.effects} or {Policy()}
    for name in (name for name in new.effects if name not in old.effects and old.policy.actions):
        own = policy_for(new.policy, name).for_actions
        if all(any(each.direction == "wider" for each in _compare_rules(one, own, ceiling)) for one in earlier):
            yield Difference("wider", f"gives the new action {name} more than any one action had")


def _compare_rules(old: Policy, new: Policy, ceiling: Ceiling) -> list[Difference]:
    found = [Difference("wider", f"can now {each}") for each in _beyond(new, old, ceiling)]
    found += [Difference("narrower", f"can no longer {each}") for each in _beyond(old, new, ceiling)]
    before, after = (lowered_to(policy, ceiling)._asdict() | dict(policy.limits) for policy in (old, new))
    for key in after:
        if before[key] != after[key]:
            text = f"has limits.{key} of {limit_text(key, after[key])}, where it had {limit_text(key, before[key])}"
            found.append(Difference("wider" if after[key] > before[key] else "narrower", text))
    if variables := sorted({name for name, _ in set(old.env) ^ set(new.env)}):
        found.append(Difference("changed", f"has other values in `env`, for {listed(variables)}"))
    if why_it_cannot_run(old, ceiling) and not why_it_cannot_run(new, ceiling):
        found.append(Difference("wider", "can now run, where the ceiling refused it"))
    return found


def _beyond(policy: Policy, other: Policy, ceiling: Ceiling) -> Iterator[str]:
    return (in_words(key, rule) for key, rule in rules_of(policy) if not _is_covered(key, rule, policy, other, ceiling))


def _is_covered(key: str, rule: Any, policy: Policy, other: Policy, ceiling: Ceiling) -> bool:
    if key in ("read", "write"):
        return _path_is_covered(key, rule, policy, other, ceiling)
    if key == "domains":
        return _domain_is_covered(rule, other.domains)
    if key == "git":
        return rule in other.git or "write" in other.git
    if key == "ports":
        return rule in other.ports or "any" in other.ports
    return key == "env" or any(lies_in(rule, each) if key == "state" else rule == each for each in getattr(other, key))


def _path_is_covered(key: str, rule: PathRule, policy: Policy, other: Policy, ceiling: Ceiling) -> bool:
    giving = other.write + (other.read if key == "read" else ())
    giving = tuple(each for each in giving if each.creates in ("", rule.creates))
    reach = [rule.path] if rule.path else ceiling.write + (ceiling.read if key == "read" else ())
    if all(any(lies_in(place, each.path) for each in giving if not each.param) for place in reach):
        return True
    if not rule.param or not any(_admits(each, rule, ceiling) for each in giving):
        return False
    if _has_lost_a_fence(rule, policy, other):
        return False
    if rule.creates:
        return True
    is_writable = key == "write" or all(any(lies_in(place, top) for top in ceiling.write) for place in reach)
    # A parameter that stands in both lists must fit both, so taking it out of one can widen the other.
    for side in ("read", "write"):
        theirs, ours = (
            [each for each in getattr(one, side) if each.param == rule.param and not each.creates]
            for one in (other, policy)
        )
        fits = [any(_admits(their, each, ceiling) for their in theirs) for each in (rule, *ours)]
        if theirs and not ((fits[0] and (side == "read" or is_writable)) or (ours and all(fits[1:]))):
            return False
    return True


def _has_lost_a_fence(rule: PathRule, policy: Policy, other: Policy) -> bool:
    """A value that is not `under` its folder fails the call, so that confines the parameter's other rules too."""

    def fences(one: Policy) -> list[list[str]]:
        read, write = ([each for each in side if each.param == rule.param] for side in (one.read, one.write))
        creating = [each for each in write if each.creates]
        refuses = all(each.creates == "inside" for each in creating)
        kinds = (read, [each for each in write if not each.creates], creating * refuses)
        return [[each.path for each in kind] for kind in kinds if kind and all(each.path for each in kind)]

    if rule.param == "args" or not any(each.creates and each.param == rule.param for each in other.write):
        return False
    ours = fences(policy) + [[rule.path]] * bool(rule.path)
    return not all(
        any(all(any(lies_in(place, top) for top in theirs) for place in fence) for fence in ours)
        for theirs in fences(other)
    )


def _admits(wide: PathRule, rule: PathRule, ceiling: Ceiling) -> bool:
    reach = [rule.path] if rule.path else ceiling.read + ceiling.write
    patterns, allowed = ({pattern.lower() for pattern in each.match} for each in (rule, wide))
    return (
        wide.param == rule.param
        and (wide.creates == rule.creates or (rule.creates == "inside" and wide.folder and not allowed))
        and wide.folder >= rule.folder
        and (not wide.path or all(lies_in(place, wide.path) for place in reach))
        and (not allowed or "*" in allowed or set() < patterns <= allowed)
    )


def _domain_is_covered(rule: DomainRule, others: tuple[DomainRule, ...]) -> bool:
    """Several rules may cover one between them, so it is taken apart first."""
    methods, paths = ([None] if items is None else [(item,) for item in items] for items in (rule.methods, rule.paths))
    parts = (
        DomainRule(rule.host, (port,), method, path) for port in rule.ports for method in methods for path in paths
    )
    return all(any(each.covers(part) for each in others) for part in parts)


def _as_expected(old: Profile, new: Profile) -> dict[str, str]:
    """The old effects, but one that only follows its policy's power to change things is no news of its own."""

    def expected(name: str, was: str) -> str:
        usual = tuple("write" if policy_for(each.policy, name).changes_things else "read" for each in (old, new))
        return usual[1] if (was, new.effects.get(name)) == usual else was

    return {name: expected(name, was) for name, was in old.effects.items()}


def _actions(old: dict[str, str], new: dict[str, str]) -> Iterator[Difference]:
    gone = [effect for name, effect in old.items() if name not in new]
    for name, effect in new.items():
        if name not in old:  # perhaps one that is gone, under another name and without its confirmation
            is_milder = any(EFFECTS.index(effect) < EFFECTS.index(each) for each in gone)
            yield Difference("wider" if is_milder else "changed", f"has a new action {name}, marked `{effect}`")
        elif effect != old[name]:
            is_milder = EFFECTS.index(effect) < EFFECTS.index(old[name])
            text = f"now marks {name} `{effect}`, where it was `{old[name]}`"
            yield Difference("wider", f"{text}, so hosts will ask less") if is_milder else Difference("narrower", text)
    yield from (Difference("narrower", f"no longer has the action {name}") for name in old if name not in new)


def _packages(old: dict[str, str], new: dict[str, str]) -> Iterator[Difference]:
    if added := [name for name in new if name not in old]:
        yield Difference("wider", f"now installs {listed(added, 30)}")
    if dropped := [name for name in old if name not in new]:
        yield Difference("narrower", f"no longer installs {listed(dropped, 30)}")
    if moved := [name + versions for name, versions in new.items() if old.get(name, versions) != versions]:
        yield Difference("changed", f"has other versions of packages: {listed(moved, 30)}")
