"""`runner policy explain`."""

import pytest

from tests.support.lab import write


def test_explaining(desk):
    name = desk.function(
        "pass", "extends: read-workspace\ndomains:\n- {host: a.example.test, methods: GET}\nlimits: {timeout: 1m}"
    )
    said = desk.cli("policy", "explain", name).stdout
    assert "It can read the whole workspace. (the preset read-workspace, through policy.yaml, line 1)" in said
    assert "It can send GET requests to a.example.test. (policy.yaml, line 3)" in said
    assert "It can change no file." in said and "timeout is 1 min. (policy.yaml, line 4)" in said


@pytest.mark.parametrize(
    ("question", "is_allowed", "words"),
    [
        ("read:data/a", True, "line 1"),
        ("read:data/.env", False, "hidden"),
        ("read:other", False, "does not match"),
        ("write:data/a", False, "does not match"),
        ("write:out/r.html", True, "parameter 'o'"),
        ("write:../r.html", False, "outside"),
        ("connect:A.cdn.example.test:443", True, "line 3"),
        ("connect:cdn.example.test:443", False, "No rule"),
        ("connect:db.example.test:5432", True, "It can call callee"),
    ],
)
def test_can(desk, question, is_allowed, words):
    (
        desk.write("data/a"),
        desk.write("other"),
        desk.skill({"policy.yaml": "domains: ['db.example.test:5432']"}, "callee"),
    )
    policy = "read: [data/]\nwrite: [{param: o, match: '*.html'}]\ndomains: ['*.cdn.example.test']\ncalls: [callee]"
    done = desk.cli("policy", "explain", desk.function("pass", policy), "--can", question)
    assert (done.returncode, done.stdout.startswith("yes")) == (not is_allowed, is_allowed) and words in done.stdout


@pytest.mark.parametrize("policy", ["read: [data/]", "extends: workspace"])
def test_an_override_is_named_by_its_whole_path(desk, policy):
    desk.configure("overrides: overrides")
    name = desk.skill({"policy.yaml": policy})
    assert "(policy.yaml, line 1)" in desk.cli("policy", "explain", name).stdout.replace(
        "the preset workspace, through ", ""
    )
    file = write(desk.folder / "overrides" / desk.skills.relative_to("/") / name / "policy.yaml", policy)
    assert f"{file}, line 1)" in desk.cli("policy", "explain", name).stdout
