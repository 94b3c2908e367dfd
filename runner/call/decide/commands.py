"""What a shell command is held to, beyond all that holds for an action."""

import os
import re
from collections.abc import Iterable
from typing import Any

from runner.base.failure import Failure
from runner.base.paths import real_path, within
from runner.base.store import key_of
from runner.base.units import MB, size_text
from runner.base.words import clipped
from runner.call.request import Command
from runner.guest import layout
from runner.policy.grant import Grant
from runner.policy.sections import COMMANDS
from runner.skill.model import Action, Skill
from runner.staging.spellings import links_on_the_way
from runner.staging.view import in_sandbox

SHELL = Action(COMMANDS, "Run a command in the skill's sandbox.", "shell", "", {}, effect="write")
MOST_BYTES = 1 * MB
_SESSION_NAME = re.compile(r"[A-Za-z0-9_][\w.:@-]{0,127}", re.ASCII)


def params_of(command: Command) -> dict[str, Any]:
    """Checks it. These stand for it in its record and under an idempotency key."""
    text, cwd, session = command.text, command.cwd, command.session
    if not isinstance(text, str):
        raise Failure("invalid_params", "The command is not text.", "Give it as one string, as for `bash -c`.")
    if len(text) > MOST_BYTES or len(_bytes_of("command", text)) > MOST_BYTES:
        error = f"The command is longer than {size_text(MOST_BYTES)}."
        raise Failure("invalid_params", error, "Put its data in a file, or give it on stdin.")
    if cwd is not None and not (isinstance(cwd, str) and 0 < len(_bytes_of("working folder", cwd[:4097])) <= 4096):
        raise Failure("invalid_params", "The working folder is not a path.", "Name a folder in the workspace.")
    if session is not None and not (isinstance(session, str) and _SESSION_NAME.fullmatch(session)):
        error = f"{clipped(ascii(session))} cannot name a session."
        raise Failure("invalid_params", error, "Use up to 128 letters, digits and _ . : @ -, and start with no sign.")
    if not (isinstance(command.stdin, bytes) or callable(command.stdin)):
        raise Failure("invalid_params", "stdin is not text, bytes or a binary file.", "Give one of those.")
    if command.timeout is not None and not (isinstance(command.timeout, int | float) and command.timeout > 0):
        raise Failure("invalid_params", "The timeout is not a number above 0.", "Give seconds, or leave it out.")
    _check_what_a_front_adds(command)
    stdin = key_of(command.stdin) if isinstance(command.stdin, bytes) and command.stdin else None
    optional = {"cwd": cwd, "session": session, "stdin_digest": stdin}
    return {"command": text} | {key: value for key, value in optional.items() if value}


def _check_what_a_front_adds(command: Command) -> None:
    for spelling in command.spellings:
        _bytes_of("path", spelling)
    for name, value in dict(command.variables).items():
        if not (name.isascii() and name.isidentifier()) or len(_bytes_of(f"variable {name}", value)) > 100_000:
            error = f"The variable {clipped(ascii(name))} has a name or a length that no shell takes."
            raise Failure("invalid_params", error, "Leave it out.")


def _bytes_of(what: str, text: str) -> bytes:
    if "\0" in text:
        raise Failure("invalid_params", f"The {what} holds a NUL.", "Leave it out. Binary data can go on stdin.")
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        raise Failure("invalid_params", f"The {what} holds half of a surrogate pair.", "Give valid text.") from None


def require_a_shell(skill: Skill) -> None:
    if not skill.policy.shell:
        remedy = "Call one of its actions. Or its policy can have `shell: true`."
        if not os.path.lexists(os.path.join(skill.snapshot, "policy.yaml")):
            remedy += " For skills that bring none, the operator can set `default_policy: agent` in the host config."
        raise Failure(
            "not_permitted", f"{skill.name}'s policy does not allow shell commands.", remedy, wants=[("shell", "")]
        )


def links_for(spellings: Iterable[str], skill: Skill, grant: Grant) -> tuple[tuple[str, str], ...]:
    """A name that leads anywhere but to the skill's folder, its plugin's or the workspace gets none."""
    ends = (skill.source, skill.plugin and skill.plugin.source, grant.workspace)
    names = (os.path.normpath(name) for name in spellings if os.path.isabs(name))
    return tuple(link for name in names if real_path(name) in ends for link in links_on_the_way(name, grant))


def folder_for(cwd: str | None, skill: Skill, grant: Grant) -> str:
    """Where the command starts, as the sandbox spells it. Empty for the workspace."""
    if cwd is None:
        return ""
    spelt = os.path.normpath(os.path.join(grant.named_as, cwd))
    path = os.path.realpath(spelt)
    own = skill.plugin.source if skill.plugin else skill.source
    is_granted = grant.can_read(path) or any(within(access.path, path) for access in grant.accesses)
    if path == grant.workspace or (is_granted and (within(path, grant.workspace) or grant.can_read(path))):
        if os.path.isdir(path):
            return "" if path == grant.workspace else in_sandbox(path)
    elif within(path, own):
        if os.path.isdir(os.path.join(skill.mounted[0], below := os.path.relpath(path, own))):
            place = layout.PLUGIN if skill.mounted[1] else layout.SKILL
            return place if below == "." else f"{place}/{below.replace(os.sep, '/')}"
    elif any(within(spelt, place) for place in (layout.SKILL, layout.PLUGIN, layout.HOME)):
        return spelt
    else:
        error = f"The working folder {clipped(cwd)} is outside what {skill.name} may see."
        remedy = "Name a folder in the workspace or in the skill. For its own /tmp, start the command with `cd`."
        raise Failure("path_denied", error, remedy, denied_paths=[cwd])
    error = f"The working folder {clipped(cwd)} is not a folder that exists."
    raise Failure("not_found", error, "Check the path; a relative one starts at the workspace.")
