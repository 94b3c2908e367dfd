"""Adds to a refusal the one command with which a person can lift it."""

import os
import shlex
from collections.abc import Iterator
from contextlib import suppress

from runner.base.failure import Failure
from runner.base.words import listed
from runner.call.decide.granting import Asked, hosts_for_a_secret, rules_asked, to_be_granted
from runner.call.host import Host
from runner.call.plan import Decision
from runner.catalog.releases import WORKING
from runner.policy.ceiling import lowered_to
from runner.policy.model import limit_text
from runner.policy.sections import sections_for
from runner.review.grants import rules_in
from runner.skill.model import Skill

MOST_RULES = 8
_KEYS = {"domain": "domains", "secret": "secrets", "limit": "limits"}

Words = list[tuple[str, str]]
"""Options, each with its value."""


def with_remedy(failure: Failure, decision: Decision, host: Host) -> Failure:
    request, skill = decision.request, decision.skill
    if not skill or request.parent or request.extras.policy or host.config.is_always_restricted:
        return failure  # a grant would not hold, or could not be given
    failure = _without_what_a_section_decides(failure, skill, decision.action or "")
    ways = (
        filter(lambda each: _works(each, skill, host), _ways(*want, skill, host)) for want in failure.wants[:MOST_RULES]
    )
    found = list(filter(None, (next(each, []) for each in ways)))
    # All the secrets of one command share its hosts.
    options = list(dict.fromkeys(option for words in found if words[1:] == found[0][1:] for option in words))
    failure.suggestion = " ".join(filter(None, [failure.suggestion, _offer(options, failure, decision, skill, host)]))
    failure.wants = []
    return failure


def _without_what_a_section_decides(failure: Failure, skill: Skill, action: str) -> Failure:
    """A grant adds to the policy around the sections, so it would not lift that. Returns a copy."""
    failure, own = failure.copy(), skill.policy_of(action)
    sections = sections_for(skill.policy, skill.section_of(action))
    stated = {key for each in sections for key in each.keys}
    lowered = {key for each in sections for key, _ in each.policy.limits}

    def is_decided(kind: str, value: str) -> bool:
        if kind == "secret" and value in own.secrets:  # it is only not bound
            return False
        return value in lowered if kind == "limit" else _KEYS.get(kind, kind) in stated

    if decided := [want for want in failure.wants if is_decided(*want)]:
        failure.wants = [want for want in failure.wants if want not in decided]
        keys = listed(list(dict.fromkeys(f"`{_KEYS.get(kind, kind)}`" for kind, _ in decided)))
        where = listed([f"`actions.{each.action}`" for each in sections])
        advice = f"This call has its {keys} from {where} in the policy, so a change is needed there too."
        failure.suggestion = f"{failure.suggestion} {advice}".strip()
    return failure


def _offer(options: Words, failure: Failure, decision: Decision, skill: Skill, host: Host) -> str:
    caveat = ""
    if not options and (options := _secret_without_a_host(failure, skill, host)):
        caveat = ", with the host that the secret is for in place of <host>"
    elif sum(option == "host" for option, _ in options) > 1:
        caveat = ", without any --host that the secret is not for"
    if not (options and (command := _command(options, decision.request.skill, skill, host))):
        return ""
    lapsed = set(rules_in(host.grants.lapsed(skill).policy))
    was_granted = lapsed and "<" not in command and lapsed & set(rules_asked(_asked(options), host.workspace))
    why = "It had this before its files changed. " if was_granted else ""
    who = "operator" if _is_a_server(host) else "user"
    return f"{why}The {who} can grant it. Do not run this yourself; ask them to, in a terminal{caveat}: `{command}`"


def _ways(kind: str, value: str, skill: Skill, host: Host) -> Iterator[Words]:
    """The best first."""
    if kind == "domain":
        yield [(kind, value)]
        yield [(kind, f"{value}:443")]  # under a ceiling that has only that port
    elif kind in ("read", "write"):
        paths = [_first_missing(value, host.workspace), value] if kind == "write" else [value]
        for path in () if host.options.scope else paths:  # a server's workspace is gone by the next call
            yield [(kind, f"./{path}" if path.startswith(("-", "~")) else path)]
    elif kind == "limit":
        ceiling = host.config.ceiling
        most = min(4 * getattr(lowered_to(skill.policy, ceiling), value), getattr(ceiling.limits, value))
        yield [(kind, f"{value}={limit_text(value, most).replace(' ', '')}")]
    elif kind == "secret":
        if known := host.config.secrets.get(value):
            yield [(kind, value)]
            yield [(kind, value), *(("domain", str(rule) if rule.ports else rule.host) for rule in known.hosts)]
        elif hosts := hosts_for_a_secret(skill.policy, MOST_RULES):
            yield [(kind, value), *(("host", rule.host) for rule in hosts)]
    else:
        yield [(kind, value)]


def _first_missing(path: str, workspace: str) -> str:
    """The folders above a granted path are there from the start, and making them again would fail."""
    while (parent := os.path.dirname(path.rstrip("/"))) and not os.path.lexists(os.path.join(workspace, parent)):
        path = parent
    return path.rstrip("/")


def _secret_without_a_host(failure: Failure, skill: Skill, host: Host) -> Words:
    ceiling = host.config.ceiling
    for name in (value for kind, value in failure.wants if kind == "secret" and ceiling.domains != ()):
        if not (name in host.config.secrets or host.grants.objection_to(("secrets", name), skill)):
            return [("secret", name), ("domain", "<host>")]
    return []


def _works(options: Words, skill: Skill, host: Host) -> bool:
    with suppress(Failure):
        return all(_can_be_pasted(value) for _, value in options) and any(
            to_be_granted(_asked(options), skill, host).policy
        )
    return False


def _asked(options: Words) -> Asked:
    lists = {field: [value for option, value in options if option == field] for field in Asked._fields}
    return Asked._make(bool(values) if field == "shell" else values for field, values in lists.items())


def _command(options: Words, called_as: str, skill: Skill, host: Host) -> str:
    """It works from any folder. A server's callers are told no path of the host."""
    version = f"@{skill.version}" if skill.is_release else f"@{WORKING}" * called_as.endswith(f"@{WORKING}")
    name = skill.source
    if _is_a_server(host):
        if not (name := _name_without_a_path(skill, host)):
            return ""
    else:
        has_a_path = any(option in ("read", "write") for option, _ in options)
        options = [*options, *[("workspace", host.workspace)] * has_a_path]
        options += [("config", host.options.config)] if host.options.config else []
    words = [name + version, *(word for option, value in options for word in (f"--{option}", value) if word)]
    return shlex.join(["runner", "grant", *words]) if all(map(_can_be_pasted, words)) else ""


def _name_without_a_path(skill: Skill, host: Host) -> str:
    """Empty if each would mean another skill, or pass for an option."""
    listed = (each for each in host.catalog.listing() if each.folder == skill.source)
    names = (name for each in listed for name in (each.full_name, "" if each.shadowed_by else each.name))
    return next((name for name in names if not (os.path.isabs(name) or name.startswith("-"))), "")


def _is_a_server(host: Host) -> bool:
    return bool(host.options.scope or host.options.keeps_last_good)


def _can_be_pasted(word: str) -> bool:
    """A backtick would end the command early for its reader, and shells differ on a backslash in quotes."""
    return word.isprintable() and len(word) <= 1000 and not set(word) & ({"`", "\\"} - {os.sep})
