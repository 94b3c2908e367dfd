"""`runner approve` and `runner revoke`."""

import json
import shutil

import pytest

from tests.review.checking import LEAKS, findings
from tests.support.lab import code, ok, write


@pytest.fixture
def approving(desk):
    desk.configure("approvals: approved.json")
    return desk


def test_a_high_risk_skill_needs_an_approval_of_what_runs(approving):
    desk, name = approving, approving.function("return 1", LEAKS)
    assert ok(desk.run("return 1", "read: [data/]")) == 1
    assert code(refused := desk.runner.run(name)) == "not_approved" and "api.example.test" in refused.data["error"]
    assert (
        code(desk.runner.run(name, read=["a"])) == "not_approved" and ok(desk.runner.run(name, policy="workspace")) == 1
    )
    assert desk.cli("approve", name, input="y\n").returncode == 1  # a pipe is no person
    assert desk.cli("approve", name, "--yes", "--digest", "sha256:other").returncode == 1
    assert desk.cli("approve", name, "--yes", "--by", "reviewer").returncode == 0 and ok(desk.runner.run(name)) == 1

    shutil.copytree(desk.skills / name, twin := desk.folder / "elsewhere" / name)
    assert code(desk.runner.run(twin)) == "not_approved"
    write(desk.skills / name / "helper.py"), write(desk.skills / name / "policy.yaml", LEAKS + "write: [out/]")
    error = desk.runner.run(name).data["error"]
    assert all(words in error for words in ("reviewer", "can now write and delete everything in out/", "helper.py"))
    assert "changed-since-approval" in findings(desk, name)

    assert desk.cli("approve", name, "--yes").returncode == 0 and ok(desk.runner.run(name)) == 1
    assert [desk.cli("revoke", name).returncode for _ in range(2)] == [0, 1] and code(
        desk.runner.run(name)
    ) == "not_approved"


def test_always_and_restricted(desk, monkeypatch):
    desk.configure("approval: always")
    name = desk.function("return 1")
    assert code(desk.runner.run(name)) == code(desk.runner.run(name, policy="offline")) == "not_approved"
    with monkeypatch.context() as patch:
        patch.setenv("RUNNER_RESTRICTED", "1")
        assert desk.cli("approve", name, "--yes").returncode == 1
    assert desk.cli("approve", name, "--yes").returncode == 0 and ok(desk.runner.run(name)) == 1


def test_a_teams_file_holds_in_another_clone_and_no_skill_can_write_it(approving):
    desk, name = approving, approving.function("Path(params['o']).write_text('{}')", "extends: workspace")
    desk.cli("approve", name, "--yes")
    shutil.copytree(desk.folder, clone := desk.folder.with_name(desk.folder.name + "-clone"))
    desk.config, desk.skills, desk.workspace = clone / "config.yaml", clone / "skills", clone
    assert desk.runner.run(name, {"o": "fine"}).status == "success"
    assert code(desk.runner.run(name, {"o": "approved.json"})) == "path_denied"
    write(clone / "approved.json", "<<<<<<< ours")
    assert code(desk.runner.run(name, {"o": "fine"})) == "not_permitted"


def test_the_digest_of_format_1(approving):
    """Stored approvals must hold in every later version."""
    files = {
        "main.py": "def run(): pass",
        "policy.yaml": "extends: workspace\ndomains: [{host: a.example.test, methods: GET}]",
    }
    approved = json.loads(approving.cli("approve", approving.skill(files, "fixed"), "--yes", "--json").stdout)
    assert approved["digest"] == "sha256:c40f22cdab769c7d97f93af03675e5c0c41eb9443f9f4b974d1f3a0330cfe961"
