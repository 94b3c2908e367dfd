"""Finds the calls of uv in a script's text, as far as reading can tell."""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from runner.packages.uv_stand_in import Call, parse

MAX_CALLS = 200
MAX_COMMAND = 4000
MAX_VARIABLES = 100
"""In one call."""

_NO_CODE = re.compile(r"(?m)^[ \t]*#.*")
_HERE_DOCUMENT = re.compile(r"(?<!<)<<-?[ \t]?['\"\\]?([A-Za-z_]\w*)")
_IN_A_SHELL = re.compile(
    r"""(?m)(?:^|[;&|({!]|(?<!\\)`|\w=["']?|\$\{?\w+\}?"?[ ]
    |\b(?:exec|then|do|if|elif|else|while|until|time|command|env|nohup
        |xargs(?:[ ]-\S{1,20}){0,5}|timeout[ ]\S{1,20})[ ])
    [ \t]{0,80}(?:\w{1,80}=\S{0,200}[ ]){0,8}(uvx?|"?\$\{?UVX?(?:_\w{1,20})?(?::-uvx?)?\}?"?)[ \t]""",
    re.VERBOSE,
)
_IN_A_LIST = re.compile(r"""[\[(]\s{0,80}["'](uvx?)["']\s{0,80},([^\])]{1,2000})""")
_ASSIGNMENT = re.compile(
    r"(?m)^[ \t]{0,80}(?:(?:export|local|readonly|declare(?: -\w+)?) )?(\w+)=(\([^()]{0,2000}\)|.*)"
)
_LITERAL = re.compile(r"""(?:"[^"$`]*"|'[^']*'|\([^$`]*\)|[^\s"'$`;]+)(?=\s*(?:$|[#;]))""")
_VARIABLE = re.compile(r'"\$\{(\w+)\[@\]\}"|\$\{(\w+)\}|\$(\w+)')


def code_in(shell_script: str) -> str:
    """Without comments and here-documents, which often tell how to call uv, and with each command on one line."""
    kept, end = [], None
    for line in _NO_CODE.sub("", shell_script.replace("\r\n", "\n")).replace("\\\n", " ").split("\n"):
        if end is None:
            kept.append(line)
            end = found[1] if (found := _HERE_DOCUMENT.search(line)) else None
        elif line.strip() == end:
            end = None
    return "\n".join(kept)


def calls_in_shell(code: str) -> Iterator[Call]:
    """A variable that is set to plain text is filled in. Any other stays as it is written."""
    values = {name: found[0] for name, value in assignments_in(code).items() if (found := _LITERAL.match(value))}

    def filled_in(variable: re.Match[str]) -> str:
        value = values.get(variable[1] or variable[2] or variable[3], variable[0])
        return value[1:-1].replace("\n", " ") if value[0] in "\"'(" and value != variable[0] else value

    code = "\n".join(line[:MAX_COMMAND] for line in code.split("\n") if "uv" in line.lower())
    for _, start in zip(range(MAX_CALLS), _IN_A_SHELL.finditer(code), strict=False):
        line = code[start.end() : start.end() + MAX_COMMAND].partition("\n")[0]
        if quote := next((each for each in "\"'" if f"={each}{start[1]}" in start[0]), None):  # kept in a variable
            line = line.partition(quote)[0]
        program = "uvx" if "uvx" in start[1].lower() else "uv"
        yield parse(program, _words(_VARIABLE.sub(filled_in, line, MAX_VARIABLES)[:MAX_COMMAND]))


def calls_in_program(text: str) -> Iterator[Call]:
    """Commands that are lists of words, as Python and JavaScript start them. What is no literal becomes a variable."""
    for program, rest in _IN_A_LIST.findall(text)[:MAX_CALLS]:
        items = re.findall(r"""(["'])(.*?)\1|[^\s,\[][^,]*""", rest)
        yield parse(program, [word if quote else "$unknown" for quote, word in items])


@lru_cache(1)
def assignments_in(code: str) -> dict[str, str]:
    return {name: value for name, value in _ASSIGNMENT.findall(code) if len(value) <= MAX_COMMAND}


def _words(line: str) -> list[str]:
    """Up to the end of the first command."""
    lexer, words = shlex.shlex(line, posix=True, punctuation_chars="();<>|&`"), []
    lexer.whitespace_split = True
    with suppress(ValueError):  # a quote that was opened before the command
        for word in lexer:
            if word and not word.strip("();<>|&`"):
                break
            words.append(word)
    return words
