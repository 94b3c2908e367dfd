"""The two parts of a SKILL.md that Claude Code runs by itself: inline commands, and hooks in the front matter."""

import re

import yaml

INLINE_COMMAND = re.compile(r"(?<!\S)!`[^`]+`|```!")
_FRONT_MATTER = re.compile(r"\A\s*---(.*?)(?:^---|\Z)", re.DOTALL | re.MULTILINE)
_PLAIN_KEY = re.compile(r"""^["']?hooks["']?\s*:""", re.MULTILINE)
_ANY_KEY = re.compile(r"""(?:^[^:\n]*|[{,]\W*)\bhooks["']?\s*:|^\s*[?*]|\\[xuU\n]""", re.MULTILINE)


def front_matter_of(page: str) -> str:
    return found[1] if (found := _FRONT_MATTER.match(page)) else ""


def has_hooks(page: str) -> bool:
    """Claude Code mends YAML that we cannot read, so there a hint is enough."""
    if _PLAIN_KEY.search(text := front_matter_of(page)):
        return True
    for reading in {text, text.partition("---")[0]}:  # it ends the front matter there, even within a line
        try:
            if _keys_of(yaml.compose(reading, yaml.SafeLoader)) & {"hooks", "<<"}:
                return True
        except (yaml.YAMLError, RecursionError):
            if _ANY_KEY.search(reading):
                return True
    return False


def _keys_of(node: yaml.Node | None) -> set[str]:
    """One that is no text counts as the worst, since JavaScript makes text of it."""
    pairs = node.value if isinstance(node, yaml.MappingNode) else ()
    return {key.value if isinstance(key, yaml.ScalarNode) else "hooks" for key, _ in pairs}
