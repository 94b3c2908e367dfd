"""What a release stored still opens, and what it offered is still there. `questions.py` says how each is asked."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
ANSWERS = [
    pytest.param(path.parent, name, answer, id=f"{path.parent.name}-{name}")
    for path in sorted(HERE.glob("*/answers.json"))
    for name, answer in json.loads(path.read_text()).items()
]


def lost(released, today, where):
    """Each way in which `today` is not `released`, but for keys that were added to an object."""
    if isinstance(released, dict) and isinstance(today, dict):
        for key, value in released.items():
            yield from lost(value, today[key], f"{where}/{key}") if key in today else [f"{where}/{key} is gone"]
    elif isinstance(released, list) and isinstance(today, list) and len(released) == len(today):
        for index, pair in enumerate(zip(released, today, strict=True)):
            yield from lost(*pair, f"{where}/{index}")
    elif released != today and not takes_more(released, today, where):
        yield f"{where} was {released!r}, and is {today!r}"


def takes_more(released, today, where):
    """Every command line that was right still is, when its one positional may be repeated or left out."""
    if where.endswith("/required positionals"):
        return today < released
    return where.endswith("/positionals/0/values") and (released, today) == (1, "*")


@pytest.mark.skipif(sys.platform != "linux", reason="needs a mount namespace and the native engine")
@pytest.mark.parametrize(("fixture", "question", "released"), ANSWERS)
def test_still_answers_as_it_did(fixture, question, released):
    words = [sys.executable, "-m", "tests.released.questions", fixture, question]
    asked = subprocess.run(words, cwd=HERE.parents[1], stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert asked.returncode == 0, asked.stderr
    losses = list(lost(released, json.loads(asked.stdout), question))
    assert not losses, "\n".join(losses)


def test_only_an_added_key_is_no_loss():
    released = {"flags": {"--yes": {"values": 0}}, "required": ["skill"]}
    assert not list(lost(released, {"flags": {"--yes": {"values": 0}, "--no": {}}, "required": ["skill"]}, ""))
    assert list(lost(released, {"flags": {}, "required": ["skill", "more"]}, "")) == [
        "/flags/--yes is gone",
        "/required was ['skill'], and is ['skill', 'more']",
    ]
