"""Each rule of a policy in words that follow "It can". Nothing is cut short, since that would be where to hide."""

import posixpath
from collections.abc import Iterator
from typing import Any

from runner.base.words import listed
from runner.policy.hostnames import LOOPBACK_REMEDY
from runner.policy.model import DomainRule, PathRule, Policy, limit_text
from runner.policy.sections import COMMANDS, policy_for

LISTS = (
    "read",
    "write",
    "git",
    "domains",
    "secrets",
    "state",
    "host_facts",
    "calls",
    "shell",
    "installs",
    "ports",
    "env",
)
_FACTS = {
    "processes": "the names, users and sizes of the host's processes",
    "disks": "the host's disks and how full they are",
    "network": "the host's network addresses and open ports",
}


def rules_of(policy: Policy) -> Iterator[tuple[str, Any]]:
    return ((key, rule) for key in LISTS for rule in getattr(policy, key))


def in_words(key: str, rule: Any) -> str:
    match key:
        case "read":
            return f"read {path_in_words(rule)}"
        case "write" if rule.creates:
            return _creation(rule)
        case "write":
            return f"write and delete {path_in_words(rule)}"
        case "git":
            verb = "read" if rule == "read" else "read and change"
            return f"{verb} the Git repository that the workspace belongs to, with all its history"
        case "domains":
            return _domain(rule)
        case "secrets":
            return f"use the secret {rule}"
        case "state":
            return f"keep {'its home folder' if rule == '~' else f'its folder {rule}'} between calls"
        case "host_facts":
            return f"see {_FACTS[rule]}"
        case "calls":
            return f"call the skill {rule}"
        case "shell":
            return "run any command that its caller writes, under this same policy"
        case "installs":
            return "install any package from the operator's indexes, in a command"
        case "ports":
            return f"have {'any port' if rule == 'any' else f'port {rule}'} of a session opened on the host's loopback"
        case "limits":
            return f"have limits.{rule[0]} of {limit_text(*rule)}"
    return f"see the variable {rule[0]}={rule[1]}"


def path_in_words(rule: PathRule) -> str:
    is_workspace = posixpath.normpath(rule.path) == "."
    if not rule.param:
        return "the whole workspace" if is_workspace else f"everything in {rule.path}" if rule.folder else rule.path
    under = "" if is_workspace else f" under {rule.path}"
    matching = f", if it matches {' or '.join(rule.match)}" if rule.match else ""
    return f"any {'file or folder' if rule.folder else 'file'}{under} that the parameter '{rule.param}' names{matching}"


def sections_in_words(policy: Policy) -> Iterator[tuple[str, str, str]]:
    """An action, a key that sections state for it, and a sentence on what it has of that."""
    stated = {each.action: each.keys for each in policy.actions}
    if policy.shell:
        stated.setdefault(COMMANDS, tuple(dict.fromkeys(key for keys in stated.values() for key in keys)))
    for action, keys in stated.items():
        own, who = policy_for(policy, action), holder_in_words(action)
        for key in keys:
            rules = [rule for rule in getattr(own, key) if key != "limits" or rule not in policy.limits]
            but = ", besides what it may write" * (key == "read" and any(not each.creates for each in own.write))
            if rules:
                yield (
                    action,
                    key,
                    f"Under `{key}`, {who} can only {'; '.join(in_words(key, each) for each in rules)}{but}.",
                )
            elif key != "limits":
                yield action, key, f"Under `{key}`, {who} has nothing{but}."


def holder_in_words(action: str) -> str:
    return "a command" if action == COMMANDS else f"the action {action}"


def _creation(rule: PathRule) -> str:
    under = "" if posixpath.normpath(rule.path) == "." else f", if that is under {rule.path}"
    matching = f" that match {' or '.join(rule.match)}" if rule.match else ""
    where = "beside what" if rule.creates == "beside" else "in the folder that"
    return f"create new files{matching} {where} the parameter '{rule.param}' names{under}"


def _domain(rule: DomainRule) -> str:
    return _reach(rule) + (f". That name is loopback, {LOOPBACK_REMEDY}" if rule.host == "localhost" else "")


def _reach(rule: DomainRule) -> str:
    host = f"any host below {rule.host[2:]}" if rule.host.startswith("*.") else rule.host
    host += f" on port {rule.ports[0]}" if len(rule.ports) == 1 else ""
    if not rule.has_request_rules:
        return f"connect to {host}" + (", with any protocol" if rule.allows_raw else "")
    if () in (rule.methods, rule.paths):
        return f"send no request to {host}"
    methods = f"{listed(rule.methods)} requests" if rule.methods else "requests"
    return f"send {methods} to {host}" + (f" for {' or '.join(rule.paths)}" if rule.paths else "")
