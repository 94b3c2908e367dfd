"""New contents for some files: shown as diffs, and saved all or not at all."""

import difflib
import os
import re
import stat
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from runner.fronts.agents.setup.documents import left_alone

_MAX_BYTES = 2**22


class Change(NamedTuple):
    path: Path
    before: bytes | None
    after: bytes | None
    """None stands for no file."""

    def diff(self) -> str:
        """With no lines around a change, since the next may hold a key."""
        was, will_be = (os.devnull if each is None else str(self.path) for each in (self.before, self.after))
        old, new = (
            re.findall(r".*\n|.+", (each or b"").decode(errors="replace")) for each in (self.before, self.after)
        )
        return "".join(line.rstrip("\r\n") + "\n" for line in difflib.unified_diff(old, new, was, will_be, n=0))


def content_of(path: Path) -> bytes | None:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode) or status.st_size > _MAX_BYTES:
            raise left_alone(path, "is not a file of the kind or the size that settings have")
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise left_alone(path, f"cannot be read: {error.strerror}") from None


def missing_folders(path: Path) -> list[Path]:
    """Those on the way to it, the innermost first."""
    return [folder for folder in Path(os.path.realpath(path)).parents if not folder.exists()]


def save(changes: Sequence[Change]) -> None:
    """Raises Failure, with every file as it was."""
    for change in changes:
        if content_of(change.path) != change.before:
            raise left_alone(change.path, "was changed meanwhile", "Run the command again.")
    with ExitStack() as undoing:
        for change in changes:
            undoing.callback(remove_if_empty, missing_folders(change.path))
            try:
                _put(change.path, change.after)
            except OSError as error:
                remedy = "Make it and its folder writable. If a tool writes it for you, give that tool these lines."
                raise left_alone(change.path, f"cannot be written: {error.strerror}", remedy) from None
            undoing.callback(_put, change.path, change.before)
        undoing.pop_all()


def remove_if_empty(folders: Sequence[Path]) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()


def _put(path: Path, content: bytes | None) -> None:
    """A link stays a link, and a file keeps its mode and its owner."""
    path = Path(os.path.realpath(path))
    if content is None:
        path.unlink(missing_ok=True)
        return
    old = path.stat() if path.exists() else None
    if old:
        os.close(os.open(path, os.O_WRONLY))  # a rename would pass over its being read-only
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(8).hex()}")
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if old and (old.st_nlink > 1 or not _takes_its_place(draft, path, old)):
            path.write_bytes(content)
        elif not old:
            draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _takes_its_place(draft: Path, path: Path, old: os.stat_result) -> bool:
    """Not if the file is another user's, or is mounted there."""
    try:
        os.chown(draft, old.st_uid, old.st_gid)
        draft.chmod(stat.S_IMODE(old.st_mode))
        draft.replace(path)
    except OSError:
        return False
    return True
