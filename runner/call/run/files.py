"""The files that a plan's sandbox is to have."""

import re
from typing import NamedTuple

from runner.base.home import Home
from runner.base.jsontext import texts_in
from runner.call.plan import Plan
from runner.call.run.places import room_for_links
from runner.guest import layout
from runner.staging.stage import Stage
from runner.staging.state import Kept, places_for, plan_state, with_state
from runner.staging.view import CanMount, View, Wishes

MOST_WORDS = 200


class Files(NamedTuple):
    stage: Stage
    view: View
    state: tuple[Kept, ...]


def state_for(plan: Plan, home: Home) -> tuple[Kept, ...]:
    skill = plan.skill
    places = places_for(skill.policy.state, skill.snapshot)
    return plan_state(places, skill.snapshot, (skill.source, plan.request.caller.user), plan.scope, home)


def files_for(plan: Plan, stage: Stage, home: Home, can_mount: CanMount, standing: Wishes | None = None) -> Files:
    """A session has `standing` wishes, which outlast a command."""
    wishes = standing or Wishes(spellings=plan.spellings, room=room_for_links(plan))
    state, wishes = state_for(plan, home), wishes._replace(texts=_texts(plan), links=_links(plan))
    view = stage.view(can_mount, plan.engine.attaches_later, wishes, plan.identity())
    return Files(stage, with_state(view, state, plan.skill.place), state)


def _texts(plan: Plan) -> list[str]:
    if not (command := plan.request.command):
        return texts_in(plan.params)
    return [] if command.session else re.findall(r"[^\s'\"=;|&<>()]+", command.text[:20_000])[:MOST_WORDS]


def _links(plan: Plan) -> list[tuple[str, str]]:
    """A command may name the skill's folder as the agent knows it."""
    skill = plan.skill
    if not plan.request.command:
        return []
    plugin = [(skill.plugin.source, layout.PLUGIN)] if skill.plugin and skill.plugin.inner else []
    return [*plugin, (skill.source, skill.place)]
