"""Someone with one agent, the runner, a fresh home and a repository, and no network but a scripted model."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.agents.harness.model import Model
from tests.agents.harness.network import Network
from tests.support.lab import write
from tests.support.programs import required

RUNNER = Path(sys.executable).with_name("runner")


@dataclass(frozen=True)
class Turn:
    results: list
    """The text that the model was shown for each of its calls."""
    requests: list
    process: subprocess.CompletedProcess

    @property
    def output(self):
        return self.process.stdout + self.process.stderr

    @property
    def seen(self):
        """All that was sent to the model, as JSON."""
        return json.dumps(self.requests, ensure_ascii=False)


class Person:
    def __init__(self, folder, agent, node_modules):
        self.agent, self.home, self.workspace = agent, folder / "home", folder / "home/project"
        self.workspace.mkdir(parents=True)
        self.skills = {}
        for name, content in agent.files().items():
            write(self.home / name, content)
        self.programs = folder / "bin"
        self.programs.mkdir()
        for program in (node_modules / ".bin" / agent.program, RUNNER, Path(required("node"))):
            (self.programs / program.name).symlink_to(program)
        self._network = Network()
        self._model = Model(self._network.listener)
        self.variables = {"HOME": str(self.home), "PATH": f"{self.programs}:/usr/bin:/bin", "SHELL": "/bin/bash"}
        self.variables |= {"LANG": "C.UTF-8", "DOCKER_HOST": f"unix://{folder}/no-docker"} | agent.variables(
            self._model.url
        )
        self.run("git", "init", "--quiet", check=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            self.runner("daemon", "stop")
        finally:
            self._model.close()
            self._network.close()

    def skill(self, name, files=None, text="", front_matter="", under=None):
        """Returns its folder, which is among the agent's skills in the home unless `under` names another."""
        self.skills[name] = folder = (under or self.home / self.agent.skills) / name
        page = f"---\nname: {name}\ndescription: For a test.\n{front_matter}---\n{text}\n"
        for path, content in {"SKILL.md": page.encode(), **(files or {})}.items():
            write(folder / path, content)
        return folder

    def run(self, *words, **options):
        """A command as the person would type it, beside the agent."""
        usual = {"cwd": self.workspace, "capture_output": True, "text": True, "timeout": 180}
        usual |= {} if "input" in options else {"stdin": subprocess.DEVNULL}
        clean = ["env", "-i", *(f"{name}={value}" for name, value in self.variables.items())]
        return subprocess.run([*self._network.enter, *clean, *map(str, words)], **usual | options)

    def runner(self, *words, **options):
        return self.run(RUNNER, *words, **options)

    def prompt(self, *steps, text="Go on.", resume=False, sandbox=False, permit=True, flags=(), check=True):
        """Runs the agent for one prompt, which the model answers with `steps`.

        `resume` goes on with the last conversation, and `sandbox` switches the agent's own on. Without `permit`, a
        tool that the agent would ask about is refused. With `check`, the agent must end well, having taken all steps.
        """
        model = self._model
        model.follow(steps, lambda step: self.agent.as_tool(step, self.skills))
        words = self.agent.words(text, model.url, resume, sandbox, permit)
        turn = Turn(
            process=self.run(self.agent.program, *words, *flags), results=model.results, requests=model.requests
        )
        if model.faults:
            raise model.faults[0]
        assert not check or (turn.process.returncode, model.steps_left) == (0, []), turn.output
        return turn
