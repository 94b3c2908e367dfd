"""Someone with a fresh home, no network and no agent's program, who types the real command."""

import json
import subprocess

from tests.agents.harness.person import RUNNER
from tests.support.lab import write


class User:
    def __init__(self, folder, enter):
        self.home, self.project, self.runner, self._enter = folder / "home", folder / "project", RUNNER, enter
        for each in (self.home, self.project):
            each.mkdir()
        self.variables = {"HOME": self.home, "PATH": folder / "no-programs", "LANG": "C.UTF-8", "CI": "1"}
        self.variables["DOCKER_HOST"] = f"unix://{folder}/no-docker"
        self.claude, self.gemini = self.home / ".claude/settings.json", self.home / ".gemini/settings.json"
        self.config = self.home / ".config/skill-runner/config.yaml"

    def run(self, *words, **options):
        clean = ["env", "-i", *(f"{name}={value}" for name, value in self.variables.items())]
        usual = {"cwd": self.project, "capture_output": True, "text": True, "timeout": 180}
        usual |= {} if "input" in options else {"stdin": subprocess.DEVNULL}
        return subprocess.run([*self._enter, *clean, *map(str, words)], **usual | options)

    def setup(self, *words, code=0, **options):
        """Returns all that it printed."""
        done = self.run(self.runner, "setup", *words, **options)
        assert (done.returncode, "Traceback" in done.stderr) == (code, False), done.stdout + done.stderr
        return done.stdout + done.stderr

    def doctor(self):
        return {row["name"]: row for row in json.loads(self.run(self.runner, "doctor", "--json").stdout)["checks"]}

    def skill(self, name, policy=None):
        page = write(self.home / f".claude/skills/{name}/SKILL.md", f"---\nname: {name}\ndescription: A test.\n---\n")
        if policy is not None:
            write(page.with_name("policy.yaml"), policy)
        return page.parent


def change(path, **values):
    write(path, json.dumps((json.loads(path.read_text()) if path.exists() else {}) | values).encode())
