"""Which skills some paths lie in. It looks up from each path, so the number of installed skills costs nothing."""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

_OF_PACKAGES = ("/node_modules/", "/site-packages/")
"""Many a library ships a SKILL.md beside its code."""
_PLUGIN_DEPTH = 5


class SkillFolders:
    def __init__(self, project: str, activated: "list[str]") -> None:
        self._project, self._activated = project, activated
        self._known: dict[str, str] = {}
        of_each = ((plugin_of(skill), skill) for skill in reversed(activated))
        self._plugins = [(top, skill) for top, skill in of_each if top and not is_within(project, top)]

    def around(self, paths: "Iterable[str]") -> "dict[str, list[str]]":
        """Each skill's real folder, with the spellings of it that were used."""
        found: dict[str, list[str]] = {}
        for path in paths:
            if spelt := self.holding(path) or self._by_its_plugin(path):
                spellings = found.setdefault(os.path.realpath(spelt), [])
                spellings += [spelt] if spelt not in spellings else []
        return found

    def holding(self, path: str) -> str:
        """The nearest skill's folder, or nothing. A link that leads from one skill into another means the second."""
        path = os.path.realpath(path) if "/.." in path and os.path.lexists(path) else os.path.normpath(path)
        if path not in self._known:
            way = [path]
            while way[-1] not in self._known and way[-1] != (parent := os.path.dirname(way[-1])):
                way.append(parent)
            above = self._known.get(way[-1], "")
            for step in reversed(way):
                above = self._known[step] = self._known.get(step) or self._at(step) or above
        return self._known[path]

    def _at(self, path: str) -> str:
        if not os.access(path, os.F_OK):
            return ""
        if os.access(f"{path}/SKILL.md", os.F_OK, follow_symlinks=False) and self._counts(path):
            return path
        return self.holding(os.path.realpath(path)) if os.path.islink(path) else ""

    def _counts(self, folder: str) -> bool:
        """A SKILL.md that lies about in the home folder, or atop the person's own repository, makes no skill of it."""
        real = os.path.realpath(folder)
        if "/skills/" in f"{folder}:{real}" or real in map(os.path.realpath, self._activated):
            return True
        if any(part in real for part in _OF_PACKAGES) or real == os.path.realpath("/tmp"):
            return False
        is_the_persons_work = is_within(self._project, real) and os.path.lexists(f"{real}/.git")
        return not (is_the_persons_work or is_within(os.path.expanduser("~"), real))

    def _by_its_plugin(self, path: str) -> str:
        return next((skill for top, skill in self._plugins if is_within(path, top)), "")


def plugin_of(skill: str) -> str:
    """Its folder, or nothing."""
    for folder in [skill, *above(skill)][: _PLUGIN_DEPTH + 1]:
        if os.path.isdir(f"{folder}/.claude-plugin"):
            return folder
    return ""


def above(folder: str) -> "Iterator[str]":
    while folder != (folder := os.path.dirname(folder)):
        yield folder


def is_within(path: str, folder: str) -> bool:
    return f"{os.path.realpath(path)}/".startswith(f"{os.path.realpath(folder).rstrip('/')}/")
