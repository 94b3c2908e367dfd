"""Thin wrappers over the system calls that Python lacks. The names are the kernel's."""

from __future__ import annotations

import ctypes
import os

CLONE_NEWNS, CLONE_NEWCGROUP, CLONE_NEWUTS, CLONE_NEWIPC = 0x20000, 0x2000000, 0x4000000, 0x8000000
CLONE_NEWUSER, CLONE_NEWPID, CLONE_NEWNET = 0x10000000, 0x20000000, 0x40000000
MS_NOSUID, MS_NODEV, MS_NOEXEC, MS_REMOUNT = 2, 4, 8, 32
MS_BIND, MS_REC, MS_PRIVATE, MS_SLAVE = 0x1000, 0x4000, 0x40000, 0x80000
MOUNT_ATTR_RDONLY, MOUNT_ATTR_NOSUID, MOUNT_ATTR_NODEV = 1, 2, 4
PR_SET_PDEATHSIG, PR_SET_SECCOMP, PR_CAPBSET_DROP, PR_SET_SECUREBITS, PR_SET_NO_NEW_PRIVS = 1, 22, 24, 28, 38

_AT_FDCWD, _AT_EMPTY_PATH, _AT_RECURSIVE = -100, 0x1000, 0x8000
_OPEN_TREE_CLONE, _MOVE_MOUNT_F_EMPTY_PATH, _MOVE_MOUNT_T_EMPTY_PATH, _MNT_DETACH = 1, 0x4, 0x40, 2
_SECCOMP_MODE_FILTER, _LINUX_CAPABILITY_VERSION_3 = 2, 0x20080522
_SYS_OPEN_TREE, _SYS_MOVE_MOUNT, _SYS_MOUNT_SETATTR = 428, 429, 442  # the same on every architecture
SYS_PIVOT_ROOT = {"x86_64": 155, "aarch64": 41}

_libc = ctypes.CDLL(None, use_errno=True)
_FUNCTIONS = {name: getattr(_libc, name) for name in ("capset", "prctl", "setns", "syscall", "umount2", "unshare")}
_prctl, _mount = _libc["prctl"], _libc["mount"]  # each sandbox calls these two dozens of times
_prctl.argtypes = [ctypes.c_long] * 5
_mount.argtypes = [*[ctypes.c_char_p] * 3, ctypes.c_ulong, ctypes.c_char_p]


def _call(step: str, function: str, *arguments: object) -> int:
    """Numbers go as whole registers, since some of these functions do not declare their arguments."""
    values = [ctypes.c_long(a) if isinstance(a, int) else _bytes(a) if isinstance(a, str) else a for a in arguments]
    if (result := _FUNCTIONS[function](*values)) < 0:
        raise _failure(step)
    return int(result)


def _failure(step: str) -> OSError:
    return OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), step)


def _bytes(text: str | None) -> bytes | None:
    """The launcher runs in UTF-8 mode."""
    return None if text is None else text.encode("utf-8", "surrogateescape")


def unshare(flags: int) -> None:
    _call("unshare", "unshare", flags)


def setns(namespace: int, flags: int) -> None:
    _call("setns", "setns", namespace, flags)


def prctl(option: int, value: int) -> None:
    if _prctl(option, value, 0, 0, 0) < 0:
        raise _failure("prctl")


def mount(source: str | None, target: str, kind: str | None, flags: int, options: str | None = None) -> None:
    if _mount(_bytes(source), _bytes(target), _bytes(kind), flags, _bytes(options)) < 0:
        raise _failure(f"mount {kind or target}")


def mount_setattr(target: str | int, attributes: int, recursive: bool = True) -> None:
    where = (target, "", _AT_EMPTY_PATH) if isinstance(target, int) else (_AT_FDCWD, target, 0)
    flags = where[2] | (_AT_RECURSIVE if recursive else 0)
    wanted = attributes.to_bytes(32, "little")  # struct mount_attr, with only attr_set
    _call("mount_setattr", "syscall", _SYS_MOUNT_SETATTR, where[0], where[1], flags, wanted, len(wanted))


def open_tree(place: int) -> int:
    """A detached copy of the mount at an open file or folder."""
    return _call("open_tree", "syscall", _SYS_OPEN_TREE, place, "", _OPEN_TREE_CLONE | _AT_EMPTY_PATH | os.O_CLOEXEC)


def move_mount(tree: int, place: int) -> None:
    flags = _MOVE_MOUNT_F_EMPTY_PATH | _MOVE_MOUNT_T_EMPTY_PATH
    _call("move_mount", "syscall", _SYS_MOVE_MOUNT, tree, "", place, "", flags)


def unmount(target: str) -> None:
    _call("umount", "umount2", target, _MNT_DETACH)


def pivot_root_here() -> None:
    """Makes the working folder the root, and lets go of the old one."""
    _call("pivot_root", "syscall", SYS_PIVOT_ROOT[os.uname().machine], ".", ".")
    unmount(".")
    os.chdir("/")


def clear_capabilities() -> None:
    _call("capset", "capset", _LINUX_CAPABILITY_VERSION_3.to_bytes(8, "little"), bytes(24))


def load_seccomp(program: bytes) -> None:
    code = ctypes.create_string_buffer(program, len(program))
    sock_fprog = (len(program) // 8).to_bytes(8, "little") + ctypes.addressof(code).to_bytes(8, "little")
    _call("seccomp", "prctl", PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, sock_fprog, 0, 0)
