"""A session's granted files, which are renewed while the skill's own files and processes are there."""

from __future__ import annotations

import os
import stat

from .files import StagedFiles, looks_of
from .lines import tried

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .link import Link

_FOLDER = os.O_PATH | os.O_DIRECTORY | os.O_NOFOLLOW
_WRITING = os.O_WRONLY | os.O_NOFOLLOW | os.O_NONBLOCK


class LiveFiles(StagedFiles):
    """A stopped process can have itself woken, so no link is followed: through one it could reach what is ours."""

    def __init__(self) -> None:
        super().__init__()
        self.problem = ""
        self.is_first = True
        self._touched: set[str] = set()
        self._removed: set[str] = set()

    def put(self, entry: dict[str, Any], content: bytes) -> None:
        if self.is_first:
            super().put(entry, content)
        else:
            self._in_its_folder(entry["path"], lambda folder, name: self._put(folder, name, entry, content))

    def refuse_if_in_use(self, moved: set[str], in_use: set[str]) -> None:
        """An overlay holds on to such a folder of the host's, and can neither remove it nor show its successor."""
        if both := moved & in_use:
            self.problem = self.problem or f"{min(both)} was moved or removed while a process used it"

    def clashes(self, put: set[str], removed: set[str]) -> set[str]:
        """Those at which, or below which, there is a change still to be reported. Both may remove a name."""
        try:
            now = {path: looks_of(status) for path, status in self._walk()}
        except OSError:
            return put | removed
        found = {path for path in put if now.get(path) != self._before.get(path)}
        for path in (path for path, looks in now.items() if looks != self._before.get(path)):
            while path and path not in removed:
                path = path.rpartition("/")[0]
            found.add(path)
        return found - {""}

    def remove(self, path: str, conceal: bool) -> None:
        """`conceal` is for a name that the host has, under an overlay that may not have noticed yet."""
        if conceal:
            self._in_its_folder(path, lambda folder, name: tried(lambda: os.mknod(name, dir_fd=folder)), makes=False)
        self._in_its_folder(path, _remove, makes=False)
        self._removed.add(path)

    def _in_its_folder(self, path: str, step: Any, makes: bool = True) -> None:
        *parents, name = path.strip("/").split("/")
        folder = os.open("/", _FOLDER)
        try:
            for parent in parents:
                if not _is_folder(folder, parent):
                    if not makes:
                        return
                    _remove(folder, parent)
                    _retried(folder, lambda: os.mkdir(parent, dir_fd=folder))  # noqa: B023
                folder, above = os.open(parent, _FOLDER, dir_fd=folder), folder
                os.close(above)
            step(folder, name)
        except (OSError, RecursionError) as error:
            self.problem = self.problem or f"{path}: {getattr(error, 'strerror', 'too deep')}"
        finally:
            os.close(folder)

    def _put(self, folder: int, name: str, entry: dict[str, Any], content: bytes) -> None:
        path = entry["path"]
        is_new, self._latest = path != self._latest, path
        self._touched.add(path)
        if entry["type"] == "folder":
            if not _is_folder(folder, name):
                _remove(folder, name)
                _retried(folder, lambda: os.mkdir(name, dir_fd=folder))
            if "mode" in entry:
                tried(_set_mode, folder, name, entry["mode"])  # a root may be the engine's
            return
        if entry["type"] == "link":
            _remove(folder, name)
            _retried(folder, lambda: os.symlink(entry["target"], name, dir_fd=folder))
        else:
            descriptor = _emptied(folder, name) if is_new else os.open(name, _WRITING | os.O_APPEND, dir_fd=folder)
            with open(descriptor, "wb") as file:
                file.write(content)
                self.checksums.add(path, content, is_new)
                if "mode" in entry:
                    os.chmod(descriptor, entry["mode"])
        if "modified" in entry:
            os.utime(name, ns=(entry["modified"], entry["modified"]), dir_fd=folder, follow_symlinks=False)

    def renew(self, roots: list[str], mounts: list[str], is_alone: bool) -> None:
        """With other processes there, all that they changed since the last report is still to be reported."""
        if self.is_first or is_alone:
            self.seal(roots, mounts)
        else:
            gone = tuple(f"{path}/" for path in self._removed)
            self._before = {path: looks for path, looks in self._before.items() if not f"{path}/".startswith(gone)}
            for path, status in self._walk() if self._touched else ():
                if path in self._touched:
                    self._note(path, status)
        self.is_first, self._latest, self._folders = False, "", []
        self._touched, self._removed = set(), set()

    def report(self, host: Link, with_content: bool) -> None:
        super().report(host, with_content)
        if not self.is_first:  # else no second command comes
            self._note_all()

    def unsettle(self, paths: list[str]) -> None:
        """They are reported again, changed or not."""
        self._before |= dict.fromkeys(paths, ())


def _is_folder(folder: int, name: str) -> bool:
    try:
        return stat.S_ISDIR(os.lstat(name, dir_fd=folder).st_mode)
    except FileNotFoundError:
        return False


def _set_mode(folder: int, name: str, mode: int) -> None:
    inner = os.open(name, _FOLDER, dir_fd=folder)
    try:
        if stat.S_IMODE(os.fstat(inner).st_mode) != mode or not os.access(name, os.R_OK | os.X_OK, dir_fd=folder):
            os.chmod(f"/proc/self/fd/{inner}", mode)
    finally:
        os.close(inner)


def _retried(folder: int, change: Any) -> Any:
    """The folder may be closed to its owner."""
    try:
        return change()
    except PermissionError:
        os.chmod(f"/proc/self/fd/{folder}", (mode := stat.S_IMODE(os.fstat(folder).st_mode)) | 0o700)
        try:
            return change()
        finally:
            os.chmod(f"/proc/self/fd/{folder}", mode)


def _emptied(folder: int, name: str) -> int:
    """In place where that can be, for a process that has it open."""
    status = tried(lambda: os.lstat(name, dir_fd=folder))
    is_plain = status and stat.S_ISREG(status.st_mode) and status.st_nlink == 1 and status.st_uid == os.getuid()
    if is_plain and (descriptor := tried(lambda: os.open(name, _WRITING | os.O_TRUNC, dir_fd=folder))):
        return int(descriptor)
    _remove(folder, name)
    return int(_retried(folder, lambda: os.open(name, _WRITING | os.O_CREAT | os.O_EXCL, 0o644, dir_fd=folder)))


def _remove(folder: int, name: str) -> None:
    if not _is_folder(folder, name):
        if os.access(name, os.F_OK, dir_fd=folder, follow_symlinks=False):
            _retried(folder, lambda: os.unlink(name, dir_fd=folder))
        return
    if not os.access(name, os.R_OK | os.W_OK | os.X_OK, dir_fd=folder):
        _set_mode(folder, name, 0o700)
    inner = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder)
    try:
        for each in os.listdir(inner):
            _remove(inner, each)
    finally:
        os.close(inner)
    _retried(folder, lambda: os.rmdir(name, dir_fd=folder))
