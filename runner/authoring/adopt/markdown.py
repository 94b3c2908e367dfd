"""The commands and the Python imports that a Markdown text shows."""

import ast
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

MAX_LINE = 1000
MAX_LINES = 10_000
SHELLS = ("bash", "sh", "shell", "zsh", "console")
_PYTHONS = ("python", "python3", "py")
_FENCE = re.compile(r"\s*(`{3,}|~{3,})\s*([\w+-]*)[^`]*")
_BEFORE_A_PROGRAM = re.compile(r"\w+=.*|[$!]|sudo|time|env|exec|if|then|else|do|while|until|\{")


class Code(NamedTuple):
    text: str
    language: str | None
    """Of its block. None for code inside a sentence."""
    around: str
    """Its heading, what introduces it, and its own line."""


def code_in(markdown: str) -> Iterator[Code]:
    """Line by line. The text of a here-document is data."""
    fence = language = heading = lead = remark = data_until = ""
    for line in re.sub(r"\\\r?\n", " ", markdown).splitlines()[:MAX_LINES]:
        if len(line := line.strip()) > MAX_LINE or not line:
            continue
        found = _FENCE.fullmatch(line)
        if found and not fence:
            fence, language, remark = found[1], found[2].lower(), ""
        elif found and found[1].startswith(fence) and not found[2]:
            fence = lead = data_until = ""
        elif not fence:
            heading = line if line.startswith("#") else heading
            yield from (Code(text, None, f"{heading}\n{line}") for text in re.findall(r"`([^`]+)`", line))
            lead = line
        elif data_until:
            data_until = "" if line == data_until else data_until
        elif line.startswith("#"):
            remark = line
        else:
            yield Code(line, language, f"{heading}\n{lead}\n{remark}\n{line}")
            if language in SHELLS and (start := re.search(r"<<-? ?['\"]?(\w+)", line)):
                data_until = start[1]


def commands_in(code: Code) -> Iterator[list[str]]:
    """Each as its program and arguments. Install lines stand among Python too, as in a notebook."""
    if code.language not in (None, "", *SHELLS, *_PYTHONS) or (
        code.language == "console" and not code.text.startswith("$")
    ):
        return
    words = shlex.shlex(code.text.removeprefix("!").replace("$(", " ; "), posix=True, punctuation_chars=";&|")
    words.whitespace_split = True
    command: list[str] = []
    with suppress(ValueError):  # a quote that another line closes
        for word in words:
            if not word.strip(";&|"):
                yield from filter(None, [command])
                command = []
            elif command or not _BEFORE_A_PROGRAM.fullmatch(word):
                command.append(word)
    yield from filter(None, [command])


def imports_in(code: Code) -> ast.Module | None:
    """An example seldom parses as a whole, so each statement is taken alone."""
    if code.language in _PYTHONS and code.text.startswith(("import ", "from ")):
        with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
            return ast.parse(re.sub(r" import \(.*", " import _", code.text))
    return None
