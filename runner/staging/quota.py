"""How much a workspace may hold that a server keeps for a user. Nothing leaves it unless that user says so."""

import os
import stat
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from runner.base.failure import Failure
from runner.base.paths import within
from runner.base.units import size_text
from runner.base.words import clipped
from runner.staging.changes import Change

DELETE_TOOL = "delete_workspace_files"
MOST_NAMED = 20
_BY_THE_TOOL = f"Delete what the user no longer needs with {DELETE_TOOL} and call again, or ask for less."


class Amount(NamedTuple):
    bytes: int
    files: int
    """Folders and links count too."""

    def __str__(self) -> str:
        return f"{size_text(self.bytes)} in {self.files:,} files and folders"


class Quota:
    """Safe to use from many threads. Every change to the folder goes through it."""

    def __init__(self, folder: str, most: Callable[[], Amount], advice: str = _BY_THE_TOOL) -> None:
        self.folder = folder
        self._most, self._advice = most, advice
        self._lock = threading.Lock()

    @contextmanager
    def room_for(self, changes: Iterable[Change]) -> Iterator[None]:
        """Apply them inside. What adds nothing always fits, also after the operator has lowered the quota."""
        most = self._most()
        with self._lock:
            now = self._sizes()
            then = now.copy()
            for change in changes:
                if change.kind == "deleted":
                    then.pop(change.path, None)
                elif within(change.path, self.folder) and change.path != self.folder:
                    then[change.path] = change.size
            used, wanted = _amount(now), _amount(then)
            if wanted.bytes > max(most.bytes, used.bytes) or wanted.files > max(most.files, used.files):
                error = f"Your workspace may hold {most}. This call would bring it to {wanted}, so no file has changed."
                raise Failure("disk_limit", error, self._advice, details=self._described(now, most))
            yield

    def describe(self) -> dict[str, Any]:
        most = self._most()
        with self._lock:
            return self._described(self._sizes(), most)

    def delete(self, names: Iterable[str]) -> int:
        """How many entries went. A name is only looked up among those found, so none leads out or through a link."""
        with self._lock:
            present = self._sizes()
            chosen = {os.path.normpath(os.path.join(self.folder, name)): name for name in names}
            for path, name in chosen.items():
                if not name or (path not in present and path != self.folder):
                    error = f"Your workspace has no '{clipped(name)}', so nothing was deleted."
                    raise Failure("not_found", error, "Call with no paths to see what is largest in it.")
            doomed = {self.folder} & chosen.keys()
            for path in present:
                if path in chosen or os.path.dirname(path) in doomed:
                    doomed.add(path)
            doomed.discard(self.folder)
            for path in sorted(doomed, reverse=True):
                (os.rmdir if stat.S_ISDIR(os.lstat(path).st_mode) else os.unlink)(path)
            return len(doomed)

    def _sizes(self) -> dict[str, int]:
        """By path, each folder before what it holds."""
        sizes, folders = {}, [self.folder]
        while folders:
            for entry in list(os.scandir(folders.pop())):
                mode, size = (status := entry.stat(follow_symlinks=False)).st_mode, status.st_size
                sizes[entry.path] = size if stat.S_ISREG(mode) else 0
                if stat.S_ISDIR(mode):
                    folders.append(entry.path)
                    if mode & stat.S_IRWXU != stat.S_IRWXU:  # what a skill closed must still be counted and deleted
                        os.chmod(entry.path, stat.S_IMODE(mode) | stat.S_IRWXU)
        return sizes

    def _described(self, sizes: dict[str, int], most: Amount) -> dict[str, Any]:
        """The largest are those at the top that take the greatest share of either bound."""
        held, count = Counter[str](), Counter[str]()
        for path, size in sizes.items():
            top = path[len(self.folder) + 1 :].partition(os.sep)[0]
            held[top] += size
            count[top] += 1
        largest = sorted(count, key=lambda top: (-max(held[top] / most.bytes, count[top] / most.files), top))
        return {
            "used": _amount(sizes)._asdict(),
            "limit": most._asdict(),
            "largest": [{"path": top, "bytes": held[top], "files": count[top]} for top in largest[:MOST_NAMED]],
        }


def _amount(sizes: dict[str, int]) -> Amount:
    return Amount(sum(sizes.values()), len(sizes))
