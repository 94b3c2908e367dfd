"""What an agent runs or permits by itself, once it has the skill or its plugin."""

import json
import re
from collections.abc import Iterator

from runner.base.words import listed
from runner.review.content.kinds import Hint, line_at, quoted
from runner.skill.frontmatter import allowed_tools_in
from runner.skill.self_running import INLINE_COMMAND, front_matter_of, has_hooks

LONGEST_FRONT_MATTER = 20_000
_LOADED = re.compile(r"(?:^|/)SKILL\.md$|^(?:commands|agents)/.*\.md$", re.IGNORECASE)
_RUNS_ANYTHING = r"(?:(?:ba|z)?sh|python[\d.]*|node|perl|ruby|env|eval|sudo|xargs|npx|uvx|uv(?: run)?|curl|wget)"
_BROAD = re.compile(rf"\*|(?:Bash|PowerShell)(?:\(\s*(?:{_RUNS_ANYTHING}(?: -[ce])?)?[ :]*\*\s*\))?")
_SERVERS = {".mcp.json": "mcpServers", ".lsp.json": "lspServers", "monitors/monitors.json": "monitors"}
_MANIFESTS = (".claude-plugin/plugin.json", ".codex-plugin/plugin.json", "gemini-extension.json")


def automatic_in(name: str, text: str) -> Iterator[Hint]:
    if _LOADED.search(name):
        yield from _in_page(text)
    elif name in ("hooks/hooks.json", "hooks.json") and _parsed(text).get("hooks", True):
        yield Hint("agent-hooks", f"Its plugin has hooks{_running(text)}.", _line_of("command", text))
    elif name in _SERVERS and _parsed(text).get(_SERVERS[name], True):
        yield Hint("plugin-server", f"Its plugin has {_SERVERS[name]}{_running(text)}.", _line_of("command", text))
    elif name in _MANIFESTS:
        manifest = _parsed(text)
        for key in ("hooks", *_SERVERS.values()):
            if given := manifest.get(key) if manifest else f'"{key}"' in text:
                kind = "agent-hooks" if key == "hooks" else "plugin-server"
                what = f", in {quoted(given)}" if isinstance(given, str) else _running(json.dumps(given))
                yield Hint(kind, f"Its plugin has {key}{what}.", _line_of(key, text))


def _in_page(page: str) -> Iterator[Hint]:
    if len(front := front_matter_of(page)) > LONGEST_FRONT_MATTER:
        yield Hint("unchecked-instructions", "Its front matter is too long to be checked for hooks.")
    else:
        if has_hooks(page):
            yield Hint("agent-hooks", f"Its front matter has hooks{_running(front)}.", _line_of("hooks", page))
        tools = allowed_tools_in(front) if "allowed-tools" in front else ()
        if broad := [quoted(tool) for tool in tools if _BROAD.fullmatch(tool)]:
            message = f"An agent may use {listed(broad)} without asking."
            yield Hint("broad-allowed-tools", message, _line_of("allowed-tools", page))
    for found in INLINE_COMMAND.finditer(page):
        command = page[found.end() : found.end() + 300].partition("```")[0] if found[0] == "```!" else found[0][2:-1]
        message = f"Claude Code runs {quoted(command)} on the host as it loads this."
        yield Hint("inline-command", message, line_at(page, found.start()))


def _parsed(text: str) -> dict[str, object]:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return document if isinstance(document, dict) else {}


def _running(text: str) -> str:
    commands = re.findall(r"""\b(?:command|url|prompt)["']? ?: ?("(?:[^"\\\n]|\\.){0,300}"|.{1,300})""", text)
    shown = [quoted(each.removeprefix('"').removesuffix('"'), 150) for each in dict.fromkeys(commands)]
    return f": {listed(shown, 4)}" if shown else ""


def _line_of(key: str, text: str) -> int:
    found = re.search(rf"""\b{key}["']? *+:""", text)
    return line_at(text, found.start()) if found else 1
