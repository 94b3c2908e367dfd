"""What can be found in a skill's files. None of it decides whether a call needs an approval."""

from typing import NamedTuple

import regex

from runner.base.words import clipped
from runner.review.risks import Kind

CONTENT_KINDS = {
    "invisible-text": Kind(
        "high",
        "Has text that a person cannot see",
        "Remove it, and distrust the skill until you know who put it there.",
    ),
    "hidden-instructions": Kind(
        "high", "Has instructions in a comment", "Read the file as plain text. Move what is meant into the open."
    ),
    "runs-encoded-code": Kind("high", "Decodes something and runs it", "Ask for that code as plain source."),
    "agent-hooks": Kind(
        "high",
        "Has hooks, which an agent runs outside any sandbox",
        "Read what they run as you would any program for this host, or remove them.",
    ),
    "unchecked-instructions": Kind(
        "high", "Has instructions or code that were not checked whole", "Read the rest yourself, or split the file."
    ),
    "download-to-shell": Kind(
        "medium", "Runs what it downloads", "Bring the script with the skill, or use a locked package."
    ),
    "encoded-payload": Kind("medium", "Has encoded text or code", "Ask for it in plain form."),
    "credential-path": Kind(
        "medium", "Names a place where credentials lie", "Check why. Give it a secret through `secrets` instead."
    ),
    "compiled-or-archived": Kind(
        "medium", "Has compiled code, an archive or unknown bytes", "Unpack and read it, or ask for its source."
    ),
    "inline-command": Kind(
        "medium", "Has a command that an agent runs on loading it", "Make it a step, which runs in the sandbox."
    ),
    "plugin-server": Kind(
        "medium", "Its plugin has an agent start or use a server", "Review that server apart: no policy binds it."
    ),
    "broad-allowed-tools": Kind(
        "medium", "Lets an agent run any command unasked", "Name the commands, as in Bash(git status:*)."
    ),
    "unchecked-file": Kind("medium", "Has a file that was not checked whole", "Look at the rest yourself."),
    "hidden-comment": Kind("low", "Has a comment that a rendered page leaves out", "Read it: a model does."),
    "invisible-characters": Kind("low", "Has a few stray invisible characters", "Remove them."),
    "not-read": Kind("low", "Has files that the check does not read", "Look at them yourself: a model can."),
}


class Hint(NamedTuple):
    id: str
    message: str
    line: int = 1
    file: str = ""


def quoted(text: str, most: int = 200) -> str:
    """On one line, with all that cannot be seen spelled out."""
    shown = clipped(" ".join(text[: most * 20].split()), most)
    return "“" + regex.sub(r"[\p{DI}\p{Cc}\p{Cs}]", lambda found: f"<U+{ord(found[0]):04X}>", shown) + "”"


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def legible(content: bytes) -> str:
    """The text that these bytes are, or nothing."""
    text = content.decode("utf-8", "replace")
    odd = len(regex.findall(r"[^\P{C}\s]|\ufffd", text))
    return text if odd * 20 < len(text) else ""
