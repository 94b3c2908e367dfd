"""The folders in which agents keep skills. They need not exist, and links in them are not resolved.

The hook asks before every command of an agent, so this imports nothing but `os`.
"""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

_IN_A_PROJECT = (".agents", ".claude", ".codex", ".gemini", ".cursor", ".opencode", ".github")
_OF_THE_MACHINE = ("/etc/claude-code/.claude/skills", "/etc/codex/skills")


def personal(environment: "Mapping[str, str]") -> list[str]:
    """The user's own first, then what plugins bring, then the administrator's. Skills may lie at any depth."""
    home = environment.get("HOME") or os.path.expanduser("~")

    def folder(variable: str, *usual: str) -> str:
        named = environment.get(variable, "")
        return home + named[1:] if f"{named}/".startswith("~/") else named or os.path.join(*usual)

    claude, codex = folder("CLAUDE_CONFIG_DIR", home, ".claude"), folder("CODEX_HOME", home, ".codex")
    gemini = folder("GEMINI_CLI_HOME", home)  # it stands for the home folder, and not for .gemini
    plugins = folder("CLAUDE_CODE_PLUGIN_CACHE_DIR", claude, "plugins")
    places = (
        f"{home}/.agents/skills",
        f"{claude}/skills",
        f"{codex}/skills",  # with those that Codex ships, in .system
        f"{gemini}/.agents/skills",
        f"{gemini}/.gemini/skills",
        f"{home}/.cursor/skills",
        f"{folder('XDG_CONFIG_HOME', home, '.config')}/opencode/skills",
        f"{plugins}/cache",
        f"{plugins}/synced",
        f"{codex}/plugins/cache",
        f"{gemini}/.gemini/extensions",
        *_OF_THE_MACHINE,
    )
    return list(dict.fromkeys(map(os.path.abspath, places)))


def in_project(folder: str) -> list[str]:
    """From `folder` up to its repository's root, the nearest first. Outside a repository, only its own."""
    way = [os.path.abspath(folder)]
    while not os.path.lexists(os.path.join(way[-1], ".git")):
        if (parent := os.path.dirname(way[-1])) == way[-1]:
            del way[1:]
            break
        way.append(parent)
    return [os.path.join(each, agent, "skills") for each in way for agent in _IN_A_PROJECT]
