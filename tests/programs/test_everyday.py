"""Everyday commands give the same answer as a skill's script as they give directly."""

import subprocess

from tests.support.lab import ok


def test_a_pipeline(lab):
    command = "printf 'b\\na\\n' | sort"
    directly = subprocess.run(["sh", "-c", command], capture_output=True, text=True)
    assert ok(lab.runner.run(lab.skill({"scripts/run.sh": command})))["stdout"] == directly.stdout
