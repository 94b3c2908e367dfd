"""A person works on the tree while the skill does. `tests/staging/test_two_writers.py` has the random form."""

import subprocess

import pytest

from runner.staging import folder_watch
from runner.staging.view import SMALL_FILES
from tests.support.lab import code, ok, tree
from tests.support.marks import OVERLAID, case, cold_only, natively

pytestmark = cold_only  # a sandbox's start has no part in this
CONFLICTS = {
    "moved into a removed folder": ("rm -r build", "mv thesis build/; touch build/thesis/.swp; rm build/thesis/.swp"),
    "another folder in its place": ("echo x >> data/f", "mv data data.old; mv new data; echo hi > data/README"),
    "rewritten and deleted": ("sed -i s/f/x/ f", "rm f"),
    "appended to and moved away": ("echo x >> d/g", "mv d e"),
    "deleted and moved away": ("rm d/g", "mv d e"),
    "made in a folder that moves away": ("echo x > d/h", "mv d e"),
    "moved away and deleted": ("mv d e", "rm d/g"),
    "both change a folder's mode": ("chmod 700 d", "chmod 775 d"),
    "a private folder that the person makes open": ("mkdir -m 700 e; echo x > e/secret", "mkdir e"),
}
BOTH_STAND = {
    "its folder's mode": "chmod 775 d; touch unrelated",
    "files beside it": "touch d/h unrelated; rm f",
    "other folders": "mv data d/data; mv new data",
}


@pytest.fixture(params=["small", case(OVERLAID, "large")])
def race(request, lab):
    """Runs the skill's command, and the person's after it, before the call ends. Gives the tree as the person left it."""
    for name in ("build/out", "thesis/ch1.txt", "data/f", "new/f", "f", "d/g"):
        lab.write(name, name)
    for number in range(SMALL_FILES + 1 if request.param == "large" else 0):
        lab.write(f"padding/{number}")

    def run(skills, persons):
        left = []

        def person():
            subprocess.run(["sh", "-ec", persons], cwd=lab.workspace, check=True)
            left.append(tree(lab.workspace))

        body = "subprocess.run(['sh', '-ec', params['command']], check=True); pause(ctx)"
        return lab.run_around(body, person, "extends: workspace", {"command": skills}), left[0]

    return run


@natively
@pytest.mark.parametrize("name", CONFLICTS)
def test_nothing_that_the_skill_did_not_see_is_replaced_or_deleted(lab, race, name):
    result, as_the_person_left_it = race(*CONFLICTS[name])
    assert code(result) == "conflict" and tree(lab.workspace) == as_the_person_left_it


@natively
@pytest.mark.parametrize("name", BOTH_STAND)
def test_what_the_person_does_nearby_is_no_conflict(lab, race, name):
    result, as_the_person_left_it = race("echo x >> d/g; echo x > d/new", BOTH_STAND[name])
    ok(result)
    assert tree(lab.workspace) == as_the_person_left_it | {"d/g": b"d/gx\n", "d/new": b"x\n"}
    assert (lab.workspace / "d").stat().st_mode & 0o777 == (0o775 if "chmod" in BOTH_STAND[name] else 0o755)


def test_a_folder_that_the_person_moves_is_not_made_again(lab, race):
    result, as_the_person_left_it = race(*CONFLICTS["made in a folder that moves away"])
    assert code(result) == "conflict" and tree(lab.workspace) == as_the_person_left_it


@natively
def test_the_kernels_notices_are_not_needed_to_keep_a_file(lab, race, monkeypatch):
    monkeypatch.setattr(folder_watch, "MOST_FOLDERS", 0)
    result, as_the_person_left_it = race(*CONFLICTS["another folder in its place"])
    assert code(result) == "conflict" and tree(lab.workspace) == as_the_person_left_it
    ok(race("echo x >> d/g", "touch unrelated")[0])
