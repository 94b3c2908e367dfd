"""`runner shell` as a process, in a home of its own whose daemons are stopped afterwards."""

import json
import subprocess
from contextlib import contextmanager

import pytest

from runner.base.home import Home
from runner.fronts.daemon.control import stop_all
from tests.support.command import forked
from tests.support.lab import Lab

POLICY = "extends: workspace\nshell: true\n"
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


class Shell:
    def __init__(self, lab, *flags):
        self.lab, self.flags = lab, flags
        self.skill = lab.skill({"policy.yaml": POLICY})

    def __call__(self, command, *words, **options):
        """The exit code, stdout and stderr."""
        return self.words(*words, "-c", command, **options)

    def words(self, *words, **options):
        options = options if "input" in options else {"stdin": subprocess.DEVNULL} | options
        done = self.lab.cli("shell", self.skill, *self.flags, *words, **options)
        return done.returncode, done.stdout, done.stderr

    def line(self, command, *words):
        return self.lab.command("shell", self.skill, *self.flags, *words, "-c", command)

    @contextmanager
    def started(self, command, *words, real=False, **options):
        line = self.line(command, *words)
        with subprocess.Popen(line if real else forked(line), cwd=self.lab.workspace, **PIPES | options) as process:
            try:
                yield process
            finally:
                process.kill()

    def ask(self, *words, **options):
        return json.loads(self.lab.cli(*words, "--json", **options).stdout)

    def daemons(self):
        return self.ask("daemon", "status")["daemons"]


@contextmanager
def lab_with_own_home(tmp_path_factory):
    """One home for this process's tests, since a cache is slow to fill. Its path is too long for a socket's address."""
    folder, home = tmp_path_factory.mktemp("shell"), tmp_path_factory.getbasetemp() / ("home" * 30)
    with pytest.MonkeyPatch.context() as patch, Lab(folder, "auto") as lab:
        patch.setenv("RUNNER_HOME", str(home))
        patch.delenv("RUNNER_SERVER", raising=False)
        try:
            yield lab
        finally:
            stop_all(Home.locate())
