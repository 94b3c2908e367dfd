"""Outside programs, which a fresh machine may lack."""

import shutil
import subprocess

import pytest


def required(program):
    """Its path. Without it the test is skipped, which CI counts as a failure."""
    return shutil.which(program) or pytest.skip(f"needs {program}")


def commit_all(folder):
    """Makes the folder a repository, if it is none yet."""
    git = [required("git"), "-c", "user.name=test", "-c", "user.email=test@example.test"]
    for words in ("init", "add .", "commit -m Test"):
        subprocess.run([*git, *words.split()], cwd=folder, check=True, capture_output=True)
