"""A skill that lacks the approval which it must have is listed by name, with none of its words.

Instructions act on a model outside any sandbox, so to refuse the skill's calls is not enough.
"""

from contextlib import suppress

from runner.base.failure import Failure
from runner.catalog.catalog import Catalog, Listed
from runner.review.approvals import Approvals
from runner.skill.model import Skill

NOTICE = "Not approved as it is now. It cannot be used until the operator has reviewed it, with `runner approve`."


def for_models(listing: list[Listed], catalog: Catalog, approvals: Approvals) -> list[Listed]:
    return [
        each._replace(skill=_vetted(each.skill, catalog, approvals)) if isinstance(each.skill, Skill) else each
        for each in listing
    ]


def _vetted(skill: Skill, catalog: Catalog, approvals: Approvals) -> Skill:
    approved_actions: object = None
    with suppress(Failure):
        if records := approvals.binding(skill):
            served = catalog.serving(skill.source)  # what was listed has no digest, and may be other text by now
            if not approvals.withholds(served):
                return served
            approved_actions = records[0].get("effects")
        elif not approvals.withholds(skill):
            return skill
    return _without_its_words(skill, approved_actions if isinstance(approved_actions, dict) else {})


def _without_its_words(skill: Skill, approved_actions: dict[str, str]) -> Skill:
    """The actions that were approved keep their tools, so that a call of one is told why it fails."""
    actions = {
        name: action._replace(description="", params={"type": "object"}, returns=None, examples=())
        for name, action in skill.actions.items()
        if name in approved_actions
    }
    return skill._replace(
        description=NOTICE,
        instructions="",
        actions=actions,
        version=None,
        tags=(),
        warnings=(),
        allowed_tools=(),
        use_when=(),
        not_for=(),
        priority=0,
        is_withheld=True,
    )
