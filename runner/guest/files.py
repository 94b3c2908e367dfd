"""The sandbox's half of staging by copy: puts granted files in place, and reports what became of them."""

from __future__ import annotations

import os
import stat

from .checksums import Checksums

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from .link import Link


def walk(top: str, skipped: set[str], device: int | None = None) -> Iterator[tuple[str, os.stat_result]]:
    """Everything below `top`, or all that is on `device`, parents first.

    Only right while the skill's processes are gone or stopped.
    """
    pending = [top]
    while pending:
        folder = pending.pop()
        _make_usable(folder, os.R_OK | os.X_OK)
        for entry in list(os.scandir(folder)):
            if entry.path not in skipped and device in (None, (status := entry.stat(follow_symlinks=False)).st_dev):
                yield entry.path, status
                if stat.S_ISDIR(status.st_mode):
                    pending.append(entry.path)


def _make_usable(path: str, how: int) -> None:
    if not os.access(path, how):
        os.chmod(path, os.stat(path).st_mode | (0o500 if how & os.X_OK else 0o400))


def looks_of(status: os.stat_result) -> tuple[int, ...]:
    if stat.S_ISDIR(status.st_mode):
        return (status.st_mode,)
    return status.st_mode, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


class StagedFiles:
    def __init__(self) -> None:
        self._roots: list[str] = []
        self._mounts: set[str] = set()
        self._before: dict[str, tuple[int, ...]] = {}
        self._origins: dict[tuple[int, int], str] = {}
        self._folders: list[dict[str, Any]] = []
        self._latest = ""
        self.checksums = Checksums()

    def put(self, entry: dict[str, Any], content: bytes) -> None:
        path = entry["path"]
        if path != self._latest and os.path.lexists(path) and not os.path.isdir(path):  # made while the skill loaded
            os.unlink(path)
        is_new, self._latest = path != self._latest, path
        if entry["type"] == "folder":
            os.makedirs(path, exist_ok=True)
            self._folders.append(entry)
            return
        if entry["type"] == "link":
            os.symlink(entry["target"], path)
        else:
            with open(path, "ab") as file:
                file.write(content)
            self.checksums.add(path, content, is_new, accessed=entry.get("modified"))
        _make_look_like(entry)

    def seal(self, roots: list[str], mounts: list[str]) -> None:
        """Notes how everything looks before the call."""
        for entry in self._folders:  # only now, since filling a folder changes its time
            try:  # noqa: SIM105
                _make_look_like(entry)
            except OSError:  # a root may be the engine's, and then the skill cannot change it either
                pass
        self._mounts = set(mounts) | set(roots)
        self._roots = [root for root in roots if root not in mounts]
        self._note_all()

    def _note_all(self) -> None:
        self._before, self._origins = {}, {}
        for path, status in self._walk():
            self._note(path, status)
        self.checksums.keep_only(self._before)

    def _note(self, path: str, status: os.stat_result) -> None:
        self._before[path], self._origins[status.st_dev, status.st_ino] = looks_of(status), path

    def _walk(self) -> Iterator[tuple[str, os.stat_result]]:
        for root in filter(os.path.isdir, self._roots):
            yield root, os.stat(root)
            yield from walk(root, self._mounts)

    def has_changes(self) -> bool:
        self.checksums.date_unseen_writes(lambda path, status: self._before.get(path) == looks_of(status))
        count = 0
        try:
            for count, (path, status) in enumerate(self._walk(), 1):  # noqa: B007
                if self._before.get(path) != looks_of(status):
                    return True
        except OSError:
            return True
        return count != len(self._before)

    def report(self, host: Link, with_content: bool) -> None:
        gone = dict(self._before)
        try:
            for path, status in self._walk():
                if gone.pop(path, None) != looks_of(status):
                    _report_one(host, path, status, self._origins.get((status.st_dev, status.st_ino)))
                    if with_content and stat.S_ISREG(status.st_mode):
                        _make_usable(path, os.R_OK)
                        for content in self.checksums.read(path):
                            host.send("content", content)
        except OSError as error:
            host.send("done", problem=error.strerror)
            return
        for path in gone:
            host.send("change", path=path, type="deleted")
        host.send("done")


def _make_look_like(entry: dict[str, Any]) -> None:
    if "mode" in entry:  # a file's last piece has it
        if entry["type"] != "link":
            os.chmod(entry["path"], entry["mode"])
        os.utime(entry["path"], ns=(entry["modified"], entry["modified"]), follow_symlinks=False)


def _report_one(host: Link, path: str, status: os.stat_result, origin: str | None) -> None:
    change: dict[str, Any] = {"path": path, "mode": stat.S_IMODE(status.st_mode), "modified": status.st_mtime_ns}
    change |= {"origin": origin} if origin else {}
    if stat.S_ISLNK(status.st_mode):
        host.send("change", type="link", target=os.readlink(path), **change)
    elif not stat.S_ISREG(status.st_mode):
        host.send("change", type="folder" if stat.S_ISDIR(status.st_mode) else "special", **change)
    else:
        host.send("change", type="file", size=status.st_size, **change)
