"""Says what to write when a command has not found a program, or something of the skill's own."""

import os
import posixpath
import re

from runner.call.run.missing_dependency import printed
from runner.skill.model import Skill

_ABSENT = re.compile(
    r"(?:can't open file '|^bash: (?:line \d+: )?)([^':\n]{1,500})'?:.{0,20} No such file", re.MULTILINE
)


def advice_on_a_lack(stderr: str, skill: Skill, workspace: str) -> str:
    def is_its_own(name: str) -> bool:
        return not name.startswith(("/", ".")) and "\0" not in name and os.path.lexists(f"{skill.snapshot}/{name}")

    for path in _ABSENT.findall(stderr)[-5:]:
        if is_its_own(name := posixpath.normpath(path.removeprefix(f"{workspace}/"))):
            return f'Relative paths start in the workspace, and that file is the skill\'s. Write "$SKILL_DIR"/{name}.'
    if not (lack := printed(stderr, "")):
        return ""
    if lack.kind == "program":
        return (
            f"The sandbox has no {lack.name}. If the host has it outside /usr, "
            f"the operator can show it to the native engine with `programs: [{lack.name}]` in the host config."
        )
    top = lack.name.partition(".")[0]
    if lack.kind == "module" and (is_its_own(top) or is_its_own(f"{top}.py")):
        return f'The module {top} is the skill\'s own. To import it, start the command with PYTHONPATH="$SKILL_DIR".'
    return ""
