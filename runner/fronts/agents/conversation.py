"""What the hook remembers of a conversation. No agent says which skill is at work."""

import os

from runner.fronts.agents import stored

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


class Conversation:
    project = ""
    """The folder of the person's last prompt."""
    prompts = 0
    skills: "list[str]" = []
    """The folders of those that were activated and are held, as they were spelt. The latest is last."""
    is_active = False
    """Whether one has been since the person's last prompt."""
    activated_in = ""
    """The id of that prompt, where the agent has one."""
    prompts_itself = False
    """Whether a skill had the model schedule prompts, which cannot be told from the person's."""
    unknown_from: "int | None" = None
    """Where the transcript stood when a skill was activated whose folder was not found."""
    moved: "list[str]" = []
    """The agent's process, its working folder, and where a routed `cd` has led from there."""

    def __init__(self, agent: str, its_id: str) -> None:
        """Raises OSError and ValueError."""
        self._path = stored.place("conversations", stored.name_for(agent, its_id))
        vars(self).update(stored.read(self._path))

    def change(self, how: "Callable[[Conversation], dict[str, object]]") -> None:
        """`how` gives new values. Agents run several hooks at once."""
        import fcntl

        stored.make_folder_for(self._path)
        lock = os.open(os.path.dirname(self._path), os.O_RDONLY)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
            vars(self).update(known := stored.read(self._path))
            vars(self).update(changed := known | how(self))
            stored.write(self._path, changed)
        finally:
            os.close(lock)

    def activate(self, folders: "list[str]", prompt: str) -> None:
        def with_them(now: Conversation) -> "dict[str, object]":
            skills = [*(each for each in now.skills if each not in folders), *folders]
            return {"skills": skills, "is_active": True, "activated_in": prompt, "unknown_from": None}

        self.change(with_them)

    def await_a_skill(self, start: int) -> None:
        """An earlier one may not have reached the transcript yet."""
        self.change(lambda now: {"unknown_from": start} if now.unknown_from is None else {})

    def hear_the_person(self, project: str, prompt: str) -> None:
        def anew(now: Conversation) -> "dict[str, object]":
            is_its_own = bool(prompt) and prompt == now.activated_in
            released = {} if is_its_own or now.prompts_itself else {"is_active": False}
            return {"project": project, "prompts": now.prompts + 1, **released}

        self.change(anew)
