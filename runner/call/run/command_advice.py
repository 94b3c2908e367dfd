"""Says what to write when a command lacks a program, a system call or something of the skill's own."""

import os
import posixpath
import re

from runner.call.run.missing_dependency import debian_package_of, printed
from runner.guest.layout import SKILL
from runner.skill.model import Skill

_ABSENT = re.compile(
    r"(?:can't open file '|^bash: (?:line \d+: )?)([^':\n]{1,500})'?:.{0,20} No such file", re.MULTILINE
)


def advice_on_a_lack(stderr: str, skill: Skill, workspace: str, is_native: bool) -> str:
    def is_its_own(name: str) -> bool:
        return not name.startswith(("/", ".")) and "\0" not in name and os.path.lexists(f"{skill.snapshot}/{name}")

    for path in _ABSENT.findall(stderr)[-5:]:
        if is_its_own(name := posixpath.normpath(path.removeprefix(f"{workspace}/"))):
            return f'Relative paths start in the workspace, and that file is the skill\'s. Write "$SKILL_DIR"/{name}.'
    if advice := _on_its_folder(stderr, skill):
        return advice
    if is_native and "LeakSanitizer has encountered a fatal error" in stderr:
        return (
            "LeakSanitizer needs ptrace, which the sandbox does not allow, so this says nothing of the program. "
            "With ASAN_OPTIONS=detect_leaks=0 the other checks work, and `valgrind --leak-check=full` finds leaks."
        )
    if not (lack := printed(stderr, "")):
        return ""
    if lack == ("program", "runner"):
        return "The runner's own commands do not run in a sandbox. Ask the user to run this one in a terminal."
    if lack.kind == "npm" and os.path.isdir(f"{skill.source}/node_modules/{lack.name}"):
        return (
            "The skill's node_modules is left out of the sandbox, which gets the packages that its package.json "
            f"lists. Ask the user to add {lack.name} to the dependencies there."
        )
    if lack.kind == "program" and is_native:
        return (
            f"The sandbox has no {lack.name}. Unless pip or npm installs it, ask the operator to install it on the "
            f"host. If it lies outside /usr there, the host config needs `programs: [{lack.name}]`."
        )
    if lack.kind == "program":
        return (
            f"The sandbox has no {lack.name}. Unless pip or npm installs it, ask the skill's owner to name its Debian "
            f"package in skill.yaml, as in `needs: {{apt: [{debian_package_of(lack.name)}]}}`."
        )
    top = lack.name.partition(".")[0]
    if lack.kind == "module" and (is_its_own(top) or is_its_own(f"{top}.py")):
        return f'The module {top} is the skill\'s own. To import it, start the command with PYTHONPATH="$SKILL_DIR".'
    return ""


def _on_its_folder(stderr: str, skill: Skill) -> str:
    """Where the sandbox's copy differs from the folder on the host."""
    lines = [line for line in stderr.splitlines() if f"{skill.source}/" in line or f"{SKILL}/" in line]
    if any("read-only file system" in line.lower() for line in lines):
        return "The skill's folder is read-only. Have the command write to the workspace, or to /tmp."
    absent = "\n".join(line for line in lines if "no such file" in line.lower())
    if "/.venv/" in absent:
        return "The skill's .venv is left out of the sandbox. Use plain `python`, which has the skill's requirements."
    if re.search(r"/\.env(?![\w/.-])", absent):
        return "A skill's .env is left out of the sandbox. The user can give it a secret with `runner grant --secret`."
    return ""
