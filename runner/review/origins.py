"""Where each rule of a skill's policy is written."""

import os
from typing import Any, NamedTuple

from runner.base.yamlfile import Location
from runner.policy.file import policy_layers
from runner.policy.sentences import LISTS, rules_of
from runner.skill.folder import Folder
from runner.skill.model import Skill

GRANTED = "runner grant"


class Place(NamedTuple):
    file: str
    line: int = 1


class Origin(NamedTuple):
    place: Place
    """In the skill's own policy or its override. For a preset's rule, that is the line of `extends`."""
    preset: str | None = None
    default_policy: str = ""
    is_granted: bool = False

    def __str__(self) -> str:
        if self.is_granted:
            return GRANTED
        if self.default_policy:
            return f"default_policy: {self.default_policy}, in the host config"
        where = f"{self.place.file}, line {self.place.line}"
        return f"the preset {self.preset}, through {where}" if self.preset else where


class Origins:
    def __init__(self, skill: Skill, overrides: str | None) -> None:
        self._skill, self._overrides = skill, overrides
        self.folder = Folder(skill.snapshot)
        self._origins: dict[tuple[str, Any], Origin] = {}
        layers = policy_layers("policy.yaml", self.folder.read("policy.yaml") or b"")
        file, own = self.path_of("policy.yaml"), layers[-1].document
        if skill.default_policy:
            rules = [*rules_of(skill.policy), *(("limits", name) for name, _ in skill.policy.limits)]
            self._origins = dict.fromkeys(rules, Origin(Place(file), default_policy=skill.default_policy))
        for layer in layers:
            located: dict[tuple[str, Any], Location] = {
                (key, rule): (key, at) for key in LISTS for at, rule in enumerate(getattr(layer.policy, key))
            }
            located |= {("git", access): ("git",) for access in layer.policy.git}
            located |= {("env", pair): ("env", pair[0]) for pair in layer.policy.env}
            located |= {("limits", name): ("limits", name) for name, _ in layer.policy.limits}
            for action, keys, stated in layer.policy.actions:
                located = {rule: ("actions", action, rule[0]) for rule in rules_of(stated)} | located
                located |= {("actions", (action, key)): ("actions", action, key) for key in keys}
            preset = None if layer.document is own else layer.document.name.removesuffix(".yaml")
            for rule, location in located.items():
                self._origins[rule] = Origin(Place(file, own.line_of(("extends",) if preset else location)), preset)
        granted = skill.granted.policy
        rules = [*rules_of(granted), *(("limits", pair[0]) for pair in granted.limits if pair in skill.policy.limits)]
        self._origins |= dict.fromkeys(rules, Origin(Place(file), is_granted=True))

    def of(self, key: str, rule: Any) -> Origin | None:
        """A limit goes by its name, and has no origin if it is the default."""
        return self._origins.get((key, rule))

    def path_of(self, name: str) -> str:
        """The file that counts, or SKILL.md if the skill has no such file."""
        if self._overrides and os.path.isfile(override := os.path.join(self._overrides, name)):
            return override
        return os.path.join(self._skill.source, name if self.folder.file(name) else "SKILL.md")
