import os
import shutil
import subprocess

import pytest

from tests.catalog.git.conftest import Operator, operator, origin  # noqa: F401
from tests.support.lab import write


class Member(Operator):
    """Of a team, with a home of their own. Their workspace is a checkout of the team's files."""

    def __init__(self, folder):
        folder.mkdir(parents=True)
        super().__init__(folder)
        self.file = self.workspace / "team.yaml"

    def cli(self, *words, **options):
        return super().cli(*words, env=os.environ | {"RUNNER_HOME": str(self.home)}, **options)

    def list(self, *entries, head="format: 1\n", name="team.yaml"):
        """Each entry is a source, with any further lines."""
        lines = "".join("  - source: " + entry.replace("\n", "\n    ") + "\n" for entry in entries)
        write(self.workspace / name, f"{head}skills:{'' if entries else ' []'}\n{lines}")

    def pull_from(self, other):
        shutil.copytree(other.workspace, self.workspace, dirs_exist_ok=True)

    def sync(self, name="team.yaml"):
        return self.json("sync", name, "--yes")

    def into(self, *words):
        return self.json(*words, "--into", "team.yaml", *["--yes"] * (words[0] != "lock"))

    def drift(self):
        done = self.cli("sync", "team.yaml", "--check")
        assert done.returncode == int("differs" in done.stdout) and done.stdout, done.stderr
        return done.stdout.splitlines()[:-1]

    def answer(self, *words):
        return self.json("exec", *words)["data"]


@pytest.fixture
def first(operator, tmp_path):  # noqa: F811
    return Member(tmp_path / "first")


@pytest.fixture
def second(operator, tmp_path):  # noqa: F811
    return Member(tmp_path / "second" / "elsewhere")


@pytest.fixture
def github(origin):  # noqa: F811
    """Git takes github.com/acme for the folder of `origin`."""
    rule = f"url.{origin.folder.parent.as_uri()}/.insteadOf"
    subprocess.run(["git", "config", "--global", rule, "https://github.com/acme/"], check=True)
