"""What the options of `runner grant` would add to a skill. A refusal asks this too, so it proposes only what works."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from runner.base.failure import Failure
from runner.base.paths import real_path, within
from runner.base.units import parse_duration, parse_size
from runner.base.words import clipped, listed
from runner.call.host import Host
from runner.config.model import Granted, Secret
from runner.policy.ceiling import lowered_to
from runner.policy.hostnames import parse_host_pattern
from runner.policy.model import DomainRule, Limits, PathRule, Policy
from runner.policy.sentences import in_words
from runner.review.grants import Rule, policy_of
from runner.skill.model import Skill

_VARIABLE = r"[A-Za-z_][A-Za-z0-9_]*"


class Asked(NamedTuple):
    """Each field is an option, with its values as they were typed."""

    domain: Sequence[str] = ()
    read: Sequence[str] = ()
    write: Sequence[str] = ()
    secret: Sequence[str] = ()
    host: Sequence[str] = ()
    env: Sequence[str] = ()
    limit: Sequence[str] = ()
    shell: bool = False


def to_be_granted(asked: Asked, skill: Skill, host: Host) -> Granted:
    """Without what the skill has already. Raises Failure if any of it cannot be granted."""
    rules = rules_asked(asked, host.workspace)
    for rule in rules:
        _require_grantable(rule, skill, host)
    reach = skill.policy.plus(policy_of(rules)).domains
    secrets = {name: bound for name in asked.secret if (bound := _binding(name, asked, reach, skill, host))}
    new = (rule for rule in rules if (rule[0] == "secrets" and rule[1] in secrets) or not _has(rule, skill, host))
    return Granted(policy_of(new), secrets)


def rules_asked(asked: Asked, workspace: str) -> list[Rule]:
    # No value is repeated in these errors, since it could be the secret itself.
    if not all(re.fullmatch(_VARIABLE, name) for name in (*asked.secret, *asked.env)):
        error = "--secret and --env take the name of a variable, and never a value."
        raise Failure("invalid_params", error, "Set the variable where the runner starts, and name it here.")
    if (asked.host and not asked.secret) or (asked.env and len(asked.env) != len(asked.secret)):
        raise Failure("invalid_params", "--host and --env go with --secret.", "Give one --env for each, or none.")
    return [
        *(("domains", _domain(text)) for text in asked.domain),
        *((key, _path(text, workspace)) for key in ("read", "write") for text in getattr(asked, key)),
        *(("secrets", name) for name in asked.secret),
        *(("limits", _limit(text)) for text in asked.limit),
        *([("shell", True)] if asked.shell else []),
    ]


def _domain(text: str) -> DomainRule:
    try:
        return DomainRule(*parse_host_pattern(text))
    except ValueError as error:
        raise Failure("invalid_params", f"{error}.", "Name a host, such as api.example.test.") from None


def _path(text: str, workspace: str) -> PathRule:
    """Absolute, or it would be granted in every workspace."""
    if not text.strip() or "\0" in text:
        raise Failure("invalid_params", "A path to grant is empty or holds NUL.", "Name a file or a folder.")
    path = os.path.normpath(os.path.join(workspace, os.path.expanduser(text)))
    if "*" in text and not os.path.lexists(path):
        raise Failure("invalid_params", f"{clipped(text)} is a pattern.", "Name a file or a folder.")
    is_folder = os.path.isdir(path) or (text.endswith(("/", os.sep)) and not os.path.exists(path))
    return PathRule(os.path.join(path, "") if is_folder else path, is_folder)


def _limit(text: str) -> tuple[str, float]:
    key, _, value = text.partition("=")
    try:
        if key not in Limits._fields:
            raise ValueError(f"the limits are {listed(Limits._fields)}")
        if key in ("timeout", "cpu_time"):
            return key, parse_duration(value)
        if key in ("memory", "disk", "output"):
            return key, parse_size(value)
        if not re.fullmatch(r"[1-9][0-9]{0,8}", value):
            raise ValueError("give a number")
        return key, int(value)
    except ValueError as error:
        problem = f"{clipped(text)} is no limit: {error}."
        raise Failure("invalid_params", problem, "Write it as in --limit timeout=5m.") from None


def _require_grantable(rule: Rule, skill: Skill, host: Host) -> None:
    key, item = rule
    if objection := host.grants.objection_to(rule, skill):
        cannot = f"{skill.name} cannot be allowed to {in_words(*rule)}."
        if objection.code != "not_permitted":
            raise Failure(objection.code, f"{cannot} {objection.error}", objection.suggestion, fix_by="operator")
        advice = f"No grant can pass that. To raise it, change `ceiling.{key}` in {host.config.path}."
        if key in ("read", "write"):
            advice += " List `.` there too, which is the workspace."
        raise Failure("not_permitted", f"{cannot} That is beyond the operator's ceiling.", advice)
    if key == "read" and not (os.path.isfile(item.path) or os.path.isdir(item.path)):
        error = f"{item.path} is not a file or a folder that exists."
        raise Failure("not_found", error, "Check the path; a relative one starts at the workspace.")


def _has(rule: Rule, skill: Skill, host: Host) -> bool:
    (key, item), policy = rule, skill.policy
    if key == "domains":
        return any(each.covers(item) for each in policy.domains)
    if key == "limits":
        return bool(getattr(lowered_to(policy, host.config.ceiling), item[0]) >= item[1])
    if key in ("read", "write"):
        tops = (each.path for each in (*policy.write, *getattr(policy, key)) if not each.param)
        resolved = (real_path(os.path.join(host.workspace, os.path.expanduser(top))) for top in tops)
        return any(within(real_path(item.path), top) for top in resolved)
    return item in getattr(policy, key)


def _binding(name: str, asked: Asked, reach: tuple[DomainRule, ...], skill: Skill, host: Host) -> Secret | None:
    """None if it is bound as asked already."""
    present = skill.binding_of(name, host.config)
    known = present or host.config.secrets.get(name)
    if present and (present.expose or not (asked.host or asked.domain or asked.env)):
        return None
    env = dict(zip(asked.secret, asked.env, strict=False)).get(name, known.env if known else name)
    named = tuple(_secrets_host(text) for text in asked.host or asked.domain)
    if not (hosts := named or (known.hosts if known else ()) or hosts_for_a_secret(skill.policy, most=1)):
        error = f"The secret {name} needs the hosts whose requests may carry it."
        raise Failure("invalid_params", error, "Add --domain HOST, or --host HOST for one that the skill may reach.")
    unreached = [rule for rule in hosts if not any(_overlap(rule, each) for each in reach)]
    if unreached and (named or len(unreached) == len(hosts)):
        error = f"The secret {name} would go to {unreached[0].host}, which {skill.name} may not reach."
        raise Failure("invalid_params", error, f"Add --domain {unreached[0].host}.")
    return None if present and (present.env, present.hosts) == (env, hosts) else Secret(env, hosts, (), expose=False)


def hosts_for_a_secret(policy: Policy, most: int) -> tuple[DomainRule, ...]:
    """All that the policy names in full, if they are that few."""
    hosts = dict.fromkeys(DomainRule(rule.host, ()) for rule in policy.domains if "*" not in rule.host)
    return tuple(hosts) if len(hosts) <= most else ()


def _secrets_host(text: str) -> DomainRule:
    return _domain(text) if ":" in text else _domain(text)._replace(ports=())


def _overlap(secrets: DomainRule, domain: DomainRule) -> bool:
    shares_a_port = not secrets.ports or not set(secrets.ports).isdisjoint(domain.ports)
    return shares_a_port and (domain.covers_host(secrets.host) or secrets.covers_host(domain.host))
