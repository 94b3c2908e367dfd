"""The catalog at one moment, as tools. A model's words only ever select from here; they never name a folder."""

from collections.abc import Iterable
from typing import NamedTuple

from runner.base.failure import Failure
from runner.base.forks import cached_property
from runner.base.words import clipped, did_you_mean
from runner.call.decide.permission import may_call
from runner.call.request import Caller
from runner.config.model import Config
from runner.skill.model import Action, Skill
from runner.tools.builtin import DESCRIBE, OWN, RUN, SEARCH, Definition
from runner.tools.names import SKILL, TOOL, fitting
from runner.tools.schemas import Schema, description, portable, portable_params

MAX_TOOLS = 30
"""Above this, schemas crowd the model's context, and it chooses worse."""


class Tool:
    """One action or, for a skill that has none, its instructions."""

    def __init__(self, name: str, skill_name: str, skill: Skill, action: Action | None) -> None:
        self.name, self.skill_name, self.skill, self.action = name, skill_name, skill, action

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
        return Definition(
            self.name,
            f"{skill.name}: {action.name}" if _shares_the_skill(action, skill) else skill.name,
            description(clipped(description(*about), 900), hint),
            self.params[0],
            portable(action.returns) if action.returns else None,
            # `effect` is the author's word, and only the policy is enforced.
            read_only=action.effect == "read" and not skill.policy.changes_things,
            destructive=action.effect == "destructive",
            open_world=bool(skill.policy.domains or skill.policy.calls),
        )


def _shares_the_skill(action: Action, skill: Skill) -> bool:
    """Else its tool goes by the skill's name alone."""
    return action.at_root or len(skill.main_actions) > 1


class Offer(NamedTuple):
    """A skill, under the name that a model knows it by."""

    name: str
    skill: Skill
    tools: list[Tool]


class Menu:
    def __init__(self, skills: list[tuple[str, Skill]], config: Config) -> None:
        """`skills` are in the order of the search path, each with the name that means it there."""
        self.skills, self.config = skills, config
        self.offers: dict[str, Offer] = {}
        self.tools: dict[str, Tool] = {}
        taken = set(OWN)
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

    def definitions(self, caller: Caller, most: int = MAX_TOOLS) -> list[Definition]:
        tools = [tool for offer in self.shown(caller) for tool in offer.tools]
        if len(tools) > most:
            return [SEARCH, DESCRIBE, RUN]
        return [*(tool.definition for tool in tools), DESCRIBE] if tools else []

    def shown(self, caller: Caller) -> list[Offer]:
        return [mine for offer in self.offers.values() if (mine := self.narrowed(offer, caller)).tools]

    def narrowed(self, offer: Offer, caller: Caller) -> Offer:
        """With only the tools that the caller may call."""
        mine = (t for t in offer.tools if may_call(t.skill, t.action.name if t.action else "", caller, self.config))
        return offer._replace(tools=list(mine))

    def offer(self, name: str) -> Offer | None:
        """A model may well give a tool's name for its skill's."""
        return self.offers.get(self.tools[name].skill_name if name in self.tools else name)

    def shown_offer(self, name: str, caller: Caller) -> Offer:
        """Raises Failure."""
        if (offer := self.offer(name)) and (mine := self.narrowed(offer, caller)).tools:
            return mine
        hint = did_you_mean(name, [each.name for each in self.shown(caller)])
        advice = f"Use a name from the list of tools, or from {SEARCH.name}."
        raise Failure("unknown_skill", f"There is no skill '{clipped(name)}'.{hint}", advice)
