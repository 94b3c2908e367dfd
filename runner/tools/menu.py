"""The catalog at one moment, as tools. A model's words only ever select from here; they never name a folder."""

from collections.abc import Iterable
from typing import NamedTuple

from runner.base.failure import Failure
from runner.base.forks import cached_property
from runner.base.words import clipped, did_you_mean
from runner.call.decide.permission import may_call, may_run_commands
from runner.call.request import Caller
from runner.config.model import Config
from runner.skill.bundle import instructions_with_note
from runner.skill.model import Action, Skill
from runner.tools.builtin import DESCRIBE, OWN, RUN, SEARCH, SHELL, WITH_A_SHELL, Definition
from runner.tools.names import SKILL, TOOL, fitting, shortened
from runner.tools.schemas import MAX_DESCRIPTION, Schema, description, portable, portable_params

MAX_TOOLS = 30
"""Above this, schemas crowd the model's context, and it chooses worse."""
MAX_NAMES = 16_000
"""In characters."""


class Tool:
    """One action or, for a skill that has none, its instructions."""

    def __init__(self, name: str, skill_name: str, skill: Skill, action: Action | None) -> None:
        self.name, self.skill_name, self.skill, self.action = name, skill_name, skill, action
        self.short_name = name

    @cached_property
    def params(self) -> tuple[Schema, dict[str, str]]:
        return portable_params(self.action.params if self.action else {})

    @cached_property
    def definition(self) -> Definition:
        skill, action = self.skill, self.action
        about = [
            clipped(each, 700) for each in dict.fromkeys([action.description if action else "", skill.description])
        ]
        routing = {"Use when": skill.use_when, "Not for": skill.not_for}
        about += [f"{words}: {'; '.join(cases)}." for words, cases in routing.items() if cases]
        if not action:
            text = description("Returns instructions to follow.", *about)
            return Definition(self.name, skill.name, text, self.params[0])
        hint = f"{DESCRIBE.name} has the instructions of {self.skill_name}." if skill.instructions.strip() else ""
        policy = skill.policy_of(action.name)
        return Definition(
            self.name,
            f"{skill.name}: {action.name}" if _shares_the_skill(action, skill) else skill.name,
            description(clipped(description(*about), 900), hint),
            self.params[0],
            portable(action.returns) if action.returns else None,
            # `effect` is the author's word, and only the policy is enforced.
            read_only=action.effect == "read" and not policy.changes_things,
            destructive=action.effect == "destructive",
            open_world=bool(policy.domains or policy.calls),
        )


def _shares_the_skill(action: Action, skill: Skill) -> bool:
    """Else its tool goes by the skill's name alone."""
    return action.at_root or len(skill.main_actions) > 1


class Offer(NamedTuple):
    """A skill, under the name that a model knows it by."""

    name: str
    skill: Skill
    tools: list[Tool]
    has_shell: bool = False

    @property
    def is_usable(self) -> bool:
        return bool(self.tools) or self.has_shell

    def instructions(self, served: Skill) -> str:
        note = (
            "## Running commands\n\nRun the commands and code that these instructions show with the tool "
            f"{SHELL.name}, for the skill {self.name}. The skill's own files are in `$SKILL_DIR`."
        )
        return "\n\n".join(filter(None, [instructions_with_note(served), note * self.has_shell]))


class Menu:
    def __init__(self, skills: list[tuple[str, Skill]], config: Config) -> None:
        """`skills` are in the order of the search path, each with the name that means it there."""
        self.skills, self.config = skills, config
        self.offers: dict[str, Offer] = {}
        self.tools: dict[str, Tool] = {}
        self.has_a_shell = any(skill.policy.shell for _, skill in skills)
        taken = {*OWN, *(WITH_A_SHELL if self.has_a_shell else ())}
        for wanted, skill in skills:
            taken.add(name := fitting(wanted, SKILL, taken))
            offer = self.offers[name] = Offer(name, skill, [])
            actions: Iterable[Action | None] = skill.actions.values()
            for action in actions if skill.main_actions else (None, *actions):
                own = (
                    fitting(f"{name}__{action.name}", TOOL, taken)
                    if action and _shares_the_skill(action, skill)
                    else name
                )
                taken.add(own)
                self.tools[own] = Tool(own, name, skill, action)
                offer.tools.append(self.tools[own])
        for tool in list(self.tools.values()):  # last, so that they take no other tool's name
            named = tool.action.name if tool.action and tool.name != tool.skill_name else ""
            tool.short_name = shortened(tool.name, tool.skill_name, named, taken)
            taken.add(tool.short_name)
            self.tools[tool.short_name] = tool

    def with_short_name(self, tool: Definition) -> Definition:
        """For a client that adds a prefix. A call may give either name."""
        return tool._replace(name=self.tools[tool.name].short_name) if tool.name in self.tools else tool

    def definitions(self, caller: Caller, most: int = MAX_TOOLS) -> list[Definition]:
        offers = self.shown(caller)
        tools = [tool for offer in offers for tool in offer.tools]
        if len(tools) > most:
            return [*_naming([offer.name for offer in offers]), RUN, *_for_shells(offers)]
        return [*(tool.definition for tool in tools), DESCRIBE, *_for_shells(offers)] if offers else []

    def shown(self, caller: Caller) -> list[Offer]:
        return [mine for offer in self.offers.values() if (mine := self.narrowed(offer, caller)).is_usable]

    def narrowed(self, offer: Offer, caller: Caller) -> Offer:
        """With only the tools that the caller may call."""
        mine = (t for t in offer.tools if may_call(t.skill, t.action.name if t.action else "", caller, self.config))
        return offer._replace(tools=list(mine), has_shell=may_run_commands(offer.skill, caller, self.config))

    def offer(self, name: str) -> Offer | None:
        """A model may well give a tool's name for its skill's."""
        return self.offers.get(self.tools[name].skill_name if name in self.tools else name)

    def shown_offer(self, name: str, caller: Caller) -> Offer:
        """Raises Failure."""
        if (offer := self.offer(name)) and (mine := self.narrowed(offer, caller)).is_usable:
            return mine
        hint = did_you_mean(name, [each.name for each in self.shown(caller)])
        advice = f"Use a name from the list of tools, or from {SEARCH.name}."
        raise Failure("unknown_skill", f"There is no skill '{clipped(name)}'.{hint}", advice)


def _naming(names: list[str]) -> list[Definition]:
    """A model does not search for a skill unless it suspects that there is one."""
    start = f"{SEARCH.description} The skills: "
    search = SEARCH._replace(description=start + _within(names, MAX_DESCRIPTION - len(start)))
    fits = search.description.endswith(f"{', '.join(names)}.")
    return [search, DESCRIBE if fits else _for_one_of(names, DESCRIBE)]


def _for_shells(offers: list[Offer]) -> list[Definition]:
    if not (names := [offer.name for offer in offers if offer.has_shell]):
        return []
    is_plain = len(names) == len(offers) and all(offer.tools for offer in offers)
    return [tool if is_plain or tool is not SHELL else _for_one_of(names, tool) for tool in WITH_A_SHELL.values()]


def _for_one_of(names: list[str], tool: Definition) -> Definition:
    skill = {"type": "string", "description": f"One of: {_within(names, MAX_NAMES)}"}
    return tool._replace(params=tool.params | {"properties": tool.params["properties"] | {"skill": skill}})


def _within(names: list[str], most: int) -> str:
    if len(text := f"{', '.join(names)}.") <= most:
        return text
    kept = text[: most - len(f" and {len(names)} more.")].rpartition(", ")[0]
    return f"{kept} and {len(names) - kept.count(',') - 1} more."
