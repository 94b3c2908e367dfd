"""Attaches large granted files and folders to a running sandbox. Works from the scratch file system."""

from __future__ import annotations

import errno
import os
import stat

from . import kernel

REPLACED = "it was replaced while the call started"
IN_THE_WAY = "the skill put something in its place"
_PLAIN = kernel.MOUNT_ATTR_NOSUID | kernel.MOUNT_ATTR_NODEV


class Attached:
    def __init__(self, ours: int, its: int, stage: str, owner: tuple[int, int]) -> None:
        """`ours` is the mount namespace in which the host is seen, and `its` the sandbox's."""
        self._ours, self._its, self._stage, self._owner = ours, its, stage, owner
        self._overlays: dict[str, int] = {}
        self._go_home()

    def _go_home(self) -> None:
        kernel.setns(self._ours, kernel.CLONE_NEWNS)
        os.chdir(self._stage)

    def replace(self, mounts: list[tuple[str, bool, list[str], list[str], list[list[str]]]]) -> None:
        """The changes to mount N gather in `N/upper`."""
        if self._overlays:
            self._take_away()
        trees = [
            _overlay(str(number), path, hidden, added, laid, self._owner) if is_folder else _file(path)
            for number, (path, is_folder, hidden, added, laid) in enumerate(mounts)
        ]
        kernel.setns(self._its, kernel.CLONE_NEWNS)
        for number, (tree, (path, is_folder, *_)) in enumerate(zip(trees, mounts, strict=True)):
            place = _reach(path, is_folder, make_for=self._owner)
            kernel.move_mount(tree, place)
            os.close(place)
            self._overlays.update({str(number): tree}) if is_folder else os.close(tree)
        self._go_home()

    def forget_names(self) -> None:
        """Mounting again, with the same options, empties the kernel's cache of them."""
        for name in self._overlays:
            kernel.mount(None, f"{name}/merged", None, kernel.MS_REMOUNT | kernel.MS_NOSUID | kernel.MS_NODEV)

    def _take_away(self) -> None:
        import shutil

        kernel.setns(self._its, kernel.CLONE_NEWNS)
        for tree in self._overlays.values():
            os.fchdir(tree)  # wherever the skill has moved it
            kernel.unmount(".")
            os.close(tree)
        self._go_home()
        for name in self._overlays:
            kernel.unmount(f"{name}/merged")
            shutil.rmtree(name)
        self._overlays = {}


def probe(folder: str) -> str:
    """What an overlay on `folder` is good for. Some kernels cannot replace a folder in one."""
    try:
        tree = _overlay("probe", folder, [], [".runner-probe/inner"], [], (-1, -1))
    except OSError:
        return "nothing"
    try:
        os.rmdir(".runner-probe/inner", dir_fd=tree)
        os.rmdir(".runner-probe", dir_fd=tree)
        os.mkdir(".runner-probe", dir_fd=tree)
    except OSError:
        return "reading"
    return "writing"


def _file(path: str) -> int:
    file = _reach(path, is_folder=False)
    tree = kernel.open_tree(file)
    kernel.mount_setattr(tree, _PLAIN | kernel.MOUNT_ATTR_RDONLY)
    os.close(file)
    return tree


def _overlay(
    name: str, path: str, hidden: list[str], added: list[str], laid: list[list[str]], owner: tuple[int, int]
) -> int:
    """Also for reading alone: a socket or a FIFO seen through an overlay is not the host's."""
    lower = _reach(path, is_folder=True)
    for part in ("mask", "upper", "work", "merged"):
        os.makedirs(f"{name}/{part}", exist_ok=True)
    _look_like(os.fstat(lower), f"{name}/upper")
    for folder in [*added, *map(os.path.dirname, [*hidden, *(each for each, _ in laid)])]:
        _add_folder(folder, f"{name}/mask", lower, owner)
    for each in hidden:  # a whiteout holds even when the host saves the file anew
        os.mknod(f"{name}/mask/{each}", stat.S_IFCHR, 0)
    for each, source in laid:
        _copy(source, f"{name}/mask/{each}")
    layers = f"lowerdir={name}/mask:/proc/self/fd/{lower},upperdir={name}/upper,workdir={name}/work,userxattr"
    kernel.mount("overlay", f"{name}/merged", "overlay", kernel.MS_NOSUID | kernel.MS_NODEV, layers)
    merged = os.open(f"{name}/merged", os.O_PATH)
    tree = kernel.open_tree(merged)
    os.close(merged)
    os.close(lower)
    return tree


def _copy(source: str, path: str) -> None:
    with open(source, "rb") as original, open(path, "xb") as copy:
        copy.writelines(iter(lambda: original.read(2**20), b""))
        status = os.fstat(original.fileno())
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    _look_like(status, path)


def _add_folder(name: str, layer: str, lower: int, owner: tuple[int, int]) -> None:
    parts = name.split("/")
    for folder in ("/".join(parts[:count]) for count in range(1, len(parts) + 1)):
        if not os.path.isdir(f"{layer}/{folder}"):
            os.mkdir(f"{layer}/{folder}")
            try:
                _look_like(os.stat(folder, dir_fd=lower, follow_symlinks=False), f"{layer}/{folder}")
            except FileNotFoundError:
                os.chown(f"{layer}/{folder}", *owner)


def _look_like(host: os.stat_result, folder: str) -> None:
    """The topmost layer that has a folder decides its owner and mode."""
    os.chmod(folder, stat.S_IMODE(host.st_mode))
    if os.geteuid() == 0:
        os.chown(folder, host.st_uid, host.st_gid)


def _reach(path: str, is_folder: bool, make_for: tuple[int, int] | None = None) -> int:
    """Opens `path` without following a link, then checks what was opened. Can make what is missing."""
    place, parts = os.open("/", os.O_PATH), path.strip("/").split("/")
    for count, part in enumerate(parts, 1):
        kind = stat.S_IFDIR if is_folder or count < len(parts) else stat.S_IFREG
        if make_for and not os.access(part, os.F_OK, dir_fd=place, follow_symlinks=False):
            os.mkdir(part, dir_fd=place) if kind == stat.S_IFDIR else os.mknod(part, dir_fd=place)
            os.chown(part, *make_for, dir_fd=place, follow_symlinks=False)
        parent, place = place, os.open(part, os.O_PATH | os.O_NOFOLLOW, dir_fd=place)
        os.close(parent)
        if stat.S_IFMT(os.fstat(place).st_mode) != kind:
            raise OSError(errno.ESTALE, IN_THE_WAY if make_for else REPLACED, path)
    return place
