"""A disk that fills, and the runner's own death, while changes are applied."""

import errno
import itertools
import os
import subprocess
import sys

import pytest

from runner.staging.journal import Journal
from tests.support.lab import code, tree

# The real command, except that its Nth journal entry is the last thing it does.
KILLED = """
import itertools, os, sys
from runner.fronts.cli import main
from runner.staging.journal import Journal
at, note, count = int(sys.argv[1]), Journal.note, itertools.count(1)
def fatal(journal, *step):
    note(journal, *step)
    if next(count) == at:
        os.kill(os.getpid(), 9)
Journal.note = fatal
sys.exit(main(sys.argv[2:]))
"""


def killed(desk, name, step):
    command = [sys.executable, "-c", KILLED, str(step), *desk.command("exec", name)[3:]]
    subprocess.run(command, cwd=desk.workspace, capture_output=True)


def disk_full(desk, name, step):
    note, count, before = Journal.note, itertools.count(1), tree(desk.workspace)

    def failing(journal, *entry):
        if next(count) == step:
            raise OSError(errno.ENOSPC, "No space left on device")
        note(journal, *entry)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Journal, "note", failing)
        result = desk.runner.run(name)
    assert result.status == "success" or (code(result) == "disk_limit" and tree(desk.workspace) == before)


@pytest.mark.parametrize("fault", [killed, disk_full])
def test_a_set_is_applied_whole_or_not_at_all(desk, fault, monkeypatch):
    monkeypatch.setenv("RUNNER_HOME", str(desk.folder / "home"))
    body = "Path('a').write_text('new'); os.remove('d/b'); os.rmdir('d'); os.mkdir('e'); Path('e/c').write_text('new')"
    name, harmless = desk.function(body, "extends: workspace"), desk.function("pass")
    desk.write("a", "old"), desk.write("d/b", "old")
    before, after = tree(desk.workspace), {"a": b"new", "e/c": b"new"}
    for step in range(1, 30):
        fault(desk, name, step)
        assert (desk.workspace / "a").read_text() in ("old", "new")
        desk.runner.run(harmless)
        if tree(desk.workspace) != before:
            break
        assert sorted(os.listdir(desk.workspace)) == ["a", "d"]
    assert step > 5 and tree(desk.workspace) == after
