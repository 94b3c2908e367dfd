import json
import os
import subprocess

import pytest

from tests.catalog.git.repositories import Origin
from tests.support.command import RUNNER, run_command
from tests.support.programs import required


class Operator:
    """Somebody at a command line, with a home and Git settings of their own."""

    def __init__(self, folder):
        self.home, self.workspace = folder / "home", folder / "work"
        self.installed = self.home / "state" / "installed"
        self.workspace.mkdir()

    def cli(self, *words, **options):
        options = {"cwd": self.workspace, "capture_output": True, "text": True, "stdin": subprocess.DEVNULL} | options
        return run_command([*RUNNER, *words], timeout=120, **options)

    def json(self, *words):
        done = self.cli(*words, "--json")
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)

    def refusal(self, *words):
        done = self.cli(*words, "--json")
        assert done.returncode == 1 and done.stdout, done.stdout + done.stderr
        return json.loads(done.stdout)["data"]

    def install(self, url):
        return self.json("install", url, "--yes")

    def names(self):
        return sorted(skill["name"] for skill in self.json("list"))


@pytest.fixture
def operator(tmp_path, monkeypatch):
    required("git")
    monkeypatch.setenv("RUNNER_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_SYSTEM", os.devnull)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return Operator(tmp_path)


@pytest.fixture
def origin(operator, tmp_path):
    return Origin(tmp_path / "served" / "kit")
