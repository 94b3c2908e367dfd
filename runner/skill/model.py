"""A skill as plain data."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, NamedTuple

from runner.base.failure import Failure
from runner.base.paths import within
from runner.base.store import stored_as
from runner.base.words import clipped, did_you_mean, listed
from runner.config.model import Config, Granted, Secret
from runner.guest import layout
from runner.packages.model import Needs
from runner.policy.model import Policy
from runner.policy.sections import COMMANDS, policy_for

EFFECTS = ("read", "write", "destructive")
"""The mildest first."""


class Action(NamedTuple):
    name: str
    description: str
    kind: Literal["function", "class", "script", "shell"]
    target: str
    """`module:name`, or a script's path in the skill."""
    params: dict[str, Any]
    effect: str = "read"
    returns: dict[str, Any] | None = None
    interpreter: tuple[str, ...] = ()
    """What runs a script; nothing for a compiled program."""
    exit_codes: tuple[int, ...] = (0,)
    examples: tuple[dict[str, Any], ...] = ()
    argv: dict[str, Any] | None = None
    """How a script's parameters become its command line."""
    retry: bool = False
    cache: float = 0
    """For how many seconds a result may be served again."""
    workload: str = "io"
    at_root: bool = False
    """A script beside SKILL.md that nobody declared. It has no bearing on how the other actions are called."""
    runs_any_code: bool = False


WITHOUT_HEADERS = ""
"""Names the Part for a shell with installs, where uv installs what a script's header lists when it runs that script."""


@stored_as("Part", "python programs needs")
class Part(NamedTuple):
    """What one action needs, where that differs from what the whole skill does."""

    python: str | None
    programs: tuple[str, ...]
    needs: Needs
    apart: bool = False
    """It needs more than the whole skill is said to, so the skill's image does not serve it."""


class Plugin(NamedTuple):
    """The plugin that a skill brings."""

    source: str
    inner: str
    """The skill's path in it, which is empty if they are one folder."""
    snapshot: str
    alone: "Skill"
    """The skill as it is without it."""

    def holds(self, path: str) -> bool:
        """Whether its copy has what lies at `path` on the host."""
        return within(path, self.source) and Path(self.snapshot, os.path.relpath(path, self.source)).exists()


class Skill(NamedTuple):
    name: str
    description: str
    source: str
    """Its folder, resolved. What the operator binds to a skill is bound to this."""
    version: str | None
    tags: tuple[str, ...]
    instructions: str
    actions: dict[str, Action]
    policy: Policy
    python: str | None
    programs: tuple[str, ...]
    apt: tuple[str, ...]
    needs: Needs
    parts: dict[str, Part]
    warnings: tuple[str, ...]
    allowed_tools: tuple[str, ...] = ()
    """The agent host's business. The runner only passes it on."""
    use_when: tuple[str, ...] = ()
    not_for: tuple[str, ...] = ()
    priority: int = 0
    is_release: bool = False
    digest: str = ""
    snapshot: str = ""
    """The frozen copy that was parsed and that runs. A skill that is only listed has none."""

    part: Part | None = None
    """Set by `for_action`."""
    plugin: Plugin | None = None
    """With one, `digest` covers it, and `snapshot` lies in the plugin's."""
    plugin_note: str = ""
    """What of its plugin it does not bring, and why."""
    default_policy: str = ""
    """The name of the operator's `default_policy`, if it brings none and so has that as its `policy`."""
    is_for_models: bool = True
    """If not, no tool list or search offers it, and it runs only when a person or a program names it."""
    granted: Granted = Granted()
    """The part of `policy` that `runner grant` has added."""
    before_grants: Policy | None = None
    is_withheld: bool = False
    """It stands in a listing for a skill that is not approved, and has none of that one's words."""

    @property
    def ungranted(self) -> "Skill":
        if self.before_grants is None:
            return self
        return self._replace(policy=self.before_grants, granted=Granted(), before_grants=None)

    def binding_of(self, secret: str, config: Config) -> Secret | None:
        return self.granted.secrets.get(secret) or config.secret_for(secret, self.source)

    @property
    def own_policy(self) -> Policy:
        """What an approval and a release are of."""
        return Policy() if self.default_policy else self.ungranted.policy

    def policy_of(self, action: str) -> Policy:
        """What that action has, or with COMMANDS a command."""
        return policy_for(self.policy, self.section_of(action)) if self.policy.actions else self.policy

    def section_of(self, action: str) -> str:
        """Code that the caller writes counts as a command."""
        return COMMANDS if (own := self.actions.get(action)) and own.runs_any_code else action

    @property
    def holders(self) -> dict[str, Policy]:
        """Each action with what it has, and COMMANDS if it takes those. Without sections, one with no name."""
        if not self.policy.actions:
            return {"": self.policy}
        commands = {COMMANDS: self.policy_of(COMMANDS)} if self.policy.shell else {}
        return {name: self.policy_of(name).for_actions for name in self.actions} | commands

    @property
    def mounted(self) -> tuple[str, str]:
        """The frozen copy that a sandbox gets, and the skill's path in that."""
        return (self.plugin.snapshot, self.plugin.inner) if self.plugin else (self.snapshot, "")

    @property
    def place(self) -> str:
        """Its folder in a sandbox."""
        return f"{layout.PLUGIN}/{inner}" if (inner := self.mounted[1]) else layout.SKILL

    @property
    def alone(self) -> "Skill":
        return self.plugin.alone if self.plugin else self

    def for_action(self, name: str) -> "Skill":
        """With only that action's needs, so that another's cannot stop it."""
        if not (part := self.parts.get(name)):
            return self
        needs = part.needs._replace(extra=self.needs.extra, allow_urls=self.needs.allow_urls)
        return self._replace(python=part.python, programs=part.programs, needs=needs, part=part)

    @property
    def builds(self) -> list["Skill"]:
        """Between them, these have all that its actions need."""
        return [self, *(self.for_action(name) for name, part in self.parts.items() if part.apart)]

    @property
    def whole(self) -> "Skill":
        """Whose image serves it."""
        return self if self.part and self.part.apart else self._replace(part=None)

    @property
    def main_actions(self) -> list[Action]:
        return [action for action in self.actions.values() if not action.at_root]

    @property
    def meant_actions(self) -> list[Action]:
        """Those that a request is about if it names none."""
        return self.main_actions or [*self.actions.values()]

    def action(self, name: str | None) -> Action:
        if name is None and len(meant := self.meant_actions) == 1:
            return meant[0]
        if name is not None and name in self.actions:
            return self.actions[name]
        if not self.actions:
            error = f"{self.name} is instructions only, and has no action to run."
            advice = (
                f"Read its instructions with `runner show {self.name}`. "
                "An action is a function `run` in main.py, a program in scripts/ or beside SKILL.md, "
                "or an entry in skill.yaml."
            )
            raise Failure("invalid_params", error, advice)
        choices = f"Name one of its actions: {listed(list(self.actions), 30)}."
        if name is None:
            raise Failure("invalid_params", f"{self.name} has several actions.", choices)
        if name.startswith(("{", "@")) or "=" in name:
            choices += ' Parameters go apart from it, as in --params \'{"file": "sales.csv"}\'.'
        error = f"{self.name} has no action '{clipped(name)}'.{did_you_mean(name, self.actions)}"
        raise Failure("invalid_params", error, choices)


RunOwnSkill = Callable[[Path, Path, dict[str, Any], Callable[[Skill], str]], Any]
"""Runs a skill of the runner's own, and returns its data or raises Failure.

It is given the skill's folder, a workspace, parameters, and what makes the engine's runtime for that skill.
"""


def invalid_skill(source: str, problem: object) -> Failure:
    error = f"The skill in {source} cannot be loaded. {problem}"
    return Failure("invalid_skill", error, "Ask the skill's owner to correct it.")
