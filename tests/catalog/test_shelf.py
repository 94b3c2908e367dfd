"""What a listing keeps of the skills that it has parsed."""

import shutil

import pytest

from runner.skill import parse
from tests.support.lab import write


@pytest.fixture
def parsed(monkeypatch):
    """The names of the folders that have been parsed."""
    names, real = [], parse.parse_skill

    def noting(folder, source, *rest):
        names.append(source.rpartition("/")[2])
        return real(folder, source, *rest)

    monkeypatch.setattr(parse, "parse_skill", noting)
    return names


def described(desk, name, description):
    write(desk.skills / name / "SKILL.md", f"---\nname: {name}\ndescription: {description}\n---")


def test_only_what_has_changed_is_parsed_again(desk, parsed, monkeypatch):
    monkeypatch.setattr("runner.catalog.shelf.SETTLE_NS", 0)
    described(desk, "one", "first"), described(desk, "two", "second"), described(desk, "broken", "")
    listing = desk.runner.list()
    assert desk.runner.list() == listing and sorted(parsed) == ["broken", "one", "two"]
    described(desk, "broken", "mended"), write(desk.skills / "one/scripts/go.py", "print(1)")
    now = [(each["description"], each["actions"]) for each in desk.runner.list()]
    assert now == [("mended", []), ("first", ["go"]), ("second", [])] and parsed[3:] == ["broken", "one"]
    shutil.rmtree(desk.skills / "one")
    assert [each["name"] for each in desk.runner.list()] == ["broken", "two"] and len(parsed) == 5


def test_a_skill_that_could_change_again_unseen_is_not_kept(desk, parsed, monkeypatch):
    monkeypatch.setattr("runner.catalog.shelf.SETTLE_NS", 3600 * 10**9)
    described(desk, "one", "first")
    assert desk.runner.list() == desk.runner.list() and parsed == ["one", "one"]


def test_a_long_list_has_every_skill_as_text(desk):
    for number in range(201):
        described(desk, f"skill-{number}", '"[red]\\e[31m"')
    heading, *rows = desk.cli("list").stdout.splitlines()
    assert heading.split() == ["Skill", "Version", "Actions", "Description"] and len(rows) == 201
    assert all("[red]" in row and "\x1b" not in row for row in rows)
