"""Exit codes in a host program that ignores SIGCHLD, or reaps every child."""

import os
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from runner import Failure
from runner.base.progress_monitor import Monitor
from runner.base.source_url import SourceUrl
from runner.catalog.sources.git import Repository
from runner.packages.process import run
from runner.skill import schemas
from tests.support.index import wheel
from tests.support.lab import code, ok


def reap_all(*_):
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


@pytest.fixture(params=[signal.SIG_IGN, reap_all], ids=["ignored", "reaped"])
def careless_host(request):
    before = signal.signal(signal.SIGCHLD, request.param)
    yield
    signal.signal(signal.SIGCHLD, before)


def test_the_native_engine_runs_and_installs(careless_host, desk, index):
    index.add(wheel(name := f"unreaped_{os.urandom(4).hex()}"))
    result = desk.run(f"import {name}; return subprocess.call(['false'])", packages=[name])
    assert (ok(result), result.meta["engine"]) == (1, "native")
    missing = desk.run("pass", packages=["not-on-the-index"])
    assert code(missing) == "build_failed" and "not-on-the-index" in missing.data["error"]


@pytest.mark.parametrize(("script", "expected"), [("exit 0", 0), ("exit 3", 3), ("kill -TERM $$", -signal.SIGTERM)])
def test_a_tools_exit_code_is_its_own(careless_host, tmp_path, script, expected):
    assert run(["sh", "-c", script], tmp_path, None, Monitor()).returncode == expected


def test_a_tool_can_wait_for_its_own_children_and_gets_every_variable(careless_host, tmp_path):
    program = "import os, subprocess; print(subprocess.call(['false']), os.environ['npm_config_//a.test/:b'])"
    done = run([sys.executable, "-ISc", program], tmp_path, os.environ | {"npm_config_//a.test/:b": "c"}, Monitor())
    assert done.stdout == "1 c\n"


def test_a_missing_tool_is_an_error_of_starting_it(tmp_path):
    with pytest.raises(FileNotFoundError):
        run(["no-such-tool"], tmp_path, None, Monitor())


def test_gits_success_and_failure_are_seen(careless_host, tmp_path):
    commit = "git init -q origin && git -C origin -c user.name=a -c user.email=a@a.test commit -q --allow-empty -m a"
    subprocess.run(commit, shell=True, cwd=tmp_path)
    origin = (tmp_path / "origin").as_uri()
    assert len(Repository(tmp_path / "good", SourceUrl(origin, "", None), None).pin) == 40
    with pytest.raises(Failure, match="no branch, tag or commit"):
        Repository(tmp_path / "bad", SourceUrl(origin, "", "absent"), None)


def test_a_schema_check_that_dies_is_a_bad_schema(careless_host):
    with pytest.raises(schemas.BadSchema):
        schemas._check_apart("what makes the checking process fail")
