"""System calls that Python lacks when it was built for an old Linux, as conda-forge's and some of uv's are."""

import os
import signal

_SYS_PIDFD_SEND_SIGNAL, _SYS_PIDFD_OPEN = 424, 434  # the same on every architecture
_SYS_MEMFD_CREATE = {"x86_64": 319, "aarch64": 279, "riscv64": 279, "ppc64le": 360, "s390x": 350}
_MFD_CLOEXEC = 1


def memfd_create(name: str) -> int:
    if hasattr(os, "memfd_create"):
        return os.memfd_create(name)
    return _system_call(_SYS_MEMFD_CREATE[os.uname().machine], name.encode(), _MFD_CLOEXEC)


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
