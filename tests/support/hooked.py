"""Stands in for an agent: it sends the hook the events that the real ones do, and runs what it answers."""

import io
import json
import os
import subprocess
import sys
from contextlib import redirect_stdout
from itertools import count
from pathlib import Path
from unittest.mock import patch

from runner.fronts.agents.hook import hook
from runner.fronts.agents.tickets import ticket_named
from tests.support.lab import write

RUNNER = str(Path(sys.executable).with_name("runner"))
_WORDS = {
    "claude-code": ("PreToolUse", "PostToolUse", "UserPromptSubmit", "Bash", ".claude"),
    "codex": ("PreToolUse", "PostToolUse", "UserPromptSubmit", "Bash", ".codex"),
    "gemini": ("BeforeTool", "AfterTool", "BeforeAgent", "run_shell_command", ".gemini"),
}


class Hooked:
    def __init__(self, name, folder, monkeypatch):
        self.name, self.home, self.workspace = name, folder / "home", folder / "home/project"
        self.before, self.after, self._prompt, self.tool, own = _WORDS[name]
        self.skills, self.conversation, self._calls = self.home / own / "skills", "first", count()
        self.workspace.mkdir(parents=True)
        monkeypatch.setenv("HOME", str(self.home))
        monkeypatch.setenv("RUNNER_HOME", str(folder / "runner"))
        for variable in ("CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR", "CLAUDE_PID", "CLAUDE_CONFIG_DIR", "CODEX_HOME"):
            monkeypatch.delenv(variable, raising=False)
        self.config = folder / "runner/config.yaml"
        self.configure()
        self.prompt()

    def configure(self, text=""):
        write(self.config, f"default_policy: agent\n{text}")

    def skill(self, name, files=None, under=None, front_matter="", text=""):
        folder = (under or self.skills) / name
        page = f"---\nname: {name}\ndescription: For a test.\n{front_matter}---\n{text}\n".encode()
        for path, content in {"SKILL.md": page, "scripts/x.py": "print('ran')", **(files or {})}.items():
            write(folder / path, content)
        return folder

    def event(self, name, **more):
        return {"session_id": self.conversation, "cwd": str(self.workspace), "hook_event_name": name} | more

    def send(self, name, **more):
        stdin = io.TextIOWrapper(io.BytesIO(json.dumps(self.event(name, **more), default=str).encode()))
        with patch("sys.stdin", stdin), patch("sys.argv", [RUNNER]), redirect_stdout(io.StringIO()) as printed:
            assert hook(self.name) == 0
        return json.loads(printed.getvalue() or "{}")

    def prompt(self, text="Go on.", **more):
        return self.send(self._prompt, prompt=text, **more)

    def use(self, tool, arguments, event=None, **more):
        call = {} if self.name == "gemini" else {"tool_use_id": f"call_{next(self._calls)}"}
        return self.send(event or self.before, tool_name=tool, tool_input=arguments, **call | more)

    def activate(self, name, **more):
        if self.name == "codex":
            return self.ask(f"sed -n 1,200p {self.skills / name}/SKILL.md")
        tool, key = ("Skill", "skill") if self.name == "claude-code" else ("activate_skill", "name")
        return self.use(tool, {key: name}, **more)

    def ask(self, command, arguments=None, **more):
        return self.use(self.tool, {"command": command} | (arguments or {}), **more)

    def ticket(self, command, arguments=None, **more):
        """None if the command is left alone."""
        if not (answer := self.ask(command, arguments, **more)):
            return None
        return ticket_named(rewrite_in(answer).split()[3])

    def goes_to(self, command, arguments=None, **more):
        return (ticket := self.ticket(command, arguments, **more)) and os.path.basename(ticket.skill)

    def bash(self, line, **options):
        usual = {"cwd": self.workspace, "capture_output": True, "text": True}
        usual |= {} if "input" in options else {"stdin": subprocess.DEVNULL}
        return subprocess.run(["bash", "-c", line], **usual | options)

    def run(self, command, arguments=None, **more):
        answer = self.ask(command, arguments, **more)
        return self.bash(rewrite_in(answer) if answer else command, cwd=more.get("cwd", self.workspace))


def rewrite_in(answer):
    assert not denial_in(answer), answer
    own = answer["hookSpecificOutput"]
    return (own.get("updatedInput") or own["tool_input"])["command"]


def denial_in(answer):
    """Its reason, or None."""
    own = answer.get("hookSpecificOutput", {})
    if own.get("permissionDecision") == "deny":
        return own["permissionDecisionReason"]
    return answer["reason"] if answer.get("decision") in ("deny", "block") else None
