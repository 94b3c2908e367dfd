"""The policy key `git`, as a reviewer meets it."""

import pytest

from runner.policy.file import parse_ceiling, parse_policy
from runner.policy.stored import as_stored, restored
from runner.policy.writing import as_yaml
from runner.review.widening import compare_policies
from tests.support.programs import commit_all

NONE, READ, WRITE = (parse_policy("p", text) for text in (b"", b"git: read", b"git: write"))


@pytest.mark.parametrize(
    ("old", "new", "directions"),
    [(NONE, READ, ["wider"]), (READ, WRITE, ["wider"]), (WRITE, READ, ["narrower"]), (WRITE, WRITE, [])],
)
def test_its_verdict(old, new, directions):
    assert [each.direction for each in compare_policies(old, new, parse_ceiling("c", b""))] == directions


def test_it_is_stored_only_where_it_is_stated():
    assert as_stored(NONE) == {} and restored(as_stored(WRITE)) == parse_policy("p", as_yaml(WRITE).encode()) == WRITE


def test_explain_names_it(desk):
    commit_all(desk.write("a").parent)
    name = desk.function("pass", "\ngit: read")
    assert "It can read the Git repository" in desk.cli("policy", "explain", name).stdout
    asked = ("read:.git/HEAD", "write:.git/HEAD", "read:a")
    answers = [desk.cli("policy", "explain", name, "--can", question) for question in asked]
    assert [done.returncode for done in answers] == [0, 1, 1] and "line 2" in answers[0].stdout
