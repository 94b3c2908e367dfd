"""docs/reviewing.md says what happens."""

import re
import subprocess

from runner.review.findings import ALL_KINDS
from tests.manual.pages import shows
from tests.support.lab import REPOSITORY

PAGE = (REPOSITORY / "docs/reviewing.md").read_text()


def test_the_walk_through(quick_runner):
    steps = re.findall(r"^\$ (.*)\n((?:(?!\$ |```).*\n)*)", PAGE.partition("```console\n")[2], re.MULTILINE)
    script = "".join(f"{command}\nprintf '\\0'\n" for command, _ in steps)
    done = subprocess.run(["bash", "-ec", script], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert done.returncode == 0 and len(steps) > 10, done.stdout
    for (command, shown), printed in zip(steps, done.stdout.split("\0")[:-1], strict=True):
        assert shows(shown, printed), f"{command}\n{printed}"


def test_the_table_of_findings():
    rows = re.findall(r"^\| `([a-z-]+)` \| (low|medium|high) \|", PAGE, re.MULTILINE)
    assert rows == [(name, kind.severity) for name, kind in ALL_KINDS.items()]
