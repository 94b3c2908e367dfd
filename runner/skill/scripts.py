"""Command-line programs as actions."""

import posixpath
import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from runner.base.store import key_of
from runner.skill.folder import Folder
from runner.skill.model import Action
from runner.skill.program_or_helper import has_entry_point, is_helper, is_test, modules_used, stem_of
from runner.skill.shebang import ENDINGS, SHELLS, launch_of, text_of

SCRIPT_PARAMS: dict[str, Any] = {
    "type": "object",
    "properties": {
        "args": {"type": "array", "items": {"type": "string"}, "description": "Command-line arguments."},
        "stdin": {"type": "string", "description": "Text for standard input."},
    },
    "additionalProperties": False,
}
MAX_NAME = 64
MAX_AT_ROOT = 100
MAX_READ_CHARACTERS = 4 * 2**20
"""Of all scripts together. The rest are judged by their names."""
Scripts = dict[str, tuple[str, str]]
"""By path, the program that would run it, and its text."""
_DEFINES_RUN = re.compile(rb"(?m)^(async def|def|class) run\b")
_A_FOLDERS_MAIN, _NOT_IN_A_NAME = re.compile(r"/(__main__|main|index)$"), re.compile(r"[^\w.-]+", re.ASCII)
_NOT_FOR_PROGRAMS = re.compile(
    r"[_.].*|libs?|utils?|helpers?|common|internal|vendor|third_party|v?env|tests?|specs?|fixtures|templates?|examples?"
)


def interpreter_of(folder: Folder, name: str) -> tuple[str, ...] | None:
    """What runs the file `name`: nothing for a compiled program, and None if it is no program."""
    start = folder.read(name, 256) or b""
    if start.startswith(b"\x7fELF"):
        file = folder.file(name)
        return () if file and file.executable and ".so" not in name else None
    launch = launch_of(name, text_of(folder.read(name) if name.lower().endswith(ENDINGS) else start))
    return launch.command if launch else None


def programs_in_scripts(folder: Folder, scripts: Scripts) -> dict[str, str]:
    """Those of `scripts_in` that are programs, by the name of their action."""
    if not scripts:
        return {}
    taken = {"run"} if _DEFINES_RUN.search(folder.read("main.py") or b"") else set()
    return _named(folder, scripts, _used_by(scripts), taken)


def programs_at_root(folder: Folder, in_scripts: Scripts, actions: dict[str, Action]) -> dict[str, str]:
    """The same for the files beside SKILL.md, under the names that `actions` leave free."""

    def is_wanted(name: str) -> bool:
        return "/" not in name and not name.lower().endswith(".md") and bool(folder.read(name, 1))

    if not (scripts := _scripts(folder, is_wanted)):
        return {}
    used = _used_by(scripts | in_scripts)
    if "run" in actions and actions["run"].kind != "script":
        scripts.pop("main.py", None)
    return dict(islice(_named(folder, scripts, used, set(actions)).items(), MAX_AT_ROOT))


def _used_by(scripts: Scripts) -> set[str]:
    if len(scripts) == 1:  # none counts as used by itself
        return set()
    return {stem for name, script in scripts.items() for stem in modules_used(*script) - {stem_of(name)}}


def _named(folder: Folder, scripts: Scripts, used: set[str], taken: set[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    # Where names clash, the shorter path wins, and then Python.
    for name in sorted(scripts, key=lambda name: (name.count("/"), not name.endswith(".py"), name)):
        if _is_action(folder, name, *scripts[name], is_used=stem_of(name) in used):
            action = next(each for each in _names_for(name) if each not in taken)
            found[action] = name
            taken.add(action)
    return dict(sorted(found.items()))


def scripts_in(folder: Folder) -> Scripts:
    """Each file below scripts/ that could be run."""
    return _scripts(folder, lambda name: name.startswith("scripts/"))


def _scripts(folder: Folder, is_wanted: Callable[[str], bool]) -> Scripts:
    found, room = {}, MAX_READ_CHARACTERS
    for name in sorted(filter(is_wanted, [*folder.files, *folder.links]), key=lambda name: (name.count("/"), name)):
        if (interpreter := interpreter_of(folder, name)) is not None:
            text = text_of(folder.read(name) if interpreter and room > 0 else None)
            found[name], room = ("".join(interpreter[:1]), text), room - len(text)
    return found


def _is_action(folder: Folder, name: str, program: str, text: str, is_used: bool) -> bool:
    *below, base = name.removeprefix("scripts/").split("/")
    if any(map(_NOT_FOR_PROGRAMS.fullmatch, below)):
        return False
    if below and base == "__main__.py":
        return True
    if base.startswith(("_", ".")) or is_test(name, text):
        return False
    if below:
        in_package = is_used and folder.file(f"{posixpath.dirname(name)}/__init__.py")
        is_marked = text.startswith("#!") or has_entry_point(text) or program in (*SHELLS, "")
        if in_package or not is_marked:
            return False
    return not (text and is_helper(program, text, is_used))


def _names_for(path: str) -> Iterator[str]:
    """The best first. The last is this path's alone."""
    whole = path.removeprefix("scripts/")
    short = _A_FOLDERS_MAIN.sub("", posixpath.splitext(whole)[0])
    names = [_NOT_IN_A_NAME.sub("-", name).strip("-.") for name in (short, whole)]
    yield from (name for name in names if names[0] and 0 < len(name) <= MAX_NAME)
    yield f"{names[0][: MAX_NAME - 9] or 'script'}-{key_of(path)[:8]}"
