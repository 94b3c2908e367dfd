"""For `reuse: fork`: puts scratch space back as the imports left it."""

from __future__ import annotations

import os
import stat

from .files import walk

MOST_BYTES = 8 * 2**20


class Baseline:
    def __init__(self, folders: list[str]) -> None:
        self.is_whole = False
        self._folders = folders
        self._tops: dict[str, os.stat_result] = {}
        self._mounts: set[str] = set()
        self._entries: list[tuple[str, os.stat_result, bytes]] = []

    def take(self) -> None:
        """Only the first time, before any grant has arrived."""
        if self._mounts:
            return
        points = (line.split()[1] for line in _content("/proc/self/mounts").splitlines())
        self._mounts = {os.fsdecode(point.decode("unicode_escape").encode("latin-1")) for point in points}
        mounted = (folder for folder in (*self._folders, "/dev/mqueue") if folder in self._mounts)
        self._tops = {folder: os.stat(folder) for folder in mounted if os.access(folder, os.W_OK)}
        room = MOST_BYTES
        try:
            for path, status in self._walk():
                room -= status.st_size
                if room < 0 or stat.S_IFMT(status.st_mode) not in (stat.S_IFDIR, stat.S_IFREG):
                    return
                self._entries.append((path, status, b"" if stat.S_ISDIR(status.st_mode) else _content(path)))
        except OSError:
            return
        self.is_whole = True

    def _walk(self) -> list[tuple[str, os.stat_result]]:
        return [found for top in self._tops for found in walk(top, self._mounts)]

    def restore(self) -> None:
        """Raises OSError where that cannot be done, and then the sandbox is not used again."""
        for kind in ("shm", "sem", "msg"):
            if os.path.exists(table := f"/proc/sysvipc/{kind}") and _content(table).count(b"\n") > 1:
                raise OSError("the call left System V objects")
        found = self._walk()
        for folder in (*self._tops, *(path for path, status in found if stat.S_ISDIR(status.st_mode))):
            if not os.access(folder, os.W_OK) and not self._leads_to_a_mount(folder):
                os.chmod(folder, 0o700)
        for path, status in reversed(found):
            if not stat.S_ISDIR(status.st_mode):
                os.unlink(path)
            elif not self._leads_to_a_mount(path):
                os.rmdir(path)
        for path, status, content in self._entries:
            if stat.S_ISDIR(status.st_mode):
                os.makedirs(path, exist_ok=True)
            else:
                with open(path, "wb") as file:
                    file.write(content)
        for path, status in (*self._tops.items(), *(entry[:2] for entry in self._entries)):
            if status.st_uid == os.geteuid():
                os.chmod(path, stat.S_IMODE(status.st_mode))
                os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
        if not all(os.path.samestat(os.lstat(top), status) for top, status in self._tops.items()):
            raise OSError("the call moved a folder on the way to a mount")

    def _leads_to_a_mount(self, folder: str) -> bool:
        return any(mount.startswith(f"{folder}/") for mount in self._mounts)


def _content(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()
