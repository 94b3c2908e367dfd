"""runner grant"""

import getpass
import os
from argparse import ArgumentParser, Namespace
from typing import Any

from runner.base.failure import Failure
from runner.base.paths import real_path
from runner.base.words import listed
from runner.call.decide.granting import Asked, rules_asked, to_be_granted
from runner.call.host import Host
from runner.config.model import Granted
from runner.fronts.cli.arguments import add_into, add_skill
from runner.fronts.cli.output import agrees, print_json, say, show_outcome, text
from runner.fronts.cli.selection import opened_host
from runner.fronts.cli.team import editing, save
from runner.policy.model import Policy
from runner.policy.sentences import holder_in_words, in_words
from runner.review.grants import Rule, only, rules_in, together, with_grant
from runner.review.risks import KINDS, rating_of, risks_of
from runner.skill.model import Skill
from runner.team.editing import Editor
from runner.team.file import POLICY, malformed
from runner.team.granting import for_every_machine, policy_with
from runner.team.readiness import skill_in

_LAPSES = "The grant lapses when the skill's files change."
_LISTS = {
    "--domain": ("HOST", "let it connect to this host"),
    "--read": ("PATH", "let it read this file or folder"),
    "--write": ("PATH", "let it read and write this file or folder"),
    "--secret": ("NAME", "let it use this secret, whose value stays in a variable of the runner's"),
    "--host": ("HOST", "whose requests may carry the secret (default: those of --domain)"),
    "--env": ("VARIABLE", "which has the secret's value (default: the secret's name)"),
    "--limit": ("KEY=VALUE", "raise a limit, as in timeout=5m"),
}


def define_grant(parser: ArgumentParser) -> None:
    add_skill(parser)
    for option, (value, purpose) in _LISTS.items():
        parser.add_argument(option, metavar=value, action="append", default=[], help=purpose)
    parser.add_argument("--shell", action="store_true", help="let its callers run commands in its sandbox")
    parser.add_argument("--remove", action="store_true", help="take back what is named, or else all its grants")
    parser.add_argument("--yes", action="store_true", help="do not ask")
    add_into(parser)
    parser.epilog = "With nothing to grant, it lists the skill's grants."


def run_grant(arguments: Namespace) -> int:
    asked = Asked._make(getattr(arguments, field) for field in Asked._fields)
    with opened_host(arguments, unless_restricted="granting") as host, editing(arguments, host) as team:
        if team:
            _grant_into(team, asked, host, arguments)
        elif arguments.remove:
            _remove(arguments.skill, asked, host, arguments.json)
        elif any(asked):
            _grant(host.catalog.serving(arguments.skill), asked, host, arguments)
        else:
            _list(host.catalog.serving(arguments.skill), host, arguments.json)
    return 0


def _grant(skill: Skill, asked: Asked, host: Host, arguments: Namespace) -> None:
    more = to_be_granted(asked, skill, host)
    change = _change(skill, more, host)
    if not change["granted"]:
        show_outcome(change, " ".join([f"{skill.name} has that already.", *change["notes"]]), arguments.json)
        return
    _require_consent(change, arguments)
    host.grants.add(skill, more)  # for the snapshot that was shown, whatever its folder holds by now
    show_outcome(change, f"Granted to {skill.name}. The same command with --remove takes it back.", arguments.json)


def _grant_into(team: Editor, asked: Asked, host: Host, arguments: Namespace) -> None:
    """It becomes part of the policy. Only what a secret is bound to stays on this machine."""
    if arguments.remove or not any(asked):
        raise Failure(
            "invalid_params", "--into only adds to a policy.", "To take a rule out, edit the policy and sync."
        )
    skill = host.catalog.working(host.catalog.split(arguments.skill)[0])
    entry, granted = team.entry_as_the_team_has_it(skill.source), to_be_granted(asked, skill, host)
    more = for_every_machine(granted.policy, host.workspace)
    more = more._replace(secrets=tuple(name for name in more.secrets if name not in skill.policy.secrets))
    is_approved = host.approvals.digest(skill) == (entry.approval or {}).get("digest")
    notes = [f"The policy gets the path as {each.path}" for each in more.read + more.write]
    if skill.default_policy:
        notes.append(f"The policy starts from this machine's default_policy, {skill.default_policy}.")
    if is_approved and any(more):
        notes.append("The team's approval is renewed in your name.")
    notes += [f"Each machine binds {name} for itself, with `runner grant --secret`." for name in granted.secrets]
    change = _change(skill, granted, host)
    if _LAPSES in change["notes"] and not is_approved:
        notes.append("With that in its policy, it is refused until you run `runner approve` with --into.")
    change["notes"] = [each for each in change["notes"] if each != _LAPSES] + notes
    if not change["granted"]:
        show_outcome(change, f"{skill.name} has that already.", arguments.json)
        return
    if any(more):  # before the question, since a callee may change while that is open
        with malformed():
            team.put(entry, {POLICY: policy_with(more, skill)})
        if is_approved:
            wider = skill_in(team.plan().draft, entry, host)
            team.set_approval(entry, host.approvals.record_for(wider, getpass.getuser()))
    _require_consent(change, arguments)
    save(team)
    if granted.secrets:
        host.grants.add(
            host.catalog.working(skill.source), Granted(Policy(secrets=(*granted.secrets,)), granted.secrets)
        )
    show_outcome(change, f"Granted to {skill.name}, here and in {team.team.given}.", arguments.json)


def _require_consent(change: dict[str, Any], arguments: Namespace) -> None:
    if not (arguments.json and arguments.yes):
        _show(change)
    if not (arguments.yes or agrees(f"Grant this to {change['name']}?")):
        advice = "Answer yes at a terminal, or pass --yes."
        raise Failure("confirmation_required", f"Nothing was granted to {change['name']}.", advice, fix_by="operator")


def _change(skill: Skill, more: Granted, host: Host) -> dict[str, Any]:
    wider, rated = with_grant(skill, more), (host.catalog.callee, host.config.exposed_secrets)
    known = {risk[:2] for risk in risks_of(skill, *rated)}
    new = dict.fromkeys(risk[:2] for risk in risks_of(wider, *rated) if risk[:2] not in known)
    notes = [
        f"{secret.env} is not set here. Until it is set where the runner or the agent starts, {skill.name} is refused."
        for name in more.policy.secrets
        if (secret := wider.binding_of(name, host.config)) and not os.environ.get(secret.env, "").strip()
    ]
    notes += [
        f"That lifts the rules on methods and paths for {own.host}."
        for own in skill.policy.domains
        if own.has_request_rules and any(rule.covers(own) for rule in more.policy.domains)
    ]
    for section in skill.policy.actions:
        has = wider.policy_of(section.action)
        if kept := [in_words(*rule) for rule in rules_in(more.policy) if rule[1] not in getattr(has, rule[0])]:
            notes.append(f"By its own section, {holder_in_words(section.action)} still cannot {listed(kept)}.")
    if host.config.approval != "never" and host.approvals.standing(skill).state in ("needed", "changed"):
        notes.append(f"A grant approves nothing else, and {skill.name} still needs `runner approve`.")
    if any(more.policy) and host.approvals.would_be_needed(wider):
        notes.append(_LAPSES)
    return {
        "name": skill.name,
        "source": skill.source,
        "granted": _in_words(more),
        "risk": rating_of(wider, *rated),
        "risk_before": rating_of(skill, *rated),
        "findings": [{"id": kind, "severity": KINDS[kind].severity, "message": message} for kind, message in new],
        "notes": notes,
    }


def _show(change: dict[str, Any]) -> None:
    risk = f"{change['risk']} risk, " + (
        "as before" if change["risk"] == (was := change["risk_before"]) else f"was {was}"
    )
    say(text(change["name"], "bold"), text(risk), text(change["source"], "dim"), to_stderr=True)
    for words in change["granted"]:
        say(text(f"  + It can {words}.", "bold"), to_stderr=True)
    for each in change["findings"]:
        severity = text(f"  {each['severity']}", "red" if each["severity"] == "high" else "yellow")
        say(severity, text(each["id"], "bold"), text(each["message"]), to_stderr=True)
    for note in change["notes"]:
        say(text(f"  {note}"), to_stderr=True)


def _in_words(granted: Granted) -> list[str]:
    def detail(key: str, rule: Any) -> str:
        if key == "secrets" and (secret := granted.secrets.get(rule)):
            hosts = [str(each) if each.ports else each.host for each in secret.hosts]
            return f", from the variable {secret.env}, in requests to {listed(hosts, len(hosts))}"
        is_a_link = key in ("read", "write") and real_path(rule.path) != os.path.normpath(rule.path)
        return f", which leads to {real_path(rule.path)}" if is_a_link else ""

    return [in_words(*rule) + detail(*rule) for rule in rules_in(granted.policy)]


def _list(skill: Skill, host: Host, wants_json: bool) -> None:
    granted, lapsed = _in_words(host.grants.holding(skill)), _in_words(host.grants.lapsed(skill))
    if wants_json:
        print_json({"name": skill.name, "source": skill.source, "granted": granted, "lapsed": lapsed})
        return
    say(text(skill.name, "bold"), text(skill.source, "dim"))
    lines = [*(f"It can {each}." for each in granted), *(f"Before it changed, it could {each}." for each in lapsed)]
    for line in lines or ["It has no grants."]:
        say(text(f"  {line}"))


def _remove(reference: str, asked: Asked, host: Host, wants_json: bool) -> None:
    try:
        source, _ = host.catalog.split(reference)
    except Failure:  # its folder may be gone
        if (source := os.path.realpath(reference)) not in host.config.grants:
            raise
    named = set(map(_subject, rules_asked(asked._replace(limit=()), host.workspace)))
    named |= {("limits", each.partition("=")[0]) for each in asked.limit}

    def is_meant(rule: Rule) -> bool:
        return not named or _subject(rule) in named

    removed = only(together(host.config.grants.get(source, ())), is_meant)
    if not any(removed.policy) or named - set(map(_subject, rules_in(removed.policy))):
        advice = "`runner grant SKILL` lists its grants. What its policy allows is changed in that, or in an override."
        raise Failure("not_found", f"{reference} has no such grant, so nothing was taken back.", advice)
    host.grants.remove(source, is_meant)
    words = _in_words(removed)
    said = f"Took back from {source} the grant to {'; '.join(words)}."
    show_outcome({"source": source, "removed": words}, said, wants_json)


def _subject(rule: Rule) -> Rule:
    """What a rule is known by, even once its folder is gone."""
    key, item = rule
    return key, os.path.normpath(item.path) if key in ("read", "write") else item[0] if key == "limits" else item
