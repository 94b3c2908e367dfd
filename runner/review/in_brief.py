"""A policy in a few words, for one row of a table. It counts what it has no room to name; `explain` names it all."""

import posixpath
from collections.abc import Sequence

from runner.base.words import counted
from runner.policy.model import PathRule, Policy

_MOST_LETTERS = 24


def in_brief(policy: Policy) -> str:
    hosts = list(dict.fromkeys(map(str, policy.domains)))
    write = [rule for rule in policy.write if not rule.creates]
    written = set(map(_kind, write))  # what it writes it can read too
    read = [rule for rule in policy.read if _kind(rule) not in written and not ("workspace" in written and rule.param)]
    parts = [
        policy.shell and "shell",
        policy.installs and "installs",
        policy.ports and "ports",
        hosts and f"reaches {_named(hosts, 'host')}",
        policy.secrets and f"uses {_named(policy.secrets, 'secret')}",
        write and f"writes {_paths(write)}",
        len(write) < len(policy.write) and "workspace" not in written and "creates files",
        read and f"reads {_paths(read)}",
        policy.git and f"{policy.git[0]}s Git",
        policy.host_facts and "sees host facts",
        policy.state and "keeps state",
        policy.calls and f"calls {_named(policy.calls, 'skill')}",
    ]
    return ", ".join(part for part in parts if isinstance(part, str)) or "no files, no network"


def _kind(rule: PathRule) -> str:
    if rule.param:
        return "given paths"
    return "workspace" if posixpath.normpath(rule.path) == "." else rule.path


def _paths(rules: Sequence[PathRule]) -> str:
    kinds = list(dict.fromkeys(map(_kind, rules)))
    wide = [kind for kind in ("workspace", "given paths") if kind in kinds][:1]
    fixed = [kind for kind in kinds if kind not in ("workspace", "given paths")]
    return " + ".join(wide + ([_named(fixed, "path")] if fixed else []))


def _named(names: Sequence[str], noun: str) -> str:
    if len(names) == 1 and len(names[0]) <= _MOST_LETTERS:
        return names[0]
    return counted(len(names), noun)
