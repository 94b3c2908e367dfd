"""The product as users get it, away from the checkout."""

import json
import shutil
import subprocess
import sys

import pytest
from uv import find_uv_bin

from tests.support.lab import REPOSITORY


def run(*command, cwd=None):
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.mark.slow
@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_installed_runner_runs_a_skill_with_a_preset(tmp_path, way):
    source, programs, work = tmp_path / "source", tmp_path / "venv/bin", tmp_path / "work"
    shutil.copytree(REPOSITORY, source, ignore=shutil.ignore_patterns(".*", "build", "dist", "__pycache__"))
    run(find_uv_bin(), "venv", "--quiet", "--python", sys.executable, programs.parent)
    if way == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", tmp_path, source)
        [wanted] = tmp_path.glob("sandboxed_skill_runner-*.whl")
    else:
        for words in (
            "init --quiet",
            "add .",
            "-c user.name=test -c user.email=test@example.test commit --quiet -m Test",
        ):
            run("git", *words.split(), cwd=source)
        wanted = f"git+{source.as_uri()}"
    run(sys.executable, "-m", "pip", "--python", programs / "python", "install", "--quiet", "--no-compile", wanted)
    shutil.rmtree(source)
    work.mkdir()
    run(programs / "runner", "new", "hello", cwd=work)
    result = json.loads(run(programs / "runner", "exec", "hello", "--policy", "read-workspace", cwd=work))
    assert result["data"] == {"greeting": "Hello, world!"}
