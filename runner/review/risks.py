"""What is risky in a policy, with the policies that it reaches through `calls`. It decides who needs an approval."""

import posixpath
import re
from collections.abc import Iterator
from functools import reduce
from typing import Any, NamedTuple

from runner.base.failure import Failure
from runner.base.words import listed
from runner.catalog.callees import FindCallee, callees_of
from runner.policy.model import SEVERITIES, PathRule, Policy, Severity
from runner.policy.sentences import holder_in_words, in_words, path_in_words, rules_of
from runner.review.shared_hosts import is_open_below, is_open_to_all
from runner.skill.model import Skill


class Kind(NamedTuple):
    severity: Severity
    title: str
    fix: str


KINDS = {
    "data-can-leave": Kind(
        "high", "Reads a folder and has a network", "Grant single files with {param: NAME}, or split the skill in two."
    ),
    "writes-workspace": Kind(
        "high",
        "Writes the whole workspace",
        "Name an output folder, or grant {param: NAME, match: PATTERN} or {inside: NAME}.",
    ),
    "writes-repository": Kind("high", "Changes the Git repository", "Use `git: read` unless it has to commit."),
    "open-wildcard": Kind("high", "A wildcard covers strangers' hosts", "Name the exact hosts."),
    "exposed-secret": Kind(
        "high", "Holds a secret's real value", "Bind the secret with `hosts`, and without `expose`."
    ),
    "shell-reaches-out": Kind(
        "high",
        "Runs any command, with a network or a secret",
        "Drop `shell` and use actions, or split the skill in two.",
    ),
    "risky-call": Kind(
        "high", "Reaches something high-risk through calls", "Call a narrower skill, or split the work."
    ),
    "beyond-ceiling": Kind(
        "high", "Asks for more than the ceiling", "Ask for less, or have the operator raise the ceiling."
    ),
    "changed-since-approval": Kind(
        "high", "Has changed since its approval", "Review the change, and run `runner approve`."
    ),
    "invalid-skill": Kind("high", "Cannot be loaded", "Correct it; `runner validate` says more."),
    "input-can-leave": Kind("medium", "Sees host data and has a network", "Check that those hosts may have that data."),
    "shared-host": Kind("medium", "Reaches a host where anyone can publish", "Narrow it with `methods` and `paths`."),
    "unlocked-dependencies": Kind(
        "medium", "Its packages are not locked", "Run `runner lock`, or for npm `npm install`, and commit the lock."
    ),
    "read-effect-writes": Kind(
        "medium", "An action marked `read` can change things", "Mark it `write`, or narrow the policy."
    ),
    "reach-through-calls": Kind(
        "medium", "Reaches more through calls", "Check that it needs each skill under `calls`."
    ),
    "unknown-callee": Kind("medium", "Calls a skill that is not there", "Add that skill, or take it from `calls`."),
    "reads-repository": Kind(
        "medium", "Reads the Git repository", "Check that it may see every file that was ever committed."
    ),
    "runs-commands": Kind(
        "medium", "Runs any command", "Judge it by its policy alone, or drop `shell` and use actions."
    ),
    "installs-packages": Kind(
        "medium", "Installs packages that nobody reviewed", "List and lock what it needs, and drop `installs`."
    ),
    "opens-ports": Kind("medium", "Serves pages to the host", "Name the ports that it needs, or drop `ports`."),
    "creates-any-file": Kind("medium", "Creates files that may be run", "Name only endings of data, with `match`."),
    "reads-workspace": Kind("low", "Reads the whole workspace", "Name a folder, or grant {param: NAME}."),
    "writes-any-file": Kind("low", "Writes any file that a parameter names", "Narrow it with `under` or `match`."),
}


_CODE_ENDINGS = {
    *("py", "pyc", "pth", "so", "dll", "js", "cjs", "mjs", "ts", "rb", "go", "rs", "mk"),
    *("sh", "ps1", "bat", "cmd", "exe", "toml", "ini", "cfg"),
}


class Risk(NamedTuple):
    id: str
    message: str
    key: str
    rule: Any


def risks_of(skill: Skill, find: FindCallee, exposed: set[str]) -> list[Risk]:
    """`exposed` names the secrets that the operator has bound with `expose`."""
    if not skill.policy.actions:
        return _risks_of_all(skill, find, exposed)
    found: dict[Risk, list[str]] = {}
    groups = [(names, skill._replace(policy=policy)) for names, policy in _apart(skill, find)]
    reached = [_with_callees(each, find) for _, each in groups]
    in_files = reduce(Policy.plus, (_seen(each) for each in reached if each.writes_files), Policy())
    for (names, each), reach in zip(groups, reached, strict=True):
        risks = _risks_of_all(each, find, exposed)
        if (seen := _seen(reach)).read or seen.git:
            risks += _through_files(in_files, reach)
        for risk in risks:
            found.setdefault(risk, []).extend(names)
    return [
        risk._replace(message=f"{risk.message} That is for {listed(list(map(holder_in_words, names)), 6)}.")
        for risk, names in found.items()
    ]


def _apart(skill: Skill, find: FindCallee) -> list[tuple[list[str], Policy]]:
    """Each action, as if it were a skill. Those that keep state can hand each other anything, and count as one."""
    holders = skill.holders
    joined = [name for name, policy in holders.items() if _with_callees(skill._replace(policy=policy), find).state]
    apart = [([name], policy) for name, policy in holders.items() if name not in joined]
    return [*apart, (joined, reduce(Policy.plus, (holders[name] for name in joined), Policy()))]


def _with_callees(skill: Skill, find: FindCallee) -> Policy:
    return reduce(Policy.plus, (each.policy.for_actions for each in callees_of(skill, find).values()), skill.policy)


def _seen(policy: Policy) -> Policy:
    """Its rules that show files."""
    return Policy(read=tuple(rule for rule in policy.read + policy.write if not rule.creates), git=policy.git)


def _through_files(in_files: Policy, reader: Policy) -> list[Risk]:
    """One action can pack all that it sees into a file, and a parameter's default can name that file for another."""

    def leaving(policy: Policy) -> list[Risk]:
        return [each for each in _in_policy(policy, set()) if each.id == "data-can-leave"]

    passed = [] if leaving(reader) else leaving(in_files._replace(domains=reader.domains))
    return [each._replace(message=f"Through a file that another action writes, i{each.message[1:]}") for each in passed]


def _risks_of_all(skill: Skill, find: FindCallee, exposed: set[str]) -> list[Risk]:
    risks = list(_in_policy(skill.policy, exposed))
    own_high, reach = {risk.id for risk in risks if is_high(risk)}, skill.policy
    for name in skill.policy.calls:
        try:
            callee = find(skill, name)
        except Failure as failure:
            risks.append(Risk("unknown-callee", f"It may call {name}. {failure.error}", "calls", name))
            continue
        reached = callee.policy.for_actions
        for further in callees_of(callee, find).values():
            reached = reached.plus(further.policy.for_actions)
        gained = [
            in_words(key, rule)
            for key, rule in rules_of(reached)
            if key != "env" and rule not in getattr(skill.policy, key)
        ]
        if gained:
            risks.append(Risk("reach-through-calls", f"Through {name} it can {listed(gained, 6)}.", "calls", name))
        reach = reach.plus(reached)  # it can pass what one of them reads to another
        for risk in _in_policy(reach, exposed):
            if is_high(risk) and risk.id not in own_high:
                own_high.add(risk.id)
                risks.append(Risk("risky-call", f"With {name}, i{risk.message[1:]}", "calls", name))
    return risks


def rating_of(skill: Skill, find: FindCallee, exposed: set[str]) -> Severity:
    severities = (KINDS[each.id].severity for each in risks_of(skill, find, exposed))
    return max(severities, key=SEVERITIES.index, default="low")


def is_high(risk: Risk) -> bool:
    return KINDS[risk.id].severity == "high"


def _in_policy(policy: Policy, exposed: set[str]) -> Iterator[Risk]:
    paths = [(key, rule) for key in ("read", "write") for rule in getattr(policy, key) if not rule.creates]
    if hosts := listed(list(dict.fromkeys(map(str, policy.domains))), 4):
        for key, rule in paths:
            # What stands at a fixed path is granted whole, and only the workspace knows whether that is a folder.
            kind = "data-can-leave" if rule.folder or not rule.param else "input-can-leave"
            yield Risk(kind, f"It can read {path_in_words(rule)}, and send that to {hosts}.", key, rule)
        for access in policy.git:
            message = f"It can {in_words('git', 'read')}, and send that to {hosts}."
            yield Risk("data-can-leave", message, "git", access)
        for fact in policy.host_facts:
            message = f"It can {in_words('host_facts', fact)}, and send that to {hosts}."
            yield Risk("input-can-leave", message, "host_facts", fact)
    for key, rule in paths:
        if _is_everything(rule):
            yield Risk(f"{key}s-workspace", f"It can {in_words(key, rule)}.", key, rule)
        elif key == "write" and rule.param and _is_everything(rule._replace(folder=True)) and not rule.match:
            yield Risk("writes-any-file", f"It can {in_words(key, rule)}.", key, rule)
    for rule in policy.write:
        if rule.creates and not (rule.match and all(map(_ends_as_data, rule.match))):
            message = f"It can {in_words('write', rule)}, also of a kind that another program runs."
            yield Risk("creates-any-file", message, "write", rule)
    for access in policy.git:
        yield Risk(f"{access}s-repository", f"It can {in_words('git', access)}.", "git", access)
    for domain in policy.domains:
        can = f"It can {in_words('domains', domain)}"
        if domain.host.startswith("*.") and is_open_below(domain.host[2:]):
            yield Risk("open-wildcard", f"{can}, and anyone can have a host or publish there.", "domains", domain)
        elif is_open_to_all(domain.host) and not (
            domain.paths and all(len(p.partition("*")[0]) > 1 for p in domain.paths)
        ):
            yield Risk("shared-host", f"{can}, where anyone can publish or receive.", "domains", domain)
    for name in exposed.intersection(policy.secrets):
        yield Risk("exposed-secret", f"It gets the real value of {name}, and can write or send it.", "secrets", name)
    if policy.shell:
        yield from _with_a_shell(policy)


def _with_a_shell(policy: Policy) -> Iterator[Risk]:
    can = f"It can {in_words('shell', True)}"
    if reach := [*dict.fromkeys(map(str, policy.domains)), *(f"the secret {name}" for name in policy.secrets)]:
        message = f"{can}, so its code does not bound what is done with {listed(reach, 4)}."
        yield Risk("shell-reaches-out", message, "shell", True)
    else:
        yield Risk("runs-commands", f"{can}, so its code does not bound what it does.", "shell", True)
    if policy.installs:
        message = f"It can {in_words('installs', True)}. No approval covers those, and the index sees their names."
        yield Risk("installs-packages", message, "installs", True)
    if policy.ports:
        opened = listed([f"port {port}" if port != "any" else "any port" for port in policy.ports], 4)
        message = f"It can serve on {opened}, to every user of the host. A page there has the browser's network."
        yield Risk("opens-ports", message, "ports", policy.ports[0])


def _ends_as_data(pattern: str) -> bool:
    ending = re.fullmatch(r".*\.(\w+)", pattern.lower())
    return ending is not None and ending[1] not in _CODE_ENDINGS


def _is_everything(rule: PathRule) -> bool:
    """The workspace, or a folder that may hold it."""
    path = posixpath.normpath(rule.path)
    return (rule.folder or not rule.param) and (path == "." or path.startswith(("..", "/", "~")) or path[1:2] == ":")
