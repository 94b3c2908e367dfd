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
    rules, candidates = Rules(), _candidates(event, conversation)
    if event.skill and not candidates[0] and event.kind == "before" and event.agent == "claude-code":
        conversation.change(lambda _: {"unknown_from": transcripts.length_of(event.transcript)})
    held = [folders for each in candidates if (folders := [folder for folder in each if not rules.excepts(folder)])]
    if not held:
        return {}
    chosen, caveat = [folders[0] for folders in held], ""
    if event.skill and event.agent == "claude-code":
        from runner.fronts.agents.host_code import caveat_for, why_not_to_load

        if refusal := next(filter(None, (why_not_to_load(folder, event.project) for folder in held[0])), None):
            return event.denied(printable(refusal))
        caveat = caveat_for(chosen[0])
    conversation.activate(chosen, event.prompt_id)
    return _announced(event, rules, chosen[-1], caveat)


def by_reading(event: Event, conversation: Conversation, rules: Rules, skill: str, rewrite: "Answer") -> "Answer":
    """A command names its SKILL.md, which is all that Codex does."""
    is_news = not (conversation.is_active and conversation.skills[-1:] == [skill])
    conversation.activate([skill], event.prompt_id)
    told = _announced(event, rules, skill, "") if is_news else {}
    return told | {"hookSpecificOutput": told.get("hookSpecificOutput", {}) | rewrite["hookSpecificOutput"]}


def look_in_the_transcript(event: Event, conversation: Conversation) -> None:
    """For a skill that lies in no place that we know. What is built into the agent has no SKILL.md."""
    folder = transcripts.skill_loaded_since(event.transcript, conversation.unknown_from or 0)
    if folder and os.path.lexists(os.path.join(folder, "SKILL.md")) and not Rules().excepts(folder):
        conversation.activate([folder], event.prompt_id)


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
