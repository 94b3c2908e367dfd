"""The product as users get it, away from the checkout."""

import json
import shutil
import subprocess
import sys

from uv import find_uv_bin

from runner.packages.settings import operator_settings
from tests.support.lab import REPOSITORY
from tests.support.programs import commit_all


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def uv(*words):
    """With the package index that pip would use."""
    return run(find_uv_bin(), "--quiet", *words, env=operator_settings().environment)


def greeting(programs, work):
    work.mkdir()
    run(programs / "runner", "new", "hello", cwd=work)
    return json.loads(run(programs / "runner", "exec", "hello", "--policy", "read-workspace", cwd=work))["data"]


def test_a_runner_installed_from_a_wheel_or_from_git_runs_a_skill_with_a_preset(tmp_path):
    source, programs = tmp_path / "source", tmp_path / "venv/bin"
    shutil.copytree(REPOSITORY, source, ignore=shutil.ignore_patterns(".*", "build", "dist", "__pycache__", "tests"))
    uv("venv", "--python", sys.executable, programs.parent)
    uv("build", "--wheel", "--python", sys.executable, "--out-dir", tmp_path, source)
    moved = source.rename(tmp_path / "moved")

    uv("pip", "install", "--python", programs / "python", *tmp_path.glob("sandboxed_skill_runner-*.whl"))
    assert greeting(programs, tmp_path / "first") == {"greeting": "Hello, world!"}

    commit_all(moved)
    uv("pip", "uninstall", "--python", programs / "python", "sandboxed-skill-runner")  # and keep what it needs
    run(
        sys.executable,
        "-m",
        "pip",
        "--python",
        programs / "python",
        "install",
        "--quiet",
        "--no-compile",
        f"git+{moved.as_uri()}",
    )
    shutil.rmtree(moved)
    assert greeting(programs, tmp_path / "second") == {"greeting": "Hello, world!"}
