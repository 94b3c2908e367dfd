"""A skill's instructions are about to reach the model: notes that, and says what it means."""

import os

from runner.base.words import printable
from runner.fronts.agents import transcripts
from runner.fronts.agents.conversation import Conversation
from runner.fronts.agents.dialects import Event
from runner.fronts.agents.rules import Rules
from runner.fronts.agents.skill_folders import SkillFolders

TYPE_CHECKING = False
if TYPE_CHECKING:
    from runner.fronts.agents.dialects import Answer

_WHICH = {
    "named": "Commands that name its files",
    "active": "Until the person's next prompt, all commands",
    "conversation": "From now on, all commands",
}


def activation(event: Event, conversation: Conversation) -> "Answer":
    if event.kind == "after" and event.agent != "gemini":
        return {}
    rules, candidates = Rules(event.project), _candidates(event, conversation)
    if event.skill and not candidates[0] and event.kind == "before" and event.agent == "claude-code":
        conversation.await_a_skill(transcripts.length_of(event.transcript))
    held = [folders for each in candidates if (folders := [folder for folder in each if not rules.excepts(folder)])]
    if not held:
        return {}
    doubted = [folder for folders in held for folder in folders if rules.may_withhold(folder)]
    if doubted and event.kind != "after":
        from runner.fronts.agents.unapproved import why_withheld

        if withheld := why_withheld(doubted, event.project):
            return event.denied(printable(withheld))
    chosen, caveat = [folders[0] for folders in held], ""
    if event.skill and event.agent == "claude-code":
        from runner.fronts.agents.host_code import caveat_for, why_not_to_load

        if refusal := next(filter(None, (why_not_to_load(folder, event.project) for folder in held[0])), None):
            return event.denied(printable(refusal))
        caveat = caveat_for(chosen[0])
    holder = rules.holder(conversation) if event.tool or not event.is_the_persons else ""
    if rules.is_data_of(holder, chosen[-1]):
        chosen = [holder]
    _activate(conversation, rules, chosen, event.prompt_id)
    return _announced(event, rules, chosen[-1], caveat)


def by_reading(event: Event, conversation: Conversation, rules: Rules, skill: str) -> "Answer":
    """A command names its SKILL.md, which is all that Codex does."""
    is_news = not (conversation.is_active and conversation.skills[-1:] == [skill])
    _activate(conversation, rules, [skill], event.prompt_id)
    return _announced(event, rules, skill, "") if is_news else {}


def for_one_command(event: Event, holder: str, skill: str) -> "Answer":
    """The person has been told that all commands are the holder's."""
    usual, named = (printable(os.path.basename(each)) for each in (holder, skill))
    told = f"Skill Runner: this command names the skill {named}, so it runs with the grants of that and not of {usual}."
    return event.telling(told, told)


def look_in_the_transcript(event: Event, conversation: Conversation) -> None:
    """For a skill that lies in no place that we know. What is built into the agent has no SKILL.md."""
    for folder in transcripts.skills_loaded_since(event.transcript, conversation.unknown_from or 0):
        if os.path.lexists(os.path.join(folder, "SKILL.md")) and not (rules := Rules(event.project)).excepts(folder):
            holder = rules.holder(conversation)
            _activate(conversation, rules, [holder if rules.is_data_of(holder, folder) else folder], "")
            return


def _activate(conversation: Conversation, rules: Rules, skills: list[str], prompt: str) -> None:
    conversation.activate([os.path.realpath(each) if rules.reach.steers(each) else each for each in skills], prompt)


def _candidates(event: Event, conversation: Conversation) -> list[list[str]]:
    """For each skill that is meant, the folders that it may be in, the likeliest first."""
    if event.file:
        page = os.path.join(event.cwd, os.path.expanduser(event.file))
        folder = SkillFolders(event.project, conversation.skills).holding(page)
        return [[folder] if folder else []]
    from runner.fronts.agents.lookup import folders_named

    names = [event.skill] if event.skill else event.skills_in_the_prompt()
    return folders_named(list(dict.fromkeys(names)), event.agent, event.project, event.cwd)


def _announced(event: Event, rules: Rules, skill: str, caveat: str) -> "Answer":
    name, which = printable(os.path.basename(skill)), _WHICH[rules.route]
    held = f"Skill Runner holds the skill {name}. {which} run in its sandbox. {caveat}".rstrip()
    advice = (
        "Write them as usual. They see the workspace and this skill's folder, and have a /tmp and a home of their "
        "own, so put files for them or from them in the workspace. A line that starts with `runner:` says what was "
        "refused and what to do. Do not try to get around a refusal; tell the person."
    )
    return event.telling(held, f"{held} {advice}")
