"""Runs `playwright install`. This runs only in a sandbox, since that Playwright is the skill's."""

import os
import shutil
import subprocess
import sys

TAIL_BYTES = 20_000


def run(browsers: list[str], for_python: bool, for_node: str = "") -> str | None:
    """Download browsers, and return the end of Playwright's output if that failed.

    Args:
        browsers: Their names.
        for_python: Whether the skill has Playwright for Python.
        for_node: The command line program of its Playwright for Node, if it has one.
    """
    commands = [[sys.executable, "-m", "playwright"]] * for_python + [["node", for_node]] * bool(for_node)
    settings = {
        "PLAYWRIGHT_BROWSERS_PATH": os.path.abspath("browsers"),
        "PLAYWRIGHT_SKIP_VALIDATE_HOST_REQUIREMENTS": "1",  # that is for the machine that starts them
    }
    for command in commands:
        done = subprocess.run([*command, "install", *browsers], env=os.environ | settings, capture_output=True)
        if done.returncode:
            return (done.stdout + done.stderr)[-TAIL_BYTES:].decode(errors="replace") or "It printed nothing."
    shutil.rmtree("browsers/.links", ignore_errors=True)
    return None
