"""System calls that Python lacks: always, or when built for an old Linux, as conda-forge's and some of uv's are."""

import os
import signal

_SYS_PIDFD_SEND_SIGNAL, _SYS_PIDFD_OPEN = 424, 434  # the same on every architecture
_SYS_MEMFD_CREATE = {"x86_64": 319, "aarch64": 279, "riscv64": 279, "ppc64le": 360, "s390x": 350}
_MFD_CLOEXEC = 1
_SYS_CLONE = {"x86_64": 56, "aarch64": 220, "riscv64": 220, "ppc64le": 120}  # s390x has its arguments in another order
_CLONE_FS, _CLONE_PARENT = 0x200, 0x8000


def memfd_create(name: str) -> int:
    if hasattr(os, "memfd_create"):
        return os.memfd_create(name)
    return _system_call(_SYS_MEMFD_CREATE[os.uname().machine], name.encode(), _MFD_CLOEXEC)


def sibling_in_the_same_folder() -> int:
    """As `os.fork`, but the two have one parent, and a `chdir` of either moves both."""
    return _system_call(_SYS_CLONE.get(os.uname().machine, -1), _CLONE_FS | _CLONE_PARENT | signal.SIGCHLD, 0, 0, 0, 0)


def pidfd_open(pid: int) -> int:
    return os.pidfd_open(pid) if hasattr(os, "pidfd_open") else _system_call(_SYS_PIDFD_OPEN, pid, 0)


def pidfd_send_signal(pidfd: int, number: int) -> None:
    if hasattr(signal, "pidfd_send_signal"):
        signal.pidfd_send_signal(pidfd, number)
    else:
        _system_call(_SYS_PIDFD_SEND_SIGNAL, pidfd, number, 0, 0)


def _system_call(*arguments: int | bytes) -> int:
    import ctypes

    registers = (ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)
    if (result := ctypes.CDLL(None, use_errno=True).syscall(*registers)) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return int(result)
