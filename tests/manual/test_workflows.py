"""The workflows for GitHub Actions: the project's own, and the manual's example."""

import shutil
import subprocess

import pytest

from tests.support.lab import REPOSITORY


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint")
@pytest.mark.parametrize("workflow", [".github/workflows/ci.yml", "docs/examples/skill-images.yml"])
def test_actionlint_accepts_it(workflow):
    done = subprocess.run(["actionlint", workflow], cwd=REPOSITORY, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
