"""A skill's code, whose steps the test also takes on the host, as the person."""

import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path


def take(step, root="."):
    """A step that cannot be taken, as when its file is gone, does nothing."""
    verb, first, second, text = step
    path, other = Path(root, first), Path(root, second)
    with suppress(OSError):
        if verb == "write":
            path.write_text(text)
        elif verb == "append":
            with path.open("a") as file:
                file.write(text)
        elif verb == "rewrite":  # as `sed -i` does
            content, draft = path.read_text(), path.with_name(text)
            draft.write_text(content + text), shutil.copymode(path, draft), draft.replace(path)
        elif verb == "remove":
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        elif verb == "mkdir":
            path.mkdir()
        elif verb == "chmod":
            mode = path.stat().st_mode
            path.chmod(mode & 0o700 if text.startswith("skill") else mode ^ 0o004)
        elif verb == "flicker":
            path.with_name(text).touch(), path.with_name(text).unlink()
        elif verb == "move" and other.parent.is_dir() and not other.is_dir() and path not in other.parents:
            shutil.move(path, other)
        elif verb == "swap" and path.exists() and other.exists() and _lie_apart(path, other):
            aside = path.with_name(text)
            shutil.move(path, aside), shutil.move(other, path), shutil.move(aside, other)


def _lie_apart(one, other):
    return not (one.is_relative_to(other) or other.is_relative_to(one))


def state(top, root="."):
    """Of `top` and all below it: each mode, with a file's text."""
    found, pending = {}, [top]
    for name in pending:
        with suppress(OSError):
            mode = (path := Path(root, name)).stat().st_mode
            found[name] = [mode, None if stat.S_ISDIR(mode) else path.read_text()]
            pending += [f"{name}/{each}" for each in os.listdir(path)]
    return found


def run(ctx, turns: list):
    """Gives, for each path that its steps changed, what it found there first and what it left."""
    changed = {}
    for step in turns:
        if step is None:
            ctx.progress("paused"), ctx.call("nobody")
            continue
        before = state(step[1]) | state(step[2])
        take(step)
        after = state(step[1]) | state(step[2])
        for path in before.keys() | after.keys():
            if before.get(path) != after.get(path):
                changed[path] = [changed.get(path, [before.get(path)])[0], after.get(path)]
    return changed
