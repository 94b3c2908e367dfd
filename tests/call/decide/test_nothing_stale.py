"""What a long-lived runner remembers between calls never outlives what it was worked out from."""

import json
import shutil
import subprocess
from contextlib import closing

import pytest

from runner.base.home import Home
from runner.call.host import Host, Options
from runner.staging.git import identity
from tests.support.lab import code, ok, write
from tests.support.programs import required

READS = "import os\ndef run(): return [1, os.environ.get('A'), os.path.exists('a')]"


@pytest.fixture(autouse=True)
def settled(monkeypatch):
    """Nothing is remembered of files as new as a test's."""
    monkeypatch.setattr("runner.catalog.snapshot.SETTLE_NS", 0)
    monkeypatch.setattr(identity, "SETTLE_NS", 0)


def test_each_edit_holds_from_the_next_call_on(desk):
    desk.write("a")
    settings = {"approval": "never", "overrides": str(desk.folder / "overrides")}
    desk.configure(json.dumps(settings))
    folder = desk.skills / desk.skill({"main.py": READS, "policy.yaml": "{env: {A: one}, read: [a]}"})

    def twice():
        first, second = desk.runner.run(folder), desk.runner.run(folder)
        assert first.data == second.data
        return second

    assert ok(twice()) == [1, "one", True]
    write(folder / "main.py", READS.replace("1", "2"))
    assert ok(twice()) == [2, "one", True]
    write(folder / "policy.yaml", "{env: {A: two}, read: [a]}")
    assert ok(twice()) == [2, "two", True]
    override = write(desk.folder / "overrides" / folder.resolve().relative_to("/") / "policy.yaml", "env: {A: own}")
    assert ok(twice()) == [2, "own", False]
    override.unlink()
    assert ok(twice()) == [2, "two", True]
    write(desk.config, json.dumps(settings | {"access": [{"skill": folder.name, "roles": ["admin"]}]}))
    assert "admin" in twice().data["error"]
    write(desk.config, json.dumps(settings | {"ceiling": {"read": ["b"], "write": ["b"]}}))
    assert "ceiling" in twice().data["error"]


def test_a_revoked_approval_holds_from_the_next_call_on(desk):
    desk.configure("approval: always")
    name = desk.function("return 1")
    assert desk.cli("approve", name, "--yes").returncode == 0
    assert ok(desk.runner.run(name)) == ok(desk.runner.run(name)) == 1
    assert desk.cli("revoke", name).returncode == 0
    assert code(desk.runner.run(name)) == "not_approved"


def test_a_frozen_copy_that_is_gone_is_made_again(desk):
    name = desk.function(f"return {str(desk.folder)!r}")
    digest = desk.record(desk.runner.run(name))["digest"]
    shutil.rmtree(Home.locate().cache / "skills" / digest)
    assert ok(desk.runner.run(name)) == str(desk.folder)


def test_changing_a_description_changes_no_check(desk):
    name = desk.skill({"main.py": "def run(n: int): return n"})
    desk.runner.describe(name)["actions"]["run"]["params"]["properties"]["n"]["type"] = "string"
    assert code(desk.runner.run(name, {"n": "text"})) == "invalid_params"


def test_git_is_asked_again_only_when_one_of_its_files_changes(tmp_path, monkeypatch):
    git, work, home, asked = required("git"), tmp_path / "top/work", tmp_path / "home", []
    work.mkdir(parents=True)
    monkeypatch.setattr(identity, "host_git", lambda *_: asked.append(1) or git)

    def name():
        before = len(asked)
        first, second = (identity.identity_in(str(work), {"HOME": str(home), "GIT_CONFIG_NOSYSTEM": "1"}) for _ in "12")
        assert first == second and len(asked) == before + 1
        return dict(second).get("user.name")

    assert name() is None
    write(home / ".gitconfig", "[user]\nname = global\n[include]\npath = ~/more")
    assert name() == "global"
    write(home / "more", "[user]\nname = included")
    assert name() == "included"
    subprocess.run([git, "init", "-q", work.parent], check=True)
    write(work.parent / ".git/config", "[user]\nname = local\n[include]\npath = ../team")
    assert name() == "local"
    write(work.parent / "team", "[user]\nname = team")
    assert name() == "team"


def test_the_runners_python_is_protected_wherever_its_link_leads_now(desk, monkeypatch):
    skill, link = desk.skills / desk.function("pass"), desk.workspace / "python"
    monkeypatch.setattr("sys.prefix", str(link))
    for target in (desk.workspace / "one", desk.workspace / "two"):
        (target / "lib").mkdir(parents=True)
        link.unlink(missing_ok=True)
        link.symlink_to(target)
        with closing(Host(Options([], str(desk.workspace), None, None), Home.locate())) as host:
            sensitive = host.sensitive(host.catalog.serving(str(skill)), str(skill), None)
        assert sensitive.protects(f"{target}/lib/a.py") and not sensitive.protects(f"{target}/a.py")
