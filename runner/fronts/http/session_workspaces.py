"""The folders of remote sessions. Each stays while its session lives, and for `keep_files_for` after its last use."""

import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from runner.base.failure import Failure
from runner.base.nofollow import status_of
from runner.base.progress_monitor import cancelled
from runner.base.result import Result
from runner.base.words import clipped
from runner.call.host import REMOTE_SCOPE
from runner.call.request import Caller
from runner.fronts.http.service import Service
from runner.fronts.http.workspaces import check_names, digest_of, unfit
from runner.records.memory.protocol import RECEIPT_SECONDS
from runner.staging.apply import apply_changes
from runner.staging.changes import Change, ChangeSet
from runner.staging.quota import Quota
from runner.staging.stamps import stamp_of

MOST_FOR_A_USER = 8
MOST_REMEMBERED = 10_000


class _Key(NamedTuple):
    user: str | None
    conversation: str | None
    name: str


class SessionWorkspace:
    def __init__(self, service: Service) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="session-", dir=service.folder))
        self._service, self._quota = service, Quota(str(self.folder), service.workspace_bounds, _TO_MAKE_ROOM)
        self.runner = service.runner_in(self.folder, self._quota)
        self.turn = threading.Lock()
        self.requests, self.used, self.has_served = 0, time.monotonic(), False
        self._spent_keys: dict[str, float] = {}
        """Each with the time until which it is answered from its receipt."""

    def run(self, files: dict[str, bytes], idempotency_key: str | None, command: Callable[[], Result]) -> Result:
        """A repeated request brings its files again, and they must not undo what was done since. Raises Failure."""
        now, self.runner._uploads = time.time(), digest_of(files)
        self._spent_keys = {key: until for key, until in self._spent_keys.items() if until > now}
        if idempotency_key not in self._spent_keys:
            self._fill(files)
        files.clear()  # so that a command which waits does not keep them in memory
        result = command()
        self.has_served |= "start" in result.meta
        if idempotency_key and result.status == "success":
            self._spent_keys.setdefault(idempotency_key, now + RECEIPT_SECONDS)
        return result

    def _fill(self, files: Mapping[str, bytes]) -> None:
        """Like a call's changes, since commands may have left links here."""
        check_names(files)
        home = self._service.host().home
        with closing(ChangeSet(home.state_folder("spool"), 2**62)) as changes:
            for name, content in files.items():
                changes.add(self._change(name, len(content)), [content])
            if accepted := [change for _, change in sorted(changes.changes.items())]:
                with self._quota.room_for(accepted):
                    apply_changes(accepted, changes, str(self.folder), home)

    def _change(self, name: str, size: int) -> Change:
        try:
            seen = stamp_of(status_of(path := str(self.folder / name)))
        except OSError as error:
            raise unfit(name, error.strerror) from None
        if seen and seen.is_folder:
            raise unfit(name, "a folder has that name")
        return Change(path, "file", seen, mode=0o644, size=size)

    def follow_skills(self) -> None:
        if not self._service.has_current_skills(self.runner):
            self.runner.close()
            self.runner = self._service.runner_in(self.folder, self._quota)

    def discard(self) -> None:
        self.runner.close()
        shutil.rmtree(self.folder, ignore_errors=True)


_TO_MAKE_ROOM = "Remove files with a command and call again, or use another session."


class SessionWorkspaces:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._kept: dict[_Key, SessionWorkspace] = {}
        self._gone: dict[_Key, None] = {}
        """Those that have yet to say so."""
        self._lock = threading.Lock()

    @contextmanager
    def lease(self, name: str, caller: Caller, cancel: threading.Event) -> Iterator[SessionWorkspace]:
        """To one request at a time, so that the files that it gets are its own. Raises Failure."""
        workspace = self._take(key := _Key(caller.user, caller.conversation, name))
        try:
            while not workspace.turn.acquire(timeout=0.05):
                if cancel.is_set():
                    raise cancelled()
            try:
                workspace.follow_skills()
                yield workspace
            finally:
                workspace.turn.release()
        finally:
            with self._lock:
                workspace.requests, workspace.used = workspace.requests - 1, time.monotonic()
                if not (workspace.has_served or workspace.requests):
                    self._kept.pop(key).discard()

    def _take(self, key: _Key) -> SessionWorkspace:
        with self._lock:
            if key in self._gone:
                del self._gone[key]
                error = f"The session {clipped(key.name)} has ended, and its files are gone. Nothing was run."
                raise Failure("not_found", error, "Call again with its files, to start a new one.")
            if key not in self._kept:
                self._make_room(key.user)
                self._kept[key] = SessionWorkspace(self._service)
            self._kept[key].requests += 1
            return self._kept[key]

    def _make_room(self, user: str | None) -> None:
        if sum(key.user == user for key in self._kept) < MOST_FOR_A_USER:
            return
        if not (ended := [key for key in self._ended() if key.user == user]):
            error = f"This caller already has {MOST_FOR_A_USER} sessions."
            raise Failure("busy", error, "End one with DELETE /v1/sessions/NAME.", retryable=False)
        self._drop(min(ended, key=lambda key: self._kept[key].used))

    def _live(self) -> list[dict[str, Any]]:
        return self._service.runner.services.sessions.described(REMOTE_SCOPE, None)

    def _ended(self) -> list[_Key]:
        live = {session["workspace"] for session in self._live()}
        return [key for key, each in self._kept.items() if not each.requests and str(each.folder) not in live]

    def _drop(self, key: _Key) -> None:
        self._kept.pop(key).discard()
        self._gone[key] = None
        if len(self._gone) > MOST_REMEMBERED:
            del self._gone[next(iter(self._gone))]

    def tidy(self) -> None:
        oldest = time.monotonic() - self._service.settings.keep_files_for
        with self._lock:
            for key in self._ended() if self._kept else ():
                if self._kept[key].used < oldest:
                    self._drop(key)

    def described(self, user: str | None) -> list[dict[str, Any]]:
        with self._lock:
            folders = {str(each.folder) for key, each in self._kept.items() if key.user == user}
        return [
            {field: value for field, value in session.items() if field not in ("source", "workspace")}
            for session in self._live()
            if session["workspace"] in folders
        ]

    def end(self, name: str, caller: Caller) -> None:
        """Raises Failure."""
        with self._lock:
            if not (workspace := self._kept.get(key := _Key(caller.user, caller.conversation, name))):
                raise Failure("not_found", f"This caller has no session {clipped(name)}.", "See /v1/sessions.")
            if workspace.requests:
                raise Failure("conflict", "A command of that session is still open.", "Wait for it, or cancel it.")
            del self._kept[key]
        self._service.runner.services.sessions.end(name, str(workspace.folder), None)
        workspace.discard()
