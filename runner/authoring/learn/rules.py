"""Finds the narrowest rules, by taking some away and trying again."""

import os
import posixpath
from collections.abc import Iterator
from typing import Any

from runner.authoring.examples import Trial
from runner.authoring.learn.trials import Trials
from runner.policy.model import PathRule, Policy
from runner.policy.sections import lies_in
from runner.policy.sentences import rules_of

Rule = tuple[str, Any]
MOST_PARTS = 5
"""A folder of which more entries are needed is granted whole."""


def without(policy: Policy, rules: list[Rule]) -> Policy:
    gone = set(rules)
    return Policy._make(
        tuple(rule for rule in items if (key, rule) not in gone) for key, items in policy._asdict().items()
    )


def having(policy: Policy, rules: list[Rule]) -> Policy:
    for rule in rules:
        policy = policy.plus(Policy.of_one(*rule))
    return policy


class Narrowing:
    """`policy` always lets the examples end as they did in `first`."""

    def __init__(self, policy: Policy, first: list[Trial], trials: Trials) -> None:
        self.policy, self._first, self._trials, self._skill = policy, first, trials, trials.skill
        self._written = sorted({file["path"] for trial in first for file in trial.result.files})

    def narrow(self, kept: Policy) -> Policy:
        """What was added to the skill's own policy goes first, and parameters last, so that those are preferred."""
        for rule in list(self._by_parameter()):
            self._accepts(having(self.policy, [rule]))
        own = set(rules_of(self._skill.own_policy))
        rules = sorted(rules_of(without(self.policy, list(rules_of(kept)))), key=lambda rule: rule in own)
        named = [(key, rule) for key, rule in rules if key in ("read", "write") and rule.param]
        for rule in rules:
            if rule not in named and self._needed([rule]):
                self._split(*rule)
        self._needed(named)
        return self.policy

    def _accepts(self, policy: Policy) -> bool:
        if is_alike := self._trials.end_alike(policy, self._first):
            self.policy = policy
        return is_alike

    def _needed(self, rules: list[Rule], most: int | None = None) -> list[Rule]:
        """Takes away the others, by halves. It gives up once more than `most` are needed."""
        needed, pending = list[Rule](), [rules]
        while pending and (most is None or len(needed) <= most):
            if (group := pending.pop()) and not self._accepts(without(self.policy, group)):
                needed += group if len(group) == 1 else []
                pending += [group[len(group) // 2 :], group[: len(group) // 2]] if len(group) > 1 else []
        return needed

    def _split(self, key: str, rule: Any) -> None:
        """Puts the needed parts of a path rule in its place, and so on downwards."""
        if key not in ("read", "write"):
            return
        before, present = self.policy, set(rules_of(self.policy))
        parts = [("read", rule)] * (key == "write") + [(key, each) for each in self._entries(key, rule.path)]
        if not parts:
            return
        parts = [part for part in parts if part not in present]
        if not self._accepts(having(without(self.policy, [(key, rule)]), parts)):
            return
        if len(needed := self._needed(parts, MOST_PARTS)) > MOST_PARTS:
            self.policy = before
            return
        for part in needed:
            self._split(*part)

    def _entries(self, key: str, folder: str) -> list[PathRule]:
        """Those that are there to be read, or those that were written to."""
        if not lies_in(folder, "."):
            return []
        prefix = (posixpath.normpath(folder) + "/").removeprefix("./")
        if key == "write":
            below = (path.removeprefix(prefix) for path in self._written if path.startswith(prefix))
            names = {"".join(path.partition("/")[:2]) for path in below}
        else:
            _, folders, files = next(os.walk(os.path.join(self._skill.snapshot, folder)), ("", [], []))
            names = {*files, *(f"{name}/" for name in folders)}
        paths = (prefix + name for name in sorted(names) if name.isprintable() and not set(name) & set("*\\"))
        return [PathRule(path if path[0].isalnum() else f"./{path}", path.endswith("/")) for path in paths]

    def _by_parameter(self) -> Iterator[Rule]:
        """A rule for each parameter that names a path, confined to the folder whose rule it may replace."""
        for key in ("write", "read"):
            giving = self.policy.write + (self.policy.read if key == "read" else ())
            giving = tuple(each for each in giving if not each.creates)
            for param, texts in self._texts_by_parameter().items():
                paths = {text: kind for text in texts if (kind := self._kind_of(key, text))}
                holds = (each.path for each in giving if not each.param and all(_below(p, each.path) for p in paths))
                if not paths or any(each.param == param for each in giving):
                    continue
                if under := max(holds, key=lambda path: len(posixpath.normpath(path)), default=None):
                    suffixes = sorted({posixpath.splitext(path)[1].lower() for path in paths})
                    is_folder = "folder" in paths.values()
                    has_match = key == "write" and not is_folder and all(each[1:].isalnum() for each in suffixes)
                    match = tuple(f"*{suffix}" for suffix in suffixes) if has_match else ()
                    yield key, PathRule("" if posixpath.normpath(under) == "." else under, is_folder, param, match)

    def _texts_by_parameter(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for trial in self._first:
            described = self._skill.actions[trial.action].params.get("properties", {})
            defaults = {name: each.get("default") for name, each in described.items() if isinstance(each, dict)}
            for name, value in (defaults | trial.params).items():
                items = value if isinstance(value, list) else [value]
                found.setdefault(name, set()).update(item for item in items if item and isinstance(item, str))
        return found

    def _kind_of(self, key: str, text: str) -> str | None:
        if "\0" in text or not lies_in(text, "."):
            return None
        if key == "write":
            is_folder = any(_below(path, text) for path in self._written)
            return "folder" if is_folder else "file" if posixpath.normpath(text) in self._written else None
        path = os.path.join(self._skill.snapshot, text)
        return "folder" if os.path.isdir(path) else "file" if os.path.isfile(path) else None


def _below(path: str, folder: str) -> bool:
    return lies_in(path, folder) and (posixpath.normpath(folder) == "." or not lies_in(folder, path))
