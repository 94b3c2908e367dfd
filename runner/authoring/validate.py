"""The strict check. It parses, and runs nothing."""

import posixpath
import re
from collections.abc import Iterator
from urllib.parse import unquote

from runner.base.failure import Failure
from runner.base.paths import within
from runner.packages.lockfile import is_current
from runner.packages.requirements import declared
from runner.skill.bundle import bundled_files
from runner.skill.model import Skill
from runner.skill.params import check_params


def problems_of(skill: Skill) -> list[str]:
    return [*skill.warnings, *_broken_links(skill), *_in_requirements(skill), *_in_examples(skill)]


def _broken_links(skill: Skill) -> Iterator[str]:
    prose = re.sub(r"(?ms)^\s*```.*?^\s*```|`[^`\n]*`", "", skill.instructions)
    files = bundled_files(skill)
    for target in dict.fromkeys(re.findall(r"\]\(([^\s()#:]+)(?:#[^\s()]*)?\)", prose)):
        path = posixpath.normpath(unquote(target))
        if path != "." and not any(within(f"/{name}", f"/{path}") for name in files):
            yield f"SKILL.md links to {target}, which is not in the skill."


def _in_requirements(skill: Skill) -> Iterator[str]:
    try:
        declared(skill.needs)
        if skill.needs.lock is not None and not is_current(skill.needs):
            yield "requirements.lock does not match the requirements. Run `runner lock`."
    except Failure as failure:
        yield failure.error


def _in_examples(skill: Skill) -> Iterator[str]:
    for action in skill.actions.values():
        for number, example in enumerate(action.examples, 1):
            try:
                check_params(skill, action, example["params"])
            except Failure as failure:
                if example["expect"].get("status") != "error":
                    yield f"Example {number} of {action.name}: {failure.error}"
