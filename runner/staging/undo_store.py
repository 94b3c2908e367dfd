"""Where the runner keeps what calls have replaced, so that they can be undone.

Each call has a folder `undo/1/TIME-BYTES-TRACE_ID`, so that one listing tells what has to go. The 1 is the version of
all below it. The folder holds the old files, by number, and `changes.json`, which is written last.
"""

import json
import os
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from runner.base.home import Home
from runner.config.model import UndoSettings
from runner.staging.attributes import Attributes

ACCOUNT = "changes.json"
_NAME = re.compile(r"(\d+)-(\d+)-(\w+)", re.ASCII)


class Version(NamedTuple):
    """What a path held."""

    mode: int
    """With its type."""
    size: int = 0
    digest: str = ""
    """Of a file's content, or a link's target itself. An old file that was only moved here has none."""
    modified: int = 0
    attributes: Attributes | None = None
    stored_as: str = ""


class Entry(NamedTuple):
    path: str
    old: Version | None
    new: Version | None
    database: str = ""


class Account(NamedTuple):
    skill: str
    action: str
    workspace: str
    entries: list[Entry]
    is_undone: bool = False


class KeptCall(NamedTuple):
    moment: int
    size: int
    trace_id: str
    top: Path

    @property
    def folder(self) -> Path:
        return self.top / f"{self.moment}-{self.size}-{self.trace_id}"

    def write(self, account: Account) -> None:
        with open(self.folder / ACCOUNT, "w", encoding="ascii", opener=private) as file:
            file.write(json.dumps(account, default=bytes.hex))

    def read(self) -> Account:
        """Raises OSError and ValueError."""
        account = Account(*json.loads((self.folder / ACCOUNT).read_bytes()))
        entries = [Entry(path, _version(old), _version(new), database) for path, old, new, database in account.entries]
        return account._replace(entries=entries)

    def remove(self) -> bool:
        with suppress(FileNotFoundError):
            for name in sorted(os.listdir(folder := self.folder), reverse=True):  # the account first
                os.unlink(folder / name)
            os.rmdir(folder)
        return True

    def mark_undone(self, account: Account) -> None:
        self.remove()
        (marker := self._replace(size=0)).folder.mkdir(0o700)
        marker.write(account._replace(entries=[], is_undone=True))


def _version(fields: Sequence[object] | None) -> Version | None:
    version = Version._make(fields) if fields else None
    if not (version and version.attributes):
        return version
    user, group, extended = version.attributes
    values = tuple((name, bytes.fromhex(str(value))) for name, value in extended)
    return version._replace(attributes=Attributes(user, group, values))


def private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def kept_calls(home: Home) -> list[KeptCall]:
    """The oldest first."""
    top = home.state / "undo" / "1"
    try:
        names = os.listdir(top)
    except FileNotFoundError:
        return []
    return sorted(KeptCall(int(each[1]), int(each[2]), each[3], top) for each in map(_NAME.fullmatch, names) if each)


def forget(trace_id: str, home: Home) -> None:
    for call in kept_calls(home):
        if call.trace_id == trace_id:
            call.remove()


def surplus(calls: list[KeptCall], bounds: UndoSettings) -> list[KeptCall]:
    """Those of `calls`, the oldest first, that are past the bounds."""
    room, oldest = bounds.keep_size, time.time_ns() - bounds.keep_days * 86400e9
    for count, call in enumerate(reversed(calls)):
        room -= call.size
        if room < 0 or count >= bounds.keep_calls or call.moment < oldest:
            return calls[: len(calls) - count]
    return []


def make_room(trace_id: str, size: int, bounds: UndoSettings, home: Home) -> KeptCall:
    """The caller holds the journal's lock."""
    call = KeptCall(time.time_ns(), size, trace_id, home.state_folder("undo") / "1")
    for each in surplus([*kept_calls(home), call], bounds):
        each.remove()
    call.top.mkdir(0o700, exist_ok=True)
    call.folder.mkdir(0o700)
    return call
