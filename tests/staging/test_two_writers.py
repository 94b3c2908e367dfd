"""A random skill and a random person work on one tree at once. TEST_CASES and TEST_SEED choose more, or others."""

import os
import random
import shutil
from collections import Counter
from pathlib import Path

import pytest

from runner.staging.view import SMALL_FILES
from tests.staging import two_writers
from tests.staging.two_writers import state, take
from tests.support.lab import at_pause, code, write

CASES, FIRST_SEED = int(os.environ.get("TEST_CASES", 60)), int(os.environ.get("TEST_SEED", 0))
FOLDERS = ["t/a", "t/b", "t/a/a", "t/b/a"]
FILES = [f"{folder}/{name}" for folder in ["t", *FOLDERS] for name in "fg"]
VERBS = {
    **dict.fromkeys(("write", "append", "rewrite", "flicker"), FILES),
    **dict.fromkeys(("remove", "chmod", "move", "swap"), FILES + 3 * FOLDERS),
    "mkdir": FOLDERS,
}


def steps(chance, who):
    made = []
    for number in range(chance.randint(1, 4)):
        verb = chance.choice(list(VERBS))
        first = chance.choice(VERBS[verb])
        second = chance.choice(FOLDERS if first in FOLDERS else FILES) if verb in ("move", "swap") else first
        made.append([verb, first, second, f"{who}{number}"])
        if who == "person" and verb in ("move", "swap", "chmod") and chance.random() < 0.4:  # and back again
            made.append([verb, second, first, f"{who}{number}"])
    return made


def play(desk, skill, twin, seed):
    """The twin has only the person's steps. Returns how the call ended."""
    chance = random.Random(seed)
    files = [name for name in FILES if chance.random() < 0.6]
    for root in (desk.workspace, twin):
        shutil.rmtree(root / "t", ignore_errors=True), (root / "t").mkdir(parents=True)
        for name in files:
            write(root / name, name)
    persons, turns = steps(chance, "person"), steps(chance, "skill")
    for _ in persons:
        turns.insert(chance.randint(0, len(turns)), None)
    waiting = iter(persons)

    def persons_turn():
        step = next(waiting)
        take(step, desk.workspace), take(step, twin)

    result = desk.runner.run(skill, {"turns": turns}, progress=at_pause(persons_turn))
    story = f"seed {seed}: in {files}, the skill did {turns} and the person {persons}"
    expected = state("t", twin)
    if result.status == "success":
        for path, (found, left) in result.data.items():
            if found != left:
                both_did_the_same = expected.get(path) == left and (left is None or (found, left[1]) == (None, None))
                assert expected.get(path) == found or both_did_the_same, f"{path} is not what the skill saw; {story}"
                expected[path] = left
    else:
        assert code(result) == "conflict", f"{result.data}; {story}"
    assert state("t", desk.workspace) == {path: each for path, each in expected.items() if each}, story
    return result.status


@pytest.mark.parametrize("padding", [0, SMALL_FILES + 1], ids=["copied", "overlaid"])
def test_either_nothing_changes_or_both_sets_of_changes_stand(desk, padding):
    for number in range(padding):
        desk.write(f"padding/{number}")
    skill = desk.skill({"main.py": Path(two_writers.__file__).read_bytes(), "policy.yaml": "extends: workspace"})
    seeds = range(FIRST_SEED, FIRST_SEED + CASES)
    print(endings := Counter(play(desk, skill, desk.folder / "twin", seed) for seed in seeds))
    assert endings["success"] > CASES / 3 and endings["error"] > CASES / 20
    assert set(os.listdir(desk.workspace)) <= {"t", "padding"}
