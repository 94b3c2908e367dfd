"""A routed command, as the hook leaves it for `runner shell --routed`.

Whatever an agent lets out of its own sandbox, its model can type too. So that command line decides nothing: it names a
ticket, and shows the command to the person who is asked about it.
"""

import os
import sys

from runner.fronts.agents import stored

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FLAG = "--routed"
_LONGEST_SHOWN = 8000
_STAND_INS = {"'": "’", "\n": " ⏎ ", "\t": " ", "\\": "⧵", "`": "ˋ", "$": "＄", "#": "＃"}
"""For signs that a shell, or an agent's check of a command, might take for more than text."""


class Ticket:
    agent: str
    conversation: str
    skill: str
    workspace: str
    command: str
    folder: str
    """Where it starts."""
    spellings: "list[str]"
    """Of the skill's folder."""
    variables: "dict[str, str]"
    session: "str | None"
    is_background: bool
    is_read_only: bool
    moves: "list[str]"
    """The agent's process and working folder, if a `cd` in the command is to last."""

    def __init__(self, **values: "Any") -> None:
        vars(self).update(values)

    def issue(self, name: str) -> str:
        """Returns the command line."""
        stored.write(stored.place("tickets", name), vars(self))
        return self.command_line(name)

    def command_line(self, name: str) -> str:
        return " ".join([quoted(own_command()), "shell", FLAG, name, *map(quoted, self.shown())])

    def shown(self) -> "list[str]":
        return [_on_one_line(os.path.basename(self.skill)), _on_one_line(self.command)]


def ticket_named(name: str) -> "Ticket | None":
    values = stored.read(stored.place("tickets", name)) if name.isascii() and name.isalnum() and len(name) < 99 else {}
    return Ticket(**values) if values else None


def quoted(word: str) -> str:
    """Only where it must be: agents exempt no program from their sandbox whose path is in quotes."""
    is_plain = word.translate(dict.fromkeys(map(ord, "/._-@+"))).isalnum()
    return word if is_plain else "'" + word.replace("'", "'\\''") + "'"


def _on_one_line(text: str) -> str:
    line = "".join(_STAND_INS.get(sign) or (sign if sign.isprintable() else "�") for sign in text[:_LONGEST_SHOWN])
    return line + (f" … and {len(text) - _LONGEST_SHOWN} more characters" if len(text) > _LONGEST_SHOWN else "")


def own_command() -> str:
    """As the agent called it, which is the spelling that `runner setup` has exempted."""
    is_the_script = os.path.basename(sys.argv[0]) != "__main__.py"
    return os.path.abspath(sys.argv[0]) if is_the_script else os.path.join(os.path.dirname(sys.executable), "runner")
