"""Real repositories, and shell commands that run on them in a sandbox."""

import os
import subprocess

from runner.staging.view import SMALL_FILES
from tests.support.lab import write
from tests.support.programs import required

PERSON = "[user]\nname = Test Person\nemail = person@example.test\n[init]\ndefaultBranch = main\n"
TRACKED = {"a.txt": "a\n", ".env.test": "A=1\n", ".npmrc": "b=2\n", "sub/b.txt": "b\n", "sub/.env": "C=3\n"}
SHELL = {"scripts/run.sh": 'set -e\neval "$1"\n', "skill.yaml": "needs: {programs: [git], apt: [git]}"}


def be_a_person(folder, monkeypatch, settings=PERSON):
    """Whose name is in their global settings alone."""
    required("git")
    for name in [name for name in os.environ if name.startswith("GIT_") or name == "EMAIL"]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(write(folder / "gitconfig", settings)))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")


def sh(folder, command):
    done = subprocess.run(["bash", "-ec", command], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def repository(folder, files=TRACKED, is_large=False, init="git init -q"):
    """With one commit. A large one is mounted where an engine can do that, and so is its Git folder."""
    padding = {f"padding/{number}": str(number) for number in range(SMALL_FILES + 1 if is_large else 0)}
    for name, content in (files | padding).items():
        os.utime(write(folder / name, content), (10**9, 10**9))  # so that Git trusts its record of them
    sh(folder, f"{init}; git add -A; git commit -qm First")
    return folder


def shell_in(lab):
    """One skill, and so one image, for any command and policy."""
    name = lab.skill(SHELL, "shell")

    def run(command, policy="extends: workspace", **options):
        file = write(lab.folder / "policy.yaml", policy)
        return lab.runner.run(name, {"args": [command]}, policy=file, **options)

    return run
