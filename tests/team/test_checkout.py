"""A skill may write in the checkout while a command waits for its yes."""

import pytest

from runner.base.failure import Failure
from runner.base.home import Home
from runner.team.checkout import Checkout
from runner.team.file import TeamFile
from tests.support.lab import tree, write


def test_what_appears_after_the_first_reading_is_not_taken_in(first):
    home = Home(first.home, first.home / "cache", first.home / "state")
    first.list(f"file:///kit@{'1' * 40}\npolicy: link.yaml\noverrides: ours")
    write(first.workspace / "ours/skill.yaml", "{}")
    (link := first.workspace / "link.yaml").symlink_to(write(first.workspace / "narrow.yaml", "extends: offline"))
    team = TeamFile(str(first.file), home)
    shown = team.entries
    write(first.workspace / "ours/requirements.txt", "planted")
    link.unlink()
    link.symlink_to(write(first.workspace / "wide.yaml", "extends: agent"))
    team.read()
    assert team.entries == shown != TeamFile(str(first.file), home).entries


def test_a_folder_that_was_free_holds_only_what_the_command_writes(tmp_path):
    checkout = Checkout(tmp_path)
    assert not checkout.has("overrides/kit")
    write(tmp_path / "overrides/kit/requirements.txt", "planted")
    checkout.write("overrides/kit/policy.yaml", b"{}")
    assert checkout.names_in("overrides/kit") == ["policy.yaml"]


def test_nothing_is_written_through_a_folder_that_has_become_a_link(tmp_path):
    (top := tmp_path / "top").mkdir()
    (outside := tmp_path / "outside").mkdir()
    checkout = Checkout(top)
    checkout.write("overrides/kit/policy.yaml", b"{}")
    (top / "overrides").symlink_to(outside)
    with pytest.raises(Failure):
        checkout.save(last="team.yaml")
    assert tree(outside) == {}
