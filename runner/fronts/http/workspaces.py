"""The folders that remote calls run in. A spare sandbox belongs to a path, so they are emptied and used again."""

import hashlib
import os
import shutil
import tempfile
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from runner.api import Runner
from runner.base.failure import Failure
from runner.base.progress_monitor import Monitor
from runner.base.store import key_of
from runner.base.words import clipped
from runner.call.prepare import warm
from runner.catalog.catalog import IN_WORKSPACE
from runner.fronts.http.service import Service
from runner.fronts.http.skills import in_catalog

MOST_IDLE = 64
MOST_LEVELS = 32
_SEARCHED = {Path(folder).parts[0] for folder in IN_WORKSPACE}


class Workspace(NamedTuple):
    skill: str
    folder: Path
    runner: Runner

    def fill(self, files: Mapping[str, bytes]) -> None:
        """Raises Failure."""
        self.runner._uploads = digest_of(files)
        check_names(files)
        for name, content in files.items():
            try:
                (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
                with open(self.folder / name, "xb") as file:
                    file.write(content)
            except OSError as error:
                raise unfit(name, error.strerror) from None

    def empty(self) -> None:
        for entry in list(os.scandir(self.folder)):
            (shutil.rmtree if entry.is_dir(follow_symlinks=False) else os.unlink)(entry.path)

    def discard(self) -> None:
        self.runner.close()
        shutil.rmtree(self.folder, ignore_errors=True)


class Workspaces:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._idle: list[Workspace] = []
        self._lock = threading.Lock()

    @contextmanager
    def lease(self, skill: str) -> Iterator[Workspace]:
        """An empty one that no other call has. It never waits, or a hanging skill could hold the others up."""
        workspace = self._take(skill) or self._make(skill)
        try:
            yield workspace
        finally:
            self._give_back(workspace)

    def warm_as_configured(self) -> None:
        """A skill that cannot be warmed says why when it is called."""
        host, monitor = self._service.host(), Monitor(cancel_signals=[self._service.stopping])
        for name in host.config.warm:
            with (
                suppress(Failure, OSError),
                self.lease(in_catalog(name, host)) as workspace,
                workspace.runner._using() as its_host,
            ):
                warm(workspace.skill, None, its_host, monitor, stays=True)

    def _take(self, skill: str) -> Workspace | None:
        """The one that served this skill last, since it has the spares."""
        with self._lock:
            for workspace in reversed(self._idle):
                if workspace.skill == skill and self._service.has_current_skills(workspace.runner):
                    self._idle.remove(workspace)
                    return workspace
        return None

    def _make(self, skill: str) -> Workspace:
        folder = Path(tempfile.mkdtemp(prefix="work-", dir=self._service.folder))
        return Workspace(skill, folder, self._service.runner_in(folder))

    def _give_back(self, workspace: Workspace) -> None:
        surplus: Workspace | None = workspace
        with suppress(OSError):  # what cannot be emptied is not used again
            workspace.empty()
            with self._lock:
                self._idle.append(workspace)
                surplus = self._idle.pop(0) if len(self._idle) > MOST_IDLE else None
        if surplus:
            surplus.discard()


def digest_of(files: Mapping[str, bytes]) -> str:
    return key_of(sorted((name, hashlib.sha256(each).digest()) for name, each in files.items()))


def check_names(names: Iterable[str]) -> None:
    for name in names:
        parts = name.split("/")
        if not name.isprintable() or {"", ".", ".."} & {*parts} or {"\\", ":"} & {*name} or parts[MOST_LEVELS:]:
            raise unfit(name, "it is not a plain relative path")
        if parts[0].casefold() in _SEARCHED:
            raise unfit(name, f"{parts[0]} is where skills are looked for")


def unfit(name: str, why: str | None) -> Failure:
    error = f"A file cannot be named '{clipped(name)}': {why}."
    return Failure("invalid_params", error, "Give it a name such as data/sales.csv.")
