"""Where a path will lead once a set of changes is applied."""

import errno
import os

from runner.policy.grant import Grant
from runner.staging.changes import ChangeSet

MAX_HOPS = 40


class Links:
    def __init__(self, changes: ChangeSet, grant: Grant) -> None:
        self._changes = changes.changes
        self._grant = grant
        self._ends: dict[str, str | None] = {}  # or many links into one long chain would stall the runner

    def end_of(self, path: str, hops: int = 0) -> str:
        """Like `realpath`, through the set's own links as well as the host's. Raises OSError for a loop."""
        if hops > MAX_HOPS:
            raise OSError(errno.ELOOP, "too many links", path)
        end = "/"
        for part in path.split("/"):
            step = os.path.normpath(os.path.join(end, part))
            if step not in self._ends and (target := self._target(step)):
                self._ends[step] = None  # met again on its own way, it is a loop
                self._ends[step] = self.end_of(os.path.join(end, target), hops + 1)
            if (known := self._ends.get(step, step)) is None:
                raise OSError(errno.ELOOP, "the links form a loop", path)
            end = known
        return end

    def _target(self, path: str) -> str:
        """Empty for what is no link."""
        change = self._changes.get(path)
        if change and (change.kind == "link" or os.path.islink(path)) and self._grant.can_change(path):
            return change.target
        return os.readlink(path) if os.path.islink(path) else ""
