"""Runs the examples that a skill declares, each in a workspace of its own that holds a copy of the skill's files."""

import json
import math
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from runner.api import Runner
from runner.base.home import Home
from runner.base.result import Result
from runner.base.words import clipped
from runner.catalog.releases import WORKING
from runner.skill.model import Skill
from runner.staging.state import of_workspace
from runner.staging.undo_store import forget


class Trial(NamedTuple):
    action: str
    number: int
    params: dict[str, Any]
    result: Result
    differences: list[str]


def try_examples(skill: Skill, runner_for: Callable[[str], Runner], **options: Any) -> Iterator[Trial]:
    """`options` are those of `Runner.run`."""
    reference = f"{skill.source}@{skill.version if skill.is_release else WORKING}"
    for action in skill.actions.values():
        for number, example in enumerate(action.examples, 1):
            with tempfile.TemporaryDirectory(prefix="runner-example-") as workspace:
                shutil.copytree(skill.snapshot, workspace, symlinks=True, dirs_exist_ok=True)
                with runner_for(workspace) as runner:
                    result = runner.run(reference, example["params"], action=action.name, **options)
                shutil.rmtree(of_workspace(os.path.realpath(workspace), Home.locate()), ignore_errors=True)
                forget(result.meta["trace_id"], Home.locate())
            expected = {"status": "success"} | example["expect"]
            if result.status == "error" != expected["status"]:
                found = [f"It failed with {result.data['code']}: {result.data['error']}"]
            else:
                found = list(differences(expected, result.to_dict(), ""))
            yield Trial(action.name, number, example["params"], result, found)


def differences(expected: Any, found: Any, where: str) -> Iterator[str]:
    """An object may have more keys than were expected. A list may not have more items."""
    if isinstance(expected, dict) and isinstance(found, dict):
        for key, value in expected.items():
            inner = f"{where}.{key}".removeprefix(".")
            yield from differences(value, found[key], inner) if key in found else [f"{inner} is missing."]
    elif isinstance(expected, list) and isinstance(found, list) and len(expected) == len(found):
        for index, pair in enumerate(zip(expected, found, strict=True)):
            yield from differences(*pair, f"{where}[{index}]")
    elif not _is_same(expected, found):
        yield f"{where} should be {_shown(expected)}, and is {_shown(found)}."


def _is_same(expected: Any, found: Any) -> bool:
    if {type(expected), type(found)} in ({float}, {int, float}):
        return math.isclose(expected, found)
    return type(expected) is type(found) and expected == found


def _shown(value: Any) -> str:
    return clipped(json.dumps(value, ensure_ascii=False), 300)
