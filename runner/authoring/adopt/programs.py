"""Programs that a skill keeps outside scripts/, and that are therefore no actions yet."""

import posixpath

from runner.skill.folder import Folder
from runner.skill.model import Action
from runner.skill.scripts import SCRIPT_PARAMS, interpreter_of


def other_programs(folder: Folder, actions: dict[str, Action]) -> dict[str, Action]:
    """The argparse programs that the skill's documents name, under names that `actions` has left free."""
    documents = b"\n".join(folder.read(name) or b"" for name in [n for n in folder.files if n.endswith(".md")][:200])
    taken = {action.target for action in actions.values()}
    found: dict[str, Action] = {}
    for path in sorted(name for name in folder.files if name.endswith(".py") and name not in taken):
        source, base = folder.read(path) or b"", posixpath.basename(path)
        is_program = b"ArgumentParser" in source and b"__main__" in source and not base.startswith(("_", "test_"))
        free = [name for name in (base[:-3], path[:-3].replace("/", ".")) if name not in actions | found]
        if is_program and free and base.encode(errors="replace") in documents:
            found[free[0]] = Action(
                free[0], "", "script", path, SCRIPT_PARAMS, interpreter=interpreter_of(folder, path) or ()
            )
    return found
