"""`runner policy diff`."""

import json

import pytest

from tests.review.checking import findings
from tests.support.lab import write
from tests.support.programs import commit_all


@pytest.mark.parametrize(
    ("path", "content", "sentence"),
    [
        ("a/policy.yaml", "calls: [b]\ndomains: [x.example.test]", "a can now connect to x.example.test."),
        ("b/policy.yaml", "extends: workspace", "a can now write and delete the whole workspace, through b."),
        ("c/SKILL.md", "---\nname: c\ndescription: d\n---", "c is a new skill."),
        ("a/requirements.txt", "pyyaml\nrequests", "a now installs requests."),
        (
            "a/skill.yaml",
            "actions: {run: {function: 'main:run'}}",
            "a now marks run `write`, where it was `destructive`",
        ),
        ("a/policy.yaml", "# a comment\ncalls: b", None),
    ],
)
def test_diffs_between_revisions_and_folders(desk, path, content, sentence):
    manifest = "actions: {run: {function: 'main:run', effect: destructive}}"
    desk.skill(
        {"main.py": "def run(): 1", "skill.yaml": manifest, "policy.yaml": "calls: [b]", "requirements.txt": "pyyaml"},
        "a",
    )
    desk.skill({"policy.yaml": "extends: offline"}, "b")
    commit_all(desk.folder)
    write(desk.skills / path, content)
    commit_all(desk.folder)
    for sides in (["HEAD~1", "HEAD"], ["HEAD~1:skills", "skills"], ["HEAD~1", "."], ["HEAD~1", "skills"]):
        done = desk.cli("policy", "diff", *sides, cwd=desk.folder)
        assert done.returncode == bool(sentence) and (sentence or "Nothing widens.") in done.stdout, done


def test_taking_writes_away_is_not_called_a_milder_effect(desk):
    old, new = (desk.skills / desk.function("pass", policy) for policy in ("write: [out/]", "read: [out/]"))
    assert json.loads(desk.cli("policy", "diff", old, new, "--json").stdout)["verdict"] == "narrower"


def test_a_diff_that_cannot_be_made_and_one_for_a_comment(desk):
    old, new = desk.write("old.yaml"), desk.write("new.yaml", "read: ['[a](https://example.test) @all <b> `x`']")
    broken = desk.write("broken.yaml", "reed: []")
    assert [desk.cli("policy", "diff", old, other).returncode for other in (old, new, broken, "absent")] == [0, 1, 2, 2]
    comment = desk.cli("policy", "diff", old, new, "--format", "markdown").stdout
    assert "- **wider**: The skill can now read `[a](https://example.test)` `@all` `<b>` x." in comment


def test_npm_packages_are_compared_and_should_be_locked(desk):
    def skill(wanted, locked=None, **more):
        places = {f"node_modules/{name}": {"version": version} for name, version in (locked or {}).items()}
        files = {"package.json": {"dependencies": wanted, **more}, "package-lock.json": {"packages": places}}
        return desk.skills / desk.skill({"scripts/a.js": "1", **{name: json.dumps(it) for name, it in files.items()}})

    old = skill({"a": "^1"}, {"a": "1.0.0"})
    assert findings(desk, old) == {} and "unlocked-dependencies" in findings(desk, skill({"a": "^1"}))
    for new, is_wider, words in (
        (skill({"a": "^1"}, {"a": "1.0.0", "b": "2.0.0"}), True, "now installs b (npm)"),
        (skill({"a": "npm:other@1"}), True, "now installs a from npm:other@1 (npm)"),
        (skill({"a": "^1"}, overrides={"a": {"c": "npm:other@1"}}), True, "c from npm:other@1"),
        (skill({"a": "^1"}, {"a": "1.1.0"}), False, "other versions of packages: a (npm) 1.1.0"),
    ):
        done = desk.cli("policy", "diff", old, new)
        assert done.returncode == is_wider and words in done.stdout
