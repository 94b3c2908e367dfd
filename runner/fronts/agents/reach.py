"""What a routed command could have written. That must not decide where a later command runs."""

import os

from runner.base.agent_places import in_project, personal
from runner.fronts.agents.skill_folders import is_within

_OF_A_SUBPROJECT = "/.claude/skills/"


class Reach:
    """The workspace, but for the places for skills, which the runner protects."""

    def __init__(self, project: str) -> None:
        self._project = os.path.realpath(project)

    def covers(self, skill: str) -> bool:
        """What is linked into one of those places is protected with it."""
        way = without_links_before(skill)
        return self._is_open(os.path.realpath(skill)) and os.path.dirname(way) not in self._places()

    def steers(self, path: str) -> bool:
        """Whether it could come to lead elsewhere: by a link in the workspace, or one that differs by process."""
        names = path.split("/")
        links = filter(os.path.islink, ("/".join(names[:end]) for end in range(2, len(names) + 1)))
        return ".." in names or any(
            self._is_open(without_links_before(link)) or is_within(link, "/proc") for link in links
        )

    def _is_open(self, path: str) -> bool:
        if not f"{path}/".startswith(top := f"{self._project.rstrip('/')}/"):
            return False
        is_protected = any(f"{path}/".startswith(f"{place}/") for place in self._places())
        return not (is_protected or _OF_A_SUBPROJECT in path[len(top) - 1 :])

    def _places(self) -> "list[str]":
        places = [*personal(os.environ), *in_project(self._project), f"{self._project}/skills"]
        return [os.path.realpath(place) for place in places if not is_within(self._project, place)]


def without_links_before(path: str) -> str:
    parent, name = os.path.split(path.rstrip("/"))
    return os.path.realpath(path) if name in ("", ".", "..") else os.path.join(os.path.realpath(parent), name)
