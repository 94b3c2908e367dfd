"""The daemons of one home, and the sessions that each was given. It outlives them, so that a lost session says so.

A daemon has `ID.sock`, and holds `ID.lock`, which has its pid. `sessions/KEY.ID` describes one of its sessions.
`errors` is the stderr of the one that was started last.
"""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from runner.base.failure import Failure
from runner.base.forks import Descriptor
from runner.base.home import Home
from runner.base.locks import locked, try_lock
from runner.base.store import key_of

FORMAT = 1
KEEP_SECONDS = 30 * 86400
KILLED = "its background runner was killed, or the machine restarted"


class Entry(NamedTuple):
    name: str
    source: str
    workspace: str
    user: str | None
    conversation: str | None


class Register:
    def __init__(self, home: Home) -> None:
        self._folder = home.state_folder("daemon")
        self.errors, self._sessions = self._folder / "errors", self._folder / "sessions"
        self._sessions.mkdir(mode=0o700, exist_ok=True)

    def starting(self, while_waiting: Callable[[], None]) -> AbstractContextManager[int]:
        """Held by the one client that may start a daemon."""
        return locked(self._folder / "starting", while_waiting=while_waiting)

    def socket_of(self, daemon: str) -> str:
        return str(self._folder / f"{daemon}.sock")

    def enrol(self) -> tuple[str, Descriptor]:
        """An id for a new daemon, and the lock that shows it to be alive and takes its pid. Ids sort by age."""
        daemon = f"{time.time_ns():016x}"
        with self._alone():
            lock = try_lock(self._folder / f"{daemon}.lock")
            assert lock, "nobody else has this id"
            for file in self._sessions.iterdir():
                if time.time() - file.stat().st_mtime > KEEP_SECONDS:
                    file.unlink()
        return daemon, lock

    def living(self) -> dict[str, int]:
        """Each daemon's pid by its id, the oldest first; 0 while it starts. Removes what the dead have left."""
        with self._alone():
            return self._living()

    def claim(self, entry: Entry, daemon: str) -> tuple[bool, bool]:
        """Whether it is new to this daemon, and if so whether another has it. Raises Failure, once, if it was lost."""
        key = key_of(*entry)
        with self._alone():
            if (own := self._sessions / f"{key}.{daemon}").exists():
                return False, False
            others, living = list(self._sessions.glob(f"{key}.*")), self._living()
            if lost := [file for file in others if file.suffix[1:] not in living]:
                why = _read(lost[0]).get("why", KILLED)
                for file in lost:
                    file.unlink()
                error = f"The session {entry.name} has ended, because {why}. This command was not run."
                advice = "Its processes, /tmp and installs are gone. Call again, and a new session of that name starts."
                raise Failure("not_found", error, advice)
            _write(own, entry._asdict())
            return True, bool(others)

    def note(self, entry: Entry, daemon: str, is_held: bool) -> None:
        file = self._sessions / f"{key_of(*entry)}.{daemon}"
        with self._alone():
            if not is_held:
                file.unlink(missing_ok=True)
            elif file.exists():
                file.touch()
            else:
                _write(file, entry._asdict())

    def explain(self, why: Callable[[dict[str, Any]], str | None], daemon: str = "*") -> int:
        """Notes why sessions have ended, where `why` says so, and returns how many they are."""
        with self._alone():
            ended = [(file, entry, reason) for file, entry in self._entries(f"*.{daemon}") if (reason := why(entry))]
            for file, entry, reason in ended:
                _write(file, entry | {"why": reason})
        return len(ended)

    def _alone(self) -> AbstractContextManager[int]:
        return locked(self._folder / "register")

    def _living(self) -> dict[str, int]:
        living = {}
        for file in sorted(self._folder.glob("*.lock")):
            if (lock := try_lock(file)) is None:
                living[file.stem] = int(file.read_bytes() or 0)
            else:
                file.with_suffix(".sock").unlink(missing_ok=True)
                file.unlink()
                lock.close()
        return living

    def _entries(self, pattern: str) -> Iterator[tuple[Path, dict[str, Any]]]:
        return ((file, entry) for file in list(self._sessions.glob(pattern)) if (entry := _read(file)))


def _write(file: Path, entry: dict[str, Any]) -> None:
    file.write_text(json.dumps(entry | {"format": FORMAT}))


def _read(file: Path) -> dict[str, Any]:
    """Empty if it is cut short or of a later format. That it exists is enough to say that a session was lost."""
    with suppress(ValueError):
        if isinstance(entry := json.loads(file.read_bytes()), dict) and entry.get("format") == FORMAT:
            return entry
    return {}
