"""The table of system calls as a program for the kernel, compiled by libseccomp."""

import errno
import os

from runner.base.home import Home
from runner.base.store import remembered
from runner.engine import syscalls
from runner.engine.protocol import unavailable
from runner.guest.linux import memfd_create


def seccomp_program(home: Home) -> bytes:
    return remembered(home, ("seccomp", os.uname().machine), _compile)


def _compile() -> bytes:
    try:
        import pyseccomp
    except (ImportError, OSError, RuntimeError):
        remedy = "Install it: `apt install libseccomp2`, `dnf install libseccomp` or `apk add libseccomp`."
        raise unavailable("The native engine needs the library libseccomp, which is missing.", remedy) from None

    rules = pyseccomp.SyscallFilter(pyseccomp.ERRNO(errno.ENOSYS))  # a call of another architecture kills

    def add(action: int, name: str, arguments: tuple[syscalls.Argument, ...] = ()) -> None:
        if pyseccomp.resolve_syscall(pyseccomp.Arch.NATIVE, name) >= 0:  # else not on this architecture
            tests = (pyseccomp.Arg(each.position, pyseccomp.MASKED_EQ, each.mask, each.value) for each in arguments)
            rules.add_rule(action, name, *tests)

    for name in syscalls.ALLOWED:
        add(pyseccomp.ALLOW, name)
    for name, arguments in syscalls.ALLOWED_IF:
        add(pyseccomp.ALLOW, name, arguments)
    for name in syscalls.UNSUPPORTED:
        add(pyseccomp.ERRNO(errno.EOPNOTSUPP), name)
    with open(memfd_create("seccomp"), "w+b") as file:
        rules.export_bpf(file)
        file.seek(0)
        return file.read()
