"""Finishes or undoes the set of changes in a journal. Safe to interrupt and repeat.

A set that cannot be put right is not guessed at. Its journal is kept, beside an account of what is where.
"""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from runner.base.failure import Failure
from runner.base.home import Home
from runner.base.locks import locked
from runner.base.nofollow import entries_of, reach, status_of
from runner.staging.journal import Step, journal_path, note, steps_in
from runner.staging.moves import exchange, move, sync
from runner.staging.stamps import identity_of, stamp_of

_MOVES = ("backup", "put", "mkdir", "rmdir", "chmod")
_Identities = set[tuple[int, ...]]
_WAITING, _KEPT = "waiting-", "kept-"
"""The first is tried again at each call, since nothing has been done about it yet."""


def recover_if_needed(home: Home) -> None:
    try:
        names = os.listdir(os.path.join(home.state, "journal"))
    except OSError:
        return
    if any(name.endswith(".jsonl") and not name.startswith(_KEPT) for name in names):
        with locked(home.state_folder("journal") / "lock"):
            recover(home)


def recover(home: Home) -> None:
    """The caller holds the lock. Raises Failure, once for each set that is left unfinished."""
    journal = journal_path(home)
    for each in [*journal.parent.glob(f"{_WAITING}*.jsonl"), *filter(Path.exists, [journal])]:
        wind_up(each, steps_in(each))


def unfinished(home: Home) -> list[Path]:
    """The accounts of the sets that were left so."""
    return sorted((home.state / "journal").glob("*.txt"))


def wind_up(journal: Path, steps: list[Step]) -> None:
    workspace, inode = next((step[1:] for step in steps if step[0] == "workspace"), (None, None))
    is_open = steps[-1:] not in ([["done"]], [["undone"]]) and any(step[0] in _MOVES for step in steps)
    if workspace and not ((status := status_of(workspace)) and status.st_ino == inode):
        if not journal.name.startswith(_WAITING):
            problem = f"{workspace} has been moved or removed. Its .runner-* folders hold the files that were replaced."
            advice = "Move it back and call again, and the runner will put it right."
            failure = _keep(journal, _WAITING, [problem], advice, _purpose(steps), is_open)
            if is_open:
                raise failure
        return
    if is_open:
        new = {tuple(step[2]) for step in steps if step[0] == "put"}
        if lost := list(_lost(steps, new)):  # undoing would delete the only copies
            standing = [step[1] for step in steps if step[0] == "put" and _identity(step[1]) in new]
            lost[:0] = [
                f"{len(standing)} of its {len(new)} new files are in place, such as {each}." for each in standing[:1]
            ]
            advice = "Nothing was undone. Finish the changes by hand, or restore those files from a backup."
            raise _keep(journal, _KEPT, lost, advice, _purpose(steps))
        if left := dict.fromkeys(filter(None, (_undo_or_fail(step, new, journal) for step in reversed(steps)))):
            raise _keep(journal, _KEPT, list(left), "All else was undone. Keep the version that you want of each.", [])
        sync({os.path.dirname(step[2 if step[0] == "backup" else 1]) for step in steps})
        with suppress(OSError):  # on a full disk
            note(journal, ["undone"], lasting=True)
    for kind, path, *_ in (step for step in reversed(steps) if step[0] in ("spares", "draft", "backup")):
        with suppress(OSError):  # what cannot be removed is only litter, and must not hold up every later call
            _remove_spares(path) if kind == "spares" else _unlink(path)
    journal.with_suffix(".txt").unlink(missing_ok=True)
    journal.unlink(missing_ok=True)


def _lost(steps: list[Step], new: _Identities) -> Iterator[str]:
    for kind, path, *details in steps:
        if kind == "spares" and not status_of(os.path.dirname(path)):
            yield f"{os.path.dirname(path)} has been moved or removed, with old files in {os.path.basename(path)}."
        elif kind == "backup" and not status_of(path):
            there = stamp_of(status_of(details[0]))
            if not there or there.is_folder or tuple(there.identity) in new:
                yield f"{details[0]} is missing, and so is its backup, {path}."
        elif kind == "put" and details[1] and _identity(path) in new and not status_of(details[1]):
            yield f"{path} is the new version, and the old one is no longer at {details[1]}."


def _purpose(steps: list[Step]) -> list[str]:
    lines = ["", "The set was to:"]
    for kind, path, *details in (step for step in steps if step[0] in ("backup", "put")):
        if kind == "backup":
            lines.append(f"delete {details[0]}, by way of {path}")
        else:
            lines.append(f"replace {path}, by way of {details[1]}" if details[1] else f"create {path}")
    return lines


def _keep(
    journal: Path, prefix: str, problems: list[str], advice: str, more: list[str], is_open: bool = True
) -> Failure:
    journal.with_suffix(".txt").unlink(missing_ok=True)
    kept = journal.rename(journal.with_name(f"{prefix}{os.urandom(4).hex()}.jsonl"))
    account = kept.with_suffix(".txt")
    heading = f"A set of changes to files was left {'half applied' if is_open else 'with its spare files'}."
    account.write_text("\n".join([heading, advice, "", *problems, *more, ""]), "utf-8", "backslashreplace")
    error = " ".join([heading, *problems[:3], *[f"So it is with {len(problems) - 3} more."] * (len(problems) > 3)])
    remedy = f"Tell the user. {advice} {account} says what is where; delete it and {kept.name} when that is settled."
    return Failure("internal_error", error, remedy)


def _undo_or_fail(step: Step, new: _Identities, journal: Path) -> str | None:
    try:
        return _undo(new, *step)
    except (FileNotFoundError, NotADirectoryError):  # somebody has moved on
        return f"{step[1]} belongs at {step[2]}, whose folder is gone." if step[0] == "backup" else None
    except OSError as cause:
        error = f"Unfinished changes cannot be undone at {step[1]}: {cause.strerror}."
        remedy = f"Make its folder writable and call again. To keep the files as they are, remove {journal}."
        raise Failure("internal_error", error, remedy) from None


def _undo(new: _Identities, kind: str, path: str, *details: Any) -> str | None:
    """Says what it has to leave. An edit that was made since is always kept."""
    if kind == "backup":
        return _put_back(details[0], path, new)
    if kind == "put" and details[1]:
        return _put_back(path, details[1], new)
    if kind == "put" and _identity(path) in new:
        _unlink(path)
    elif kind == "chmod":
        change_mode(path, details[1], details[0])
    elif kind in ("mkdir", "rmdir"):
        with reach(path) as place, suppress(OSError):  # filled since, or never removed
            if kind == "mkdir":
                os.rmdir(place.name, dir_fd=place.folder)
            else:
                os.mkdir(place.name, 0o700, dir_fd=place.folder)
                change_mode(path, 0o7777 & ~details[0], *details)
    return None


def _put_back(path: str, spare: str, new: _Identities) -> str | None:
    there, spared = _identity(path), _identity(spare)
    if spared in (None, there) or spared in new:  # not taken, or undone already
        return None
    if there and there not in new:
        return f"{path} has changed since, and what it held before is at {spare}."
    exchange(spare, path) if there else move(spare, path)
    return None


def change_mode(folder: str, old: int, new: int, user: int = -1, group: int = -1) -> None:
    """Only in the bits that differ, so that it can be repeated."""
    with reach(folder) as place:
        if place.folder is not None:
            descriptor = place.open(os.O_RDONLY | os.O_DIRECTORY)
            try:
                now = stat.S_IMODE(os.fstat(descriptor).st_mode)
                if (mode := now & ~(old & ~new) | new & ~old) != now:
                    os.fchmod(descriptor, mode)
                if (user, group) != (-1, -1):
                    os.fchown(descriptor, user, group)
            finally:
                os.close(descriptor)


def _identity(path: str) -> tuple[int, ...] | None:
    return tuple(identity) if (identity := identity_of(status_of(path))) else None


def _remove_spares(folder: str) -> None:
    for name, _ in list(entries_of(folder)):
        _unlink(os.path.join(folder, name))
    with reach(folder) as place:
        os.rmdir(place.name, dir_fd=place.folder)


def _unlink(path: str) -> None:
    with reach(path) as place:
        if place.status():  # on a read-only file system, even a missing name is an error
            os.unlink(place.name, dir_fd=place.folder)
