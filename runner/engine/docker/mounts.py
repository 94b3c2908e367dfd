"""Large read grants, for a daemon that sees the very files that the runner does.

A folder becomes a read-only overlay, since through a plain mount its sockets could be reached and its credentials
seen. The daemon is given the folder that the runner has open, so no link that is swapped in can mislead it.
"""

import os
import shutil
import socket
import stat
import struct
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from runner.base.nofollow import reach
from runner.base.paths import within
from runner.engine.docker.spec import User
from runner.engine.protocol import replaced
from runner.images.daemon import LABEL
from runner.staging.view import Mount


def shares_our_files(address: str, info: dict[str, Any], folder: Path) -> bool:
    """Not so for Docker Desktop, a remote or rootless daemon, or a runner in a container of its own."""
    if sys.platform != "linux" or not address.startswith("unix://"):
        return False
    is_here = (info["Name"], info["KernelVersion"]) == (socket.gethostname(), os.uname().release)
    if not is_here or any(word in str(info["SecurityOptions"]) for word in ("userns", "rootless", "selinux")):
        return False
    try:
        with socket.socket(socket.AF_UNIX) as asking:
            asking.settimeout(1)
            asking.connect(address.removeprefix("unix://"))
            pid, user, _ = struct.unpack("iII", asking.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
        _white_out(folder / os.urandom(4).hex())  # not every kernel and file system allows one
        return user == 0 and _first_mount(pid) == _first_mount(os.getpid())
    except OSError:
        return False


def _first_mount(pid: int) -> bytes:
    """Mounts are numbered anew in each namespace."""
    with open(f"/proc/{pid}/mountinfo", "rb") as table:
        return table.readline()


def _white_out(path: Path) -> None:
    os.mknod(path, stat.S_IFCHR, 0)


def can_overlay(folder: str, masks: Path) -> bool:
    """An overlay shows no mount below it, and its layers may not lie inside each other."""
    from runner.engine.native.mounts import host_mounts

    below = (str(masks), *(mount.path for mount in host_mounts() if mount.path != folder))
    return not any(within(path, folder) for path in below)


class Mounted:
    """One sandbox's mounts, as the Engine API takes them."""

    def __init__(self, mounts: tuple[Mount, ...], workspace: str, masks: Path) -> None:
        self.files: dict[str, int] = {}
        """When each single file last changed. It is mounted by name, so the sandbox must be seen to have the same."""
        self.user = _reader_of(workspace) if mounts else User()
        self._masks = masks
        with ExitStack() as self._held:
            try:
                self.specs = [self._folder(mount) if mount.is_folder else self._file(mount.path) for mount in mounts]
            except (NotADirectoryError, FileNotFoundError):
                raise replaced() from None
            self._held = self._held.pop_all()

    def _file(self, path: str) -> dict[str, Any]:
        with reach(path) as place:
            if not (status := place.status()) or not stat.S_ISREG(status.st_mode):
                raise replaced()
        self.files[path] = status.st_ctime_ns
        return {"Type": "bind", "Source": path, "Target": path, "ReadOnly": True}

    def _folder(self, mount: Mount) -> dict[str, Any]:
        mask = Path(tempfile.mkdtemp(dir=self._masks))
        self._held.callback(shutil.rmtree, mask, ignore_errors=True)
        for hidden in (mask / name for name in mount.hidden):
            hidden.parent.mkdir(parents=True, exist_ok=True)
            _white_out(hidden)
        for name, source in mount.laid:
            (mask / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(source, mask / name)
            if os.geteuid() == 0:
                os.chown(mask / name, (status := os.stat(source)).st_uid, status.st_gid)
        for folder, _, _ in os.walk(mask):
            os.chmod(folder, 0o755)
        layers = ":".join(self._held_open(path) for path in (str(mask), mount.path))
        overlay = {"type": "overlay", "device": "overlay", "o": f"ro,nosuid,nodev,lowerdir={layers}"}
        volume = {"NoCopy": True, "Labels": {LABEL: "grant"}, "DriverConfig": {"Name": "local", "Options": overlay}}
        # The API refuses ReadOnly for a volume with no name. An overlay with no upper layer is read-only by nature.
        return {"Type": "volume", "Target": mount.path, "VolumeOptions": volume}

    def _held_open(self, folder: str) -> str:
        with reach(folder) as place:
            descriptor = place.open(os.O_PATH | os.O_DIRECTORY)
        self._held.callback(os.close, descriptor)
        return f"/proc/{os.getpid()}/fd/{descriptor}"

    def close(self) -> None:
        self._held.close()


def _reader_of(workspace: str) -> User:
    """Mounted files keep their owners, so the skill is whom the native engine would make it."""
    if os.geteuid() != 0:
        return User(os.geteuid(), os.getegid(), tuple(os.getgroups()))
    status = os.stat(workspace)
    return User(status.st_uid, status.st_gid)
