"""What an overlay cannot do, and a copy can."""

import socket
import threading

import pytest

from runner.staging import view
from tests.support.git import sh
from tests.support.lab import code, ok
from tests.support.programs import required

RENAMES = "os.rename('docs', 'manual')"


@pytest.fixture
def large(desk):
    for number in range(view.SMALL_FILES + 1):
        desk.write(f"docs/{number}")
    if ok(desk.run(f"return fails(lambda: {RENAMES})", "extends: workspace", dry_run=True)) != "EXDEV":
        pytest.skip("needs an overlay")
    return desk


def test_the_call_is_run_again_on_a_copy(large):
    result = large.run(f"open('log', 'a').write('once'); {RENAMES}", "extends: workspace")
    assert ok(result) is None and result.meta["attempts"] == 2
    assert sorted(path.name for path in large.workspace.iterdir()) == ["log", "manual"]
    assert (large.workspace / "log").read_text() == "once"


def assert_ran_once(result):
    assert code(result) == "skill_error" and "attempts" not in result.meta and "Use `mv`" in result.data["suggestion"]


def test_not_if_it_may_have_called_another_skill(large):
    assert_ran_once(large.run(RENAMES, "{extends: workspace, calls: [other]}"))


def test_not_if_it_made_a_connection(large):
    large.configure("hosts: {a.example.test: 127.0.0.1}")
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        threading.Thread(target=lambda: server.accept()[0].close(), daemon=True).start()
        body = f"socket.create_connection(('a.example.test', {port}), 10).recv(1); {RENAMES}"
        assert_ran_once(large.run(body, f"{{extends: workspace, domains: ['a.example.test:{port}']}}"))


def test_a_folder_that_is_too_large_to_copy_gets_advice(large, monkeypatch):
    monkeypatch.setattr(view, "MAX_FILES", 10)
    assert_ran_once(large.run(RENAMES, "extends: workspace"))


def test_a_script_that_went_on_is_not_taken_at_its_word(large):
    script = "perl -e 'rename q(docs), q(manual) or warn $!'"
    result = large.runner.run(large.skill({"scripts/a.sh": script, "policy.yaml": "extends: workspace"}))
    assert ok(result) and "cannot be renamed" in result.summary


def test_a_repository_is_cloned_beside_itself(large):
    required("git")
    sh(large.workspace, "git init -q; git add docs/0; git commit -qm one")
    result = large.runner.run(large.skill({"scripts/a.sh": "git clone -q . twin", "policy.yaml": "extends: workspace"}))
    assert ok(result) and sh(large.workspace / "twin", "git ls-files").split() == ["docs/0"]
