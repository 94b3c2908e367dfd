"""Reviewed changes of a call and of those that it made, which are applied together or not at all."""

import sys
import threading
from pathlib import Path
from typing import Any

from runner.base.failure import Failure
from runner.base.paths import shown
from runner.staging.changes import Change, ChangeSet


class Held:
    def __init__(self, spool_folder: Path, workspace: str) -> None:
        self.files: list[dict[str, Any]] = []
        self.changes = ChangeSet(spool_folder, sys.maxsize)  # each call was held to its own limit
        self._workspace = workspace
        self._lock = threading.Lock()

    @property
    def accepted(self) -> list[Change]:
        return [change for _, change in sorted(self.changes.changes.items())]

    def add(self, accepted: list[Change], source: ChangeSet, files: list[dict[str, Any]]) -> None:
        """None of the calls sees what another has changed, so two that change one path are in conflict."""
        with self._lock:
            held = self.changes.changes
            folders = {(path, change.mode) for path, change in held.items() if change.kind == "folder"}
            new = [
                change for change in accepted if change.kind != "folder" or (change.path, change.mode) not in folders
            ]
            twice = next((change.path for change in new if change.path in held), None)
            if clash := twice or _first_clash(new, list(held.values())) or _first_clash(list(held.values()), new):
                error = f"Two skills in one call changed {shown(clash, self._workspace)}, each unseen by the other."
                raise Failure("conflict", error, "Have one of them make the change.", fix_by="author", retryable=False)
            before = dict(held)
            try:
                for change in new:
                    self.changes.add(change, source.content_of(change))
            except Failure:
                self.changes.changes = before
                raise
            self.files += files

    def close(self) -> None:
        self.changes.close()


def _first_clash(changes: list[Change], others: list[Change]) -> str | None:
    """A path in `changes` that is, or lies below, one that `others` make anything but a folder."""
    taken = {change.path for change in others if change.kind != "folder"}
    for change in changes if taken else ():
        if not taken.isdisjoint(map(str, (change.path, *Path(change.path).parents))):
            return change.path
    return None
