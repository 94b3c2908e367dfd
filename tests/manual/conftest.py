import os
import shlex
import sys
from pathlib import Path

import pytest

from tests.support.command import RUNNER, forked
from tests.support.lab import write


@pytest.fixture
def reader(tmp_path, tmp_path_factory, monkeypatch):
    """A reader's circumstances: an empty folder, a new home, the virtual environment activated, and no Docker."""
    home = tmp_path_factory.mktemp("h")
    monkeypatch.setenv("RUNNER_HOME", str(home))
    monkeypatch.setenv("DOCKER_HOST", f"unix://{home}/none.sock")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    for name in ("AUTHOR_NAME", "AUTHOR_EMAIL", "COMMITTER_NAME", "COMMITTER_EMAIL"):
        monkeypatch.setenv(f"GIT_{name}", "a@example.test")
    monkeypatch.chdir(tmp_path)
    return home


@pytest.fixture
def quick_runner(reader, monkeypatch):
    """In a shell, `runner` is the command whose imports are done."""
    write(reader / "bin/runner", f'#!/bin/sh\nexec {shlex.join(forked(RUNNER))} "$@"\n').chmod(0o755)
    monkeypatch.setenv("PATH", str(reader / "bin"), prepend=os.pathsep)
