"""The files that remote calls wrote, kept for a while for whoever made the call."""

import os
import secrets
import shutil
import stat
import threading
import time
from pathlib import Path
from typing import BinaryIO, NamedTuple
from urllib.parse import quote

from runner.base.failure import Failure
from runner.base.nofollow import status_of
from runner.base.result import Result
from runner.fronts.http.service import Service

LEAST_BYTES = 4096
"""What even an empty file counts for."""


class _Kept(NamedTuple):
    place: Path
    size: int
    since: float


class OutputFiles:
    def __init__(self, service: Service) -> None:
        self._service, self._folder = service, service.folder / "produced"
        self._folder.mkdir()
        self._files: dict[tuple[str | None, str, str], _Kept] = {}
        """By user, call and name; the oldest first. No name from a request is ever read as a path."""
        self._size = 0
        self._lock = threading.Lock()

    def keep(self, result: Result, workspace: Path, user: str | None, leave: bool = False) -> None:
        """Moves or copies the result's files out of the workspace, and gives each that can be fetched its `url`."""
        if not result.files or result.meta.get("dry_run"):
            return
        trace_id, most = result.meta["trace_id"], self._service.settings.keep_files
        for file in () if result.meta.get("replayed") else result.files:
            path = os.path.normpath(workspace / file["path"])
            status = status_of(path) if Path(path).is_relative_to(workspace) else None
            if status and stat.S_ISREG(status.st_mode) and (size := max(status.st_size, LEAST_BYTES)) <= most:
                (shutil.copyfile if leave else os.rename)(path, place := self._folder / secrets.token_hex(16))
                with self._lock:
                    self._files[user, trace_id, file["path"]] = _Kept(place, size, time.monotonic())
                    self._size += size
        self.tidy()
        result.files = [
            file | {"url": f"/v1/calls/{trace_id}/files/{quote(file['path'], errors='replace')}"}
            if (user, trace_id, file["path"]) in self._files
            else file
            for file in result.files
        ]

    def open(self, user: str | None, trace_id: str, name: str) -> BinaryIO:
        """Raises Failure."""
        self.tidy()
        with self._lock:
            if kept := self._files.get((user, trace_id, name)):
                return kept.place.open("rb")
        raise Failure("not_found", "No such file is kept for this caller.", "Use a `url` from a recent result.")

    def tidy(self) -> None:
        settings = self._service.settings
        with self._lock:
            while self._files:
                key, oldest = next(iter(self._files.items()))
                if self._size <= settings.keep_files and time.monotonic() < oldest.since + settings.keep_files_for:
                    break
                self._size -= self._files.pop(key).size
                oldest.place.unlink(missing_ok=True)
