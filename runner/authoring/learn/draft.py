"""Puts the draft together, from trials that widen the policy and then narrow it."""

import posixpath
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple, get_args

from runner.authoring.examples import Trial
from runner.authoring.learn.limits import run_with_room, use_in, with_headroom
from runner.authoring.learn.rules import Narrowing, Rule, having, without
from runner.authoring.learn.trials import Trials, ending_of
from runner.base.failure import Failure
from runner.base.words import listed
from runner.gateway.rules import rules_for
from runner.policy.file import HostFact, parse_policy
from runner.policy.grant import why_it_cannot_run
from runner.policy.hostnames import normalise_host
from runner.policy.model import Ceiling, DomainRule, PathRule, Policy
from runner.policy.sections import lies_in
from runner.policy.sentences import in_words, rules_of
from runner.policy.writing import as_yaml


class Draft(NamedTuple):
    """Each list but `notes` holds words that follow "It can"."""

    policy: str
    is_complete: bool
    """Whether every action has an example, and each of them ran to its end."""
    added: list[str]
    proposed: list[str]
    unused: list[str]
    narrowed: list[str]
    unjudged: list[str]
    beyond_ceiling: list[str]
    measured: dict[str, float]
    notes: list[str]


def learn(trials: Trials) -> Draft:
    """Raises Failure."""
    skill, ceiling = trials.skill, trials.ceiling
    if not any(action.examples for action in skill.actions.values()):
        error = f"{skill.name} declares no examples, so there is nothing to learn from."
        raise Failure("not_found", error, "Add `examples` to an action in skill.yaml.")
    excess = _beyond(skill.own_policy, ceiling)
    own = without(skill.own_policy, excess)
    start, first = _starting_point(own, trials)
    gaps = list(_gaps(first, trials))
    gaps += ["It has `shell`, and no example shows what its commands need."] if own.shell else []
    seen = _hosts_in(first)
    kept = own if gaps else _beyond_judging(own, bool(seen), trials)
    policy = Narrowing(start, first, trials).narrow(kept)

    measured = use_in(list(trials.run(policy)))  # not the first run, which may have installed packages
    if not gaps:
        policy = run_with_room(policy.plus(with_headroom(measured, ceiling)), trials)[0]
    hosts = [_rule_for(host, ceiling) for host in seen if not rules_for(own.domains, host)]
    proposed = [rule for rule in hosts if not why_it_cannot_run(Policy.of_one(*rule), ceiling)][:20]
    text = as_yaml(having(policy, proposed))
    if not trials.end_alike(parse_policy("the draft", text.encode()), first):
        error = f"The examples of {skill.name} do not end the same way each time, so no draft can be trusted."
        raise Failure("conflict", error, "Make them repeatable, and check that with `runner test`.")

    dropped = list(rules_of(without(own, list(rules_of(policy)))))
    added = list(rules_of(without(policy, list(rules_of(own)))))
    narrowed = [rule for rule in dropped if any(_is_part_of(each, rule) for each in added)]
    return Draft(
        text,
        not gaps,
        added=_words(added),
        proposed=_words(proposed),
        unused=_words([rule for rule in dropped if rule not in narrowed]),
        narrowed=_words(narrowed),
        unjudged=_words([rule for rule in rules_of(kept) if rule[0] != "env"]),
        beyond_ceiling=_words(excess + [rule for rule in hosts if why_it_cannot_run(Policy.of_one(*rule), ceiling)]),
        measured=measured,
        notes=gaps + _weak_examples(trials) + _in_place_of_the_default(trials),
    )


def _beyond(policy: Policy, ceiling: Ceiling) -> list[Rule]:
    rules = [*rules_of(policy), *(("limits", pair) for pair in policy.limits)]
    return [rule for rule in rules if why_it_cannot_run(Policy.of_one(*rule), ceiling)]


def _starting_point(own: Policy, trials: Trials) -> tuple[Policy, list[Trial]]:
    """The skill's own policy if that will do. Otherwise with all that the ceiling allows of the trial's workspace."""
    ceiling = trials.ceiling
    most = [
        (key, PathRule("./", True) if posixpath.normpath(top) == "." else PathRule(top, top.endswith("/")))
        for key in ("write", "read")
        for top in getattr(ceiling, key)
        if lies_in(top, ".")
    ]
    facts = get_args(HostFact) if ceiling.host_facts is None else ceiling.host_facts
    wide = having(own, most).plus(Policy(host_facts=facts))
    # A parameter that does not fit its rule is refused, whatever else is granted.
    unconfined = without(wide, [(key, rule) for key in ("read", "write") for rule in getattr(own, key) if rule.param])
    limits, attempts = own.limits, []
    for tried in dict.fromkeys((own, wide, unconfined)):
        attempts.append(run_with_room(tried._replace(limits=limits), trials))
        limits = attempts[-1][0].limits
        if not any(trial.differences for trial in attempts[-1][1]):
            break
    policy, ran = max(attempts, key=lambda attempt: _how_far(attempt[1]))
    if own.calls or not (failed := [trial for trial in ran if trial.differences and not ending_of(trial).hosts]):
        return policy, ran
    error = f"{_named(failed[0])} fails even with all that a trial may have. {' '.join(failed[0].differences)}"
    trace_id = failed[0].result.meta["trace_id"]
    advice = f"Mend it, or add the `secrets`, `env` or `state` that it needs. `runner log {trace_id}` says more."
    raise Failure("skill_error", error, advice)


def _how_far(ran: list[Trial]) -> tuple[int, int]:
    return sum(not trial.differences for trial in ran), sum(len(ending_of(trial).hosts) for trial in ran)


def _gaps(first: list[Trial], trials: Trials) -> Iterator[str]:
    for trial in first:
        if trial.differences:
            hosts = listed(sorted(ending_of(trial).hosts), 3)
            lack = f"without a network (it tried {hosts})" if hosts else "here, where it may call no other skill"
            yield f"{_named(trial)} cannot finish {lack}, so what it needs after that is not known."
    if untried := [name for name, action in trials.skill.actions.items() if not action.examples]:
        yield f"No example runs {listed(untried)}, so what that needs is not known."


def _weak_examples(trials: Trials) -> list[str]:
    weak = [name for name, each in trials.skill.actions.items() if any(not one["expect"] for one in each.examples)]
    return [f"An example of {listed(weak)} has no `expect`, so a wrong answer would pass."] if weak else []


def _in_place_of_the_default(trials: Trials) -> list[str]:
    name = trials.skill.default_policy
    return [f"With a policy of its own, it no longer has the operator's default_policy, {name}."] if name else []


def _beyond_judging(own: Policy, tries_hosts: bool, trials: Trials) -> Policy:
    """A trial starts with an empty home folder, and does not show what would follow a refused look-up."""
    return Policy(
        env=own.env,
        calls=own.calls,
        state=tuple(folder for folder in own.state if folder.startswith("~")),
        domains=own.domains if tries_hosts else (),
        secrets=tuple(name for name in own.secrets if tries_hosts or not trials.can_fake(name)),
    )


def _hosts_in(trials: list[Trial]) -> list[str]:
    hosts = set()
    for trial in trials:
        for target in ending_of(trial).hosts:
            with suppress(ValueError):  # a skill can look up any text
                hosts.add(normalise_host(target))
    return sorted(hosts)


def _rule_for(host: str, ceiling: Ceiling) -> Rule:
    """A look-up shows no port, method or path, so those are the ceiling's or the usual ones."""
    return "domains", next(iter(rules_for(ceiling.domains or (), host)), DomainRule(host))._replace(host=host)


def _is_part_of(part: Rule, whole: Rule) -> bool:
    if not {part[0], whole[0]} <= {"read", "write"}:
        return False
    if whole[1].param:
        return bool(part[1].param == whole[1].param)
    return lies_in(part[1].path or ".", whole[1].path)


def _words(rules: list[Rule]) -> list[str]:
    return [in_words(*rule) for rule in rules]


def _named(trial: Trial) -> str:
    return f"Example {trial.number} of {trial.action}"
