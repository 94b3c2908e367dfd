"""Builds a sandbox's root from the runner's plan, and leaves the host behind."""

from __future__ import annotations

import os

from . import kernel
from .identity import write_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_READ_ONLY = kernel.MOUNT_ATTR_RDONLY | kernel.MOUNT_ATTR_NOSUID
_PLAIN = kernel.MS_NOSUID | kernel.MS_NODEV
_TERMINALS = "newinstance,ptmxmode=666,mode=600,max=32"
"""Few, since all sandboxes and containers of a host draw on one pool."""
_SHOWN_IN_PROC = frozenset(
    {"self", "thread-self", "mounts", "net", "sys", "sysvipc", "1"}
    | {"cpuinfo", "filesystems", "loadavg", "meminfo", "stat", "uptime", "version", "vmstat"}
)


def build_root(plan: dict[str, Any]) -> None:
    """Starts in the scratch file system."""
    kernel.mount(None, "/", None, kernel.MS_REC | kernel.MS_PRIVATE)
    os.mkdir("root")
    kernel.mount("root", "root", "tmpfs", _PLAIN, "mode=755,size=4m")
    _make(os.mkdir, "root/.runner/nothing")
    for number, (kind, path, source) in enumerate(plan["root"]):
        target = "root" + path
        if kind == "writable":
            os.mkdir(source := f"writable-{number}")
            os.chown(source, *plan["owner"])
        if kind == "link":
            _make(lambda place, text=source: os.symlink(text, place), target)  # type: ignore[misc]
        elif kind == "text":
            _make(lambda place, text=source: write_file(place, text), target)  # type: ignore[misc]
        elif kind == "terminals":
            _make(os.mkdir, target)
            kernel.mount("devpts", target, "devpts", kernel.MS_NOSUID | kernel.MS_NOEXEC, _TERMINALS)
            kernel.mount_setattr(target, _READ_ONLY)
        else:
            _bind(kind, source or "root/.runner/nothing", target)
    _mount_proc()
    kernel.mount_setattr("root", _READ_ONLY, recursive=False)
    os.chdir("root")
    kernel.pivot_root_here()


def _make(make: Callable[[str], object], path: str) -> None:
    """Most have their folder already, so it is not looked for first."""
    try:
        make(path)
    except FileNotFoundError:
        _make(os.mkdir, path.rpartition("/")[0])
        make(path)


def _bind(kind: str, source: str, target: str) -> None:
    try:  # noqa: SIM105  # contextlib is slow to import
        _make(os.mknod if kind in ("file", "device") else os.mkdir, target)
    except FileExistsError:
        pass
    kernel.mount(source, target, None, kernel.MS_BIND | kernel.MS_REC)
    if kind != "writable":
        kernel.mount_setattr(target, _READ_ONLY | (0 if kind == "device" else kernel.MOUNT_ATTR_NODEV))


def _mount_proc() -> None:
    """The kernel allows this only while the host's /proc is still in the namespace."""
    os.mkdir("root/proc")
    kernel.mount("proc", "root/proc", "proc", _PLAIN | kernel.MS_NOEXEC)
    write_file("root/proc/sys/user/max_user_namespaces", "0")
    write_file("root/proc/sys/net/ipv4/ip_unprivileged_port_start", "0")  # for the guest's name server and listeners
    for entry in list(os.scandir("root/proc")):
        if entry.name not in _SHOWN_IN_PROC:
            cover = "root/.runner/nothing" if entry.is_dir(follow_symlinks=False) else "/dev/null"
            kernel.mount(cover, entry.path, None, kernel.MS_BIND)
    kernel.mount_setattr("root/proc", _READ_ONLY)
