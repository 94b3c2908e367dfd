"""What SKILL.md tells a model to install and to run."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from runner.authoring.adopt.markdown import SHELLS, Code, code_in, commands_in, imports_in
from runner.authoring.adopt.system_packages import DEBIAN_PACKAGES
from runner.base.failure import Failure
from runner.packages.requirements import Line, parse_line

_INSTALLERS = {
    "pip": r"(uv |python[\d.]* -m )*pip3? install|uv add",
    "npm": r"(npm|pnpm) (install|i|add)|yarn (global )?add",
    "apt": r"apt(-get)?( -\S+)* install",
    "brew": r"brew install",
    "runs": r"npx|uvx|uv run --with\S*",
}
_PLAIN_OPTION = re.compile(
    r"-[Uqyg]+|--(upgrade|quiet|user|system|yes|global|save|break-system-packages|no-cache-dir|no-install-recommends)"
)
_NAMES = {"npm": r"(@[a-z0-9][\w.-]*/)?[a-z0-9][\w.-]*(@[\w.^~*-]+)?", "apt": r"[a-z0-9][a-z0-9.+-]*[a-z0-9+]"}
_PLACEHOLDER = re.compile(
    r"(?i)\b(package|pkg|library|module|name|your|my|some|example|foo)s?\b|\.(txt|whl|gz|zip|toml)$"
)
_ASIDE = re.compile(
    r"(?i)optional|alternativ|additional|\b(extras?|gpu|cuda|if (you|needed)|avoid|never|don.t|do not|instead)\b"
    r"|troubleshoot|solution|issue|error|develop"
)
_NOTHING_TO_INSTALL = re.compile(
    r"awk|basename|bash|break|case|cat|cd|chmod|command|continue|cp|cut|date|diff|dirname|done|du|echo|elif|esac|eval"
    r"|exit|export|false|fi|find|for|function|grep|head|import|kill|ln|local|ls|mkdir|mktemp|mv|pip3?|printf|pwd"
    r"|python[\d.]*|read|return|rm|sed|set|sh|sleep|sort|source|tail|tar|tee|test|timeout|touch|tr|true|uniq|unset"
    r"|uvx?|wait|wc|which|xargs"
)


class Install(NamedTuple):
    line: Line
    is_aside: bool
    """The text gives it for some cases only, or with options that a requirement cannot carry."""


class Instructions(NamedTuple):
    installs: list[list[Install]]
    """Of Python packages, for each command."""
    imports: list[tuple[ast.Module, bool]]
    """Each with whether it is an aside."""
    programs: dict[str, bool]
    """The same."""
    npm: list[str]
    apt: list[str]
    has_installs: bool
    has_commands: bool


def read_instructions(markdown: str) -> Instructions:
    found = Instructions([], [], {}, [], [], False, False)
    for code in code_in(markdown):
        is_aside = bool(_ASIDE.search(code.around))
        if imports := imports_in(code):
            found.imports.append((imports, is_aside))
        for command in commands_in(code):
            tool, words = _installer_of(command)
            _note_install(found, tool, words, is_aside or command[0:2] == ["uv", "add"])  # that is for a project
            if tool not in ("pip", "apt", "brew") and _names_a_program(code, command):
                _note_program(found, "node" if command[0] in ("npm", "npx") else command[0], is_aside)
            found = found._replace(
                has_installs=found.has_installs or tool in ("pip", "npm", "runs"),
                has_commands=found.has_commands or code.language in SHELLS,
            )
    return found._replace(has_commands=any((found.has_commands, found.has_installs, found.imports, found.programs)))


def _installer_of(command: list[str]) -> tuple[str, list[str]]:
    for length in range(1, 6):
        for tool, pattern in _INSTALLERS.items():
            if re.fullmatch(pattern, " ".join(command[:length])):
                return tool, command[length:]
    return "", []


def _note_install(found: Instructions, tool: str, words: list[str], is_aside: bool) -> None:
    names = [word for word in _operands(words) if not _PLACEHOLDER.search(word.replace("_", "-"))]
    if tool == "pip":
        has_options = any(word.startswith("-") and not _PLAIN_OPTION.fullmatch(word) for word in words)
        found.installs.append([Install(line, is_aside or has_options) for line in _requirements(names)])
    elif tool == "npm":
        found.npm.extend(name for name in names if re.fullmatch(_NAMES["npm"], name, re.ASCII))
    elif tool in ("apt", "brew"):
        for name in filter(re.compile(_NAMES["apt"]).fullmatch, names):
            if program := next((each for each, its in DEBIAN_PACKAGES.items() if name in (each, its)), None):
                _note_program(found, program, is_aside)
            elif tool == "apt":
                found.apt.append(name)


def _operands(words: list[str]) -> Iterator[str]:
    """What follows an option that is not known may be its value, and what follows a redirection is a file."""
    for before, word in zip(["", *words], words, strict=False):
        if re.match(r"\d?[<>]", word):
            return
        may_be_a_value = before.startswith("-") and "=" not in before and not _PLAIN_OPTION.fullmatch(before)
        if not word.startswith("-") and (before in ("-D", "--save-dev") or not may_be_a_value):
            yield word


def _requirements(words: list[str]) -> Iterator[Line]:
    for word in words:
        with suppress(Failure):  # a path, a URL or a variable
            yield parse_line("SKILL.md", word, allow_urls=False)


def _names_a_program(code: Code, command: list[str]) -> bool:
    """A block that does not say that it is shell may be anything, so there only a well-known one counts."""
    program = command[0]
    if code.language in SHELLS:
        return bool(re.fullmatch(r"[a-z][a-z0-9+-]{1,40}", program)) and not _NOTHING_TO_INSTALL.fullmatch(program)
    return code.language == "" and program in DEBIAN_PACKAGES and len(command) > 1


def _note_program(found: Instructions, name: str, is_aside: bool) -> None:
    found.programs[name] = is_aside and found.programs.get(name, True)
