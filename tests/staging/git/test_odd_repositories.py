"""Git folders that the runner cannot look into."""

import os

import pytest

from tests.support.git import be_a_person, repository, sh, shell_in
from tests.support.lab import code, ok


@pytest.fixture
def shell(lab, tmp_path, monkeypatch):
    be_a_person(tmp_path, monkeypatch)
    repository(lab.workspace)
    yield shell_in(lab)
    sh(lab.workspace, "chmod -R u+rwx .")


@pytest.mark.parametrize("given", [f"echo gitdir: {'a' * 300} > sub/.git", "chmod 0 .git"], ids=["long", "closed"])
def test_other_work_goes_on(lab, shell, given):
    sh(lab.workspace, given)
    assert ok(shell("echo 1 > new")) and (lab.workspace / "new").exists()


def test_an_index_that_cannot_be_opened_does_not_make_files_look_deleted(lab, shell):
    as_a_link = "mv .git/index .git/real; ln -s real .git/index"
    sh(lab.workspace, as_a_link if os.geteuid() == 0 else "chmod 0 .git/index")
    result = shell("git status -s")
    assert code(result) == "skill_error" and "cannot read .git/index" in result.data["suggestion"]
