"""Says what a failed skill lacked, and the line that supplies it. This words a failure; it never picks the code."""

import os
import posixpath
import re
import shlex
import sys
from typing import NamedTuple

from runner.base.failure import Failure
from runner.guest.layout import SKILL
from runner.packages.well_known import is_known_to_npm, package_for
from runner.skill.model import Action, Skill

_APT_OF = {
    **dict.fromkeys(("pdftoppm", "pdftotext", "pdfinfo", "pdfimages"), "poppler-utils"),
    **dict.fromkeys(("convert", "magick", "identify"), "imagemagick"),
    "soffice": "libreoffice",
    "node": "nodejs",
    "npx": "npm",
    "rg": "ripgrep",
    "dot": "graphviz",
    "cc": "gcc",
    "ffprobe": "ffmpeg",
    "tesseract": "tesseract-ocr",
    "java": "default-jre-headless",
    "gs": "ghostscript",
}
_SHAPES = {"module": r"\w+(?:\.\w+)*", "npm": r"(?:@\w[\w.-]*/)?\w[\w.-]*", "program": r"\w[\w.+-]*"}
_AS_PRINTED = (
    ("module", r"^ModuleNotFoundError: No module named '({})'$"),
    ("npm", r"(?:Cannot find (?:module|package)|Could not find package|Import) ['\"]({})(?:/[^'\"]*)?['\"]"),
    ("program", r"^[^:]+: (?:line )?\d+: (?:exec: )?({}): (?:command )?not found$"),
    ("program", r"\bspawn(?:Sync)? ({}) ENOENT$"),
    ("program", r"^(?:/usr/bin/)?env: ['‘]({})['’]: No such file"),
)
_UNKNOWN_PACKAGE = (
    "The runner does not know which package has it. If the skill's documents name one, add that to {}. "
    "Otherwise ask the skill's owner. Do not go by the module's name: a package of that name can be a stranger's."
)
_IN_OTHER_WORDS = (
    r"(?i)\b(pip3?|npm|gem|apt|apt-get|uv) (install|add)\b|not installed|ImportError|cannot load such file|in @INC"
    r"|ClassNotFoundException|NoClassDefFoundError|cannot open shared object|there is no package called"
    r"|missing (dependenc|package|module)|(module|package|library) (is )?(required|not found|missing)"
)
_ABSENT = r"(?i)no such file|not found|not exist|n't exist|ENOENT|cannot (open|find|read)|could not|missing"


class Diagnosed(Failure):
    """Its cause is known, so no hint at another may take the place of its suggestion."""


class Lack(NamedTuple):
    kind: str
    name: str


def observed(fields: object) -> Lack | None:
    """In what the worker said of an exception."""
    for kind, name in fields.items() if isinstance(fields, dict) else ():
        if kind in _SHAPES and isinstance(name, str) and re.fullmatch(_SHAPES[kind], name[:201], re.ASCII):
            return Lack(kind, name[:200])
    return None


def printed(stderr: str, last_words: str) -> Lack | None:
    """In the words of a shell, of Node, or of a Python that the script started."""
    if found := re.search(rf"No module named '?({_SHAPES['module']})", last_words, re.ASCII):  # caught, or `python -m`
        return Lack("module", found[1])
    for line in _last_lines(stderr):
        for kind, pattern in _AS_PRINTED:
            if found := re.search(pattern.format(_SHAPES[kind]), line, re.ASCII):
                return Lack(kind, found[1])
    return None


def speaks_of_a_lack(last_words: str) -> bool:
    """In another language's words or the script's own, from which no name can be taken."""
    return bool(re.search(_IN_OTHER_WORDS, last_words))


def _last_lines(text: str) -> list[str]:
    return [line[:500] for line in reversed(text[-20_000:].splitlines()[-60:])]


def debian_package_of(program: str) -> str:
    return _APT_OF.get(program, program.lower())


def failure_for(skill: Skill, lack: Lack) -> Failure:
    kind, name = lack
    error = f"{skill.name} needs the {'program' if kind == 'program' else 'module'} {name}, which is not installed."
    if kind == "program":
        line = f"needs: {{programs: [{name}], apt: [{debian_package_of(name)}]}}"
        remedy = (
            f"Add `{line}` to skill.yaml. With `programs`, the native engine takes it from the operator's PATH, "
            "so the host must have it. `apt` is for images, and must name the Debian package that has it."
        )
    elif kind == "npm" and not is_known_to_npm(name):
        remedy = _UNKNOWN_PACKAGE.format("the dependencies in package.json")
    elif kind == "npm":
        remedy = f'Add `"{name}": "*"` to the dependencies in package.json, or pass `--with npm:{name}` for one call.'
    else:
        remedy = _for_module(skill, name)
    return Diagnosed("skill_error", error, remedy)


def _for_module(skill: Skill, module: str) -> str:
    top = module.partition(".")[0]
    if top in sys.stdlib_module_names:
        return "It is a part of Python that the sandbox lacks, so no package has it. Tell the skill's owner."
    if top == "pip":
        return "Nothing is installed while a call runs. List the packages in requirements.txt, and leave pip out."
    if any(os.path.isdir(os.path.join(skill.snapshot, place, top)) for place in ("", "scripts")):
        return "It should be one of the skill's own files. Tell the skill's owner."
    if package := package_for(module):
        return f"Add the line `{package}` to requirements.txt, or pass `--with {shlex.quote(package)}` for one call."
    return _UNKNOWN_PACKAGE.format("requirements.txt")


def with_own_file(failure: Failure, skill: Skill, action: Action, said: str) -> Failure:
    """For a file of the skill's own that was looked for in the workspace, or at its place on the host."""
    beside = posixpath.dirname(action.target) if action.kind == "script" else ""
    lines = [line for line in _last_lines(said) if re.search(_ABSENT, line)][:5]
    for word in (word for line in lines for word in re.findall(r"[^\s'\"`:,()]+", line)[:50]):
        path = posixpath.normpath(word.rstrip(".").removeprefix(skill.source + "/"))
        if path.startswith(("/", ".")) or "\0" in path or not re.search(r"[./]", path):
            continue
        for name in (path, posixpath.join(beside, path)):
            if os.path.lexists(os.path.join(skill.snapshot, name)):
                failure.suggestion = (
                    f"Relative paths start in the workspace, and {name} is the skill's own. To name it in a call, "
                    f"write {SKILL}/{name}. If the skill's code names it, copy it to {path} in the workspace and "
                    f"pass --read {path}, or ask the skill's owner to find it from the script's own path."
                )
                return failure
    return failure
