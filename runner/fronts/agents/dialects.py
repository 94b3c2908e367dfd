"""Each agent's events in one set of words, and our answers in each agent's."""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Answer = dict[str, Any]

_NOT_TYPED = ("<", "System:")
"""How the prompts begin that an agent sends itself, as when a background command has ended."""


class Event:
    """What the three have in common. Where they differ, this is Claude Code."""

    agent = "claude-code"
    keeps_its_folder = True
    """Whether a `cd` lasts until the next command."""
    _KINDS = {
        "PreToolUse": "before",
        "PostToolUse": "after",
        "PostToolUseFailure": "after",
        "UserPromptSubmit": "prompt",
        "UserPromptExpansion": "before",
    }
    _SHELLS: "tuple[str, ...]" = ("Bash", "Monitor", "PowerShell")
    _ACTIVATING, _READING = {"Skill": "skill"}, {"Read": "file_path"}
    _SCHEDULING = ("CronCreate", "ScheduleWakeup")
    _PROJECT = "CLAUDE_PROJECT_DIR"

    def __init__(self, given: "dict[str, Any]") -> None:
        """Raises ValueError."""
        self._given, self._name = given, _text(given, "hook_event_name")
        self.kind = self._KINDS.get(self._name, "")
        self.conversation, self.transcript = _text(given, "session_id"), _text(given, "transcript_path")
        self.prompt, self.prompt_id = _text(given, "prompt"), _text(given, "prompt_id") or _text(given, "turn_id")
        self.call_id, self.is_of_a_subagent = _text(given, "tool_use_id"), bool(given.get("agent_id"))
        self.tool, self._input = _text(given, "tool_name"), given.get("tool_input") or {}
        if not self._name or (self.kind and not self.conversation) or not isinstance(self._input, dict):
            raise ValueError("it is no event of an agent")
        self.cwd = os.path.abspath(_text(given, "cwd") or ".")
        self.project = os.environ.get(self._PROJECT) or _text(given, "workspace_cwd")
        """Empty if the event does not say. The model has no say in it, as it may have in `cwd`."""
        self.command = _text(self._input, "command") if self.tool in self._SHELLS else ""
        self.folder = os.path.normpath(os.path.join(self.cwd, _text(self._input, "dir_path")))
        self.is_background = self.tool == "Monitor" or any(map(self._input.get, ("run_in_background", "is_background")))
        self.skill = _text(given, "command_name") or _text(self._input, self._ACTIVATING.get(self.tool, ""))
        self.file = _text(self._input, self._READING.get(self.tool, ""))
        self.schedules_prompts = self.tool in self._SCHEDULING
        self.has_failed = self._name == "PostToolUseFailure"

    @property
    def is_the_persons(self) -> bool:
        """Of a prompt."""
        is_typed = self._given.get("source") in (None, "user", "sdk") and not self.prompt.lstrip().startswith(
            _NOT_TYPED
        )
        return is_typed and not self.is_of_a_subagent

    def skills_in_the_prompt(self) -> "list[str]":
        return []

    def rewritten(self, command: str) -> "Answer":
        """With no decision, so that the agent asks as it would have."""
        return self._specific(updatedInput=self._input | {"command": command})

    def denied(self, reason: str) -> "Answer":
        if self._name != "PreToolUse":
            return {"decision": "block", "reason": reason}
        return self._specific(permissionDecision="deny", permissionDecisionReason=reason)

    def telling(self, the_person: str, the_model: str) -> "Answer":
        return {"systemMessage": the_person} | self._specific(additionalContext=the_model)

    def stopped(self, reason: str) -> "Answer":
        return {"continue": False, "stopReason": reason, "systemMessage": reason}

    def _specific(self, **values: object) -> "Answer":
        return {"hookSpecificOutput": {"hookEventName": self._name, **values}}


class _OfCodex(Event):
    agent, keeps_its_folder = "codex", False
    _SHELLS, _ACTIVATING, _READING, _PROJECT = ("Bash",), {}, {}, ""

    def skills_in_the_prompt(self) -> "list[str]":
        if "$" not in self.prompt:
            return []
        import re

        return [path or name.rstrip(".:") for name, path in re.findall(r"\$(\w[\w.:-]*)(?:\]\((/.*?)\))?", self.prompt)]

    def rewritten(self, command: str) -> "Answer":
        """It takes no other form."""
        return self._specific(permissionDecision="allow", updatedInput=self._input | {"command": command})


class _OfGemini(Event):
    agent, keeps_its_folder = "gemini", False
    _KINDS = {"BeforeTool": "before", "AfterTool": "after", "BeforeAgent": "prompt"}
    _SHELLS, _ACTIVATING, _READING = ("run_shell_command",), {"activate_skill": "name"}, {"read_file": "file_path"}
    _PROJECT = "GEMINI_PROJECT_DIR"

    def rewritten(self, command: str) -> "Answer":
        return self._specific(tool_input=self._input | {"command": command})

    def denied(self, reason: str) -> "Answer":
        return {"decision": "deny", "reason": reason}

    def telling(self, the_person: str, the_model: str) -> "Answer":
        """Its model can be told only after the tool."""
        return self._specific(additionalContext=the_model) if self.kind == "after" else {"systemMessage": the_person}


DIALECTS = {kind.agent: kind for kind in (Event, _OfCodex, _OfGemini)}


def _text(given: "dict[str, Any]", key: str) -> str:
    if not isinstance(value := given.get(key), str | None):
        raise ValueError(f"its `{key}` is not text")
    return value or ""
