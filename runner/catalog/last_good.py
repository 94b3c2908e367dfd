"""For a server: a skill that an edit has broken goes on serving as it was."""

from collections.abc import Callable

from runner.base.failure import Failure
from runner.skill.model import Skill


class LastGood:
    def __init__(self, tell: Callable[[dict[str, str]], None]) -> None:
        self.problems: dict[str, str] = {}
        """Edits that could not be loaded, by file or folder."""
        self._skills: dict[str, Skill] = {}
        self._tell = tell

    def load(self, source: str, load: Callable[[], Skill]) -> Skill:
        try:
            skill = load()
        except Failure as failure:
            if source not in self._skills:
                raise
            self.note(source, failure.error)
            return self._skills[source]
        self.note(source, None)
        if skill.snapshot:
            self._skills[source] = skill
        return skill

    def note(self, place: str, problem: str | None) -> None:
        if problem is None:
            self.problems.pop(place, None)
        elif self.problems.get(place) != problem:
            self.problems[place] = problem
            self._tell({"place": place, "problem": problem})
