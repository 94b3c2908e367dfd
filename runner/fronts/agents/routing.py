"""Which skill a command belongs to, if any, and what the agent is to run in its place."""

import os

from runner.fronts.agents import stored
from runner.fronts.agents.conversation import Conversation
from runner.fronts.agents.dialects import Event
from runner.fronts.agents.mentions import Mentions
from runner.fronts.agents.rules import Rules
from runner.fronts.agents.skill_folders import SkillFolders, is_within
from runner.fronts.agents.tickets import FLAG, Ticket, quoted, ticket_named

TYPE_CHECKING = False
if TYPE_CHECKING:
    from runner.fronts.agents.dialects import Answer

_FOR_ITS_FOLDER = ("SKILL_DIR", "CLAUDE_PLUGIN_ROOT")
_OF_AGENTS = ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME")
_THE_PERSONS = {"setup", "grant", "approve", "confirm", "adopt", "install", "update", "sync", "hook"}
_INTERPRETERS = {"python", "python3", "bash", "sh", "node", "ruby", "perl"}


def before_a_command(event: Event, conversation: Conversation) -> "Answer":
    if _is_routed_already(event):
        return {}
    folder, folders = _starting_folder(event, conversation), SkillFolders(event.project, conversation.skills)
    mentions = Mentions(event.command, folder, os.environ)
    named = folders.around(mentions.paths)
    if refusal := _why_not_the_models(mentions, is_under_a_skill=bool(conversation.skills)):
        return event.denied(refusal)
    if not (named or conversation.skills):
        return _left_alone(event, folder)
    rules = Rules(event.project)
    held = _that_could_have_it(named, rules, holder := rules.holder(conversation))
    if len(held) > 1:
        return event.denied(_of_several(list(held)))
    spellings = next(iter(held.values()), [])
    goes_to_the_last = holder or _uses_the_lasts_folder(event, conversation, rules)
    if not spellings and goes_to_the_last and not _runs_an_excepted_skills_own(mentions, folders, rules):
        spellings = conversation.skills[-1:]
    if not spellings:
        return _left_alone(event, folder)
    if refusal := _why_not_the_models(mentions, is_under_a_skill=True):
        return event.denied(refusal)
    answer = event.rewritten(_ticket(event, conversation, rules, spellings, folder).issue(_name(event, conversation)))
    if held and any(path.endswith("/SKILL.md") and folders.holding(path) in spellings for path in mentions.paths):
        from runner.fronts.agents.activation import by_reading

        return _with(answer, by_reading(event, conversation, rules, spellings[0]))
    if holder and held and os.path.realpath(holder) not in held:
        from runner.fronts.agents.activation import for_one_command

        return _with(answer, for_one_command(event, holder, spellings[0]))
    return answer


def after_a_command(event: Event, conversation: Conversation) -> "Answer":
    """The event has the command that ran."""
    if ticket := ticket_named(_name(event, conversation)):
        return event.stopped(
            f"Skill Runner: a command of the skill {ticket.shown()[0]} ran OUTSIDE its sandbox, because the agent did "
            "not take the hook's rewrite. Another hook may have replaced it. Run `runner setup --check`."
        )
    has_ended_there = not (event.has_failed or event.is_background or event.is_of_a_subagent)
    if conversation.moved and has_ended_there and event.command.startswith(_catching_up(conversation.moved[2])):
        conversation.change(lambda _: {"moved": []})
    return {}


def _name(event: Event, conversation: Conversation) -> str:
    """Of the ticket for this call. Gemini CLI gives its calls no id."""
    call = event.call_id or (conversation.prompts, event.folder)
    return stored.name_for(event.agent, event.conversation, call, event.command)


def _is_routed_already(event: Event) -> bool:
    """As when both the user's and the project's settings have the hook."""
    name = event.command.partition(f" {FLAG} ")[2].partition(" ")[0]
    ticket = ticket_named(name)
    return bool(ticket and ticket.conversation == event.conversation and ticket.command_line(name) == event.command)


def _why_not_the_models(mentions: Mentions, is_under_a_skill: bool) -> str:
    for words in mentions.commands:
        for at, word in enumerate(words):
            if os.path.basename(word) != "runner":
                continue
            if FLAG in words[at:]:  # an agent's exemption may overlook variables in front of it
                return f"`{FLAG}` is for Skill Runner's hook alone. Give the command itself, and the hook routes it."
            if is_under_a_skill and (verbs := _THE_PERSONS.intersection(words[at + 1 : at + 4])):
                return (
                    f"`runner {min(verbs)}` changes what skills may do, so it is for the person and not for you. "
                    "Show them the command, to run in a terminal of their own."
                )
    return ""


def _of_several(skills: "list[str]") -> str:
    names = ", ".join(ascii(os.path.basename(skill)) for skill in skills[:5]) + " and more" * (len(skills) > 5)
    return (
        f"This command names several skills ({names}), and each has a sandbox of its own. Give one command for each. "
        "If they are the person's own, they can list them under `agents.except` in the runner's host config."
    )


def _that_could_have_it(named: "dict[str, list[str]]", rules: Rules, holder: str) -> "dict[str, list[str]]":
    """Beside an installed skill, one in the workspace is what the command works on."""
    held = {
        real: spellings
        for real, spellings in named.items()
        if not (any(map(rules.excepts, spellings)) or all(rules.is_data_of(holder, each) for each in spellings))
    }
    if holder or len(held) < 2:
        return held
    return {real: spellings for real, spellings in held.items() if not all(map(rules.reach.covers, spellings))} or held


def _uses_the_lasts_folder(event: Event, conversation: Conversation, rules: Rules) -> bool:
    has_variable = any(name in event.command for name in _FOR_ITS_FOLDER)
    return has_variable and bool(conversation.skills) and not rules.excepts(conversation.skills[-1])


def _runs_an_excepted_skills_own(mentions: Mentions, folders: SkillFolders, rules: Rules) -> bool:
    """Whether it is just a script or a page of one. To mention one, or to write one, must be no way out."""
    if not (mentions.is_simple and mentions.commands):
        return False
    words = mentions.commands[0]
    file = words[1] if words[1:] and (words[0] in _INTERPRETERS or words[:-1] == ["cat"]) else words[0]
    if not file.startswith(("/", "~/")) or not os.path.isfile(path := mentions.path_of(file)):
        return False
    is_its_own = bool(skill := folders.holding(path)) and is_within(path, skill) and rules.excepts(skill)
    return is_its_own and not (rules.reach.covers(skill) or rules.reach.steers(path))


def _left_alone(event: Event, folder: str) -> "Answer":
    return {} if folder == event.folder else event.rewritten(_catching_up(folder) + event.command)


def _with(rewrite: "Answer", told: "Answer") -> "Answer":
    return told | {"hookSpecificOutput": told.get("hookSpecificOutput", {}) | rewrite["hookSpecificOutput"]}


def _starting_folder(event: Event, conversation: Conversation) -> str:
    """The agent has not seen a `cd` that happened in a sandbox."""
    is_behind = not event.is_of_a_subagent and conversation.moved[:2] == _whereabouts(event)
    return conversation.moved[2] if is_behind and os.path.isdir(conversation.moved[2]) else event.folder


def _whereabouts(event: Event) -> "list[str]":
    return [os.environ.get("CLAUDE_PID", ""), event.folder]


def _catching_up(folder: str) -> str:
    return f"cd {quoted(folder)}; "


def _ticket(event: Event, conversation: Conversation, rules: Rules, spellings: "list[str]", folder: str) -> Ticket:
    from runner.fronts.agents.transcripts import is_read_only

    skill = os.path.realpath(spellings[0])
    has_sessions = rules.has_sessions and os.environ.get("RUNNER_SERVER") != "off"
    is_lasting = event.keeps_its_folder and not (event.is_background or event.is_of_a_subagent)
    return Ticket(
        agent=event.agent,
        conversation=event.conversation,
        skill=skill,
        workspace=event.project,
        command=event.command,
        folder=folder,
        spellings=[*spellings, *(each for each in conversation.skills if os.path.realpath(each) == skill)],
        variables={name: os.environ[name] for name in _OF_AGENTS if name in os.environ},
        session=f"{event.agent}-{stored.name_for(event.conversation)[:8]}" if has_sessions else None,
        is_background=event.is_background,
        is_read_only=event.agent == "codex" and is_read_only(event.transcript),
        moves=_whereabouts(event) if is_lasting else [],
    )
