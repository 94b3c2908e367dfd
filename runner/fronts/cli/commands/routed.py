"""runner shell --routed, which the hook puts in place of an agent's command"""

import os
from argparse import Namespace

from runner.base.paths import within
from runner.base.result import Result
from runner.base.words import listed, yaml_line
from runner.call.request import Command
from runner.fronts.agents.conversation import Conversation
from runner.fronts.agents.tickets import FLAG, Ticket, ticket_named
from runner.fronts.notices import note
from runner.policy.grant import is_too_broad


def unpacked(words: list[str], arguments: Namespace) -> list[str]:
    """The options that `words` stand for. The rest of their ticket goes into `arguments`. Raises ValueError."""
    arguments.ticket = None
    if words[:1] != [FLAG]:
        return words
    ticket = ticket_named(words[1]) if len(words) == 4 else None
    if not ticket or ticket.shown() != words[2:]:
        raise ValueError(f"{FLAG} takes only what the hook wrote, under the same RUNNER_HOME and within a week")
    arguments.ticket, arguments.text = ticket, ticket.command
    options = {"workspace": ticket.workspace, "conversation": ticket.conversation, "session": ticket.session}
    return [ticket.skill, *(f"--{name}={value}" for name, value in options.items() if value)]


def command_in(ticket: Ticket) -> Command:
    variables = {**ticket.variables, **({"CLAUDE_PROJECT_DIR": ticket.workspace} if ticket.agent != "codex" else {})}
    return Command(
        ticket.command,
        ticket.folder,
        ticket.session,
        spellings=tuple(dict.fromkeys([*ticket.spellings, ticket.workspace])),
        variables=tuple(variables.items()),
        reports_cwd=bool(ticket.moves),
        overlaps=bool(ticket.session),
        is_background=ticket.is_background and bool(ticket.session),
    )


def settled(ticket: Ticket, result: Result) -> Result:
    """Does what the agent's own shell would after this command."""
    if ticket.moves and result.status == "success" and result.data["exit_code"] == 0:
        _move(ticket, result.meta.get("cwd", ""))
    if result.status == "error":
        result.data["suggestion"] = _remedy(ticket, result)
    if ticket.is_read_only and result.meta.pop("dry_run", False) and result.files:
        lost = f"The agent is in read-only mode, so {listed([file['path'] for file in result.files])} did not change."
        result.meta.setdefault("notices", []).append(note(lost, "Ask the person for a mode that can write."))
    return result


def _remedy(ticket: Ticket, refusal: Result) -> str:
    """The usual ones are for a caller who chose the skill and the workspace. Here the hook chose both."""
    workspace, usual = os.path.realpath(ticket.workspace), str(refusal.data["suggestion"])
    its_own = (
        f"If the user wrote this skill and trusts it, they can add {yaml_line('except', [ticket.skill])} under "
        "`agents` in the host config, and its commands then run outside the sandbox."
    )
    if refusal.data["code"] == "invalid_skill":
        return f"{usual} {its_own}"
    if refusal.data["code"] != "path_denied":
        return usual
    if is_too_broad(workspace):
        return "The workspace is where the agent was started. Ask the user to start it in a folder for the task."
    denied = (os.path.join(workspace, each["target"]) for each in refusal.denied if each["kind"] == "path")
    if any(within(os.path.normpath(path), ticket.skill) for path in denied):
        return f"A command that names a skill runs in its sandbox, which cannot change that skill. {its_own}"
    return usual


def _move(ticket: Ticket, folder: str) -> None:
    """Claude Code goes back to the project from any folder outside it."""
    real = os.path.realpath
    folder = folder if folder and within(real(folder), real(ticket.workspace)) else ticket.workspace
    if real(folder) != real(ticket.folder):
        moved = [] if real(folder) == real(ticket.moves[1]) else [*ticket.moves, folder]
        Conversation(ticket.agent, ticket.conversation).change(lambda _: {"moved": moved})
