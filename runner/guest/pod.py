"""What a pod's spec cannot ask for, and the guest does for itself before any skill code runs."""

from __future__ import annotations

import _socket
import ctypes
import errno
import fcntl
import os
import resource
import select

from .link import Link

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

WITNESS_PORT = 8080
BLOCKED_SECONDS, PATIENT_SECONDS = 1, 10
_ALLOW, _ERRNO, _MASKED_EQ = 0x7FFF0000, 0x50000, 7
_SIOCGIFFLAGS, _IFF_UP = 0x8913, 1


def confine(orders: dict[str, Any]) -> dict[str, bool]:
    """Returns which guards hold."""
    for name, most in orders["rlimits"].items():
        if (hard := resource.getrlimit(getattr(resource, name))[1]) != resource.RLIM_INFINITY:
            most = min(most, hard)
        resource.setrlimit(getattr(resource, name), (most, most))
    probe = orders["probe"]
    return {
        "no network": not (_reaches(probe, BLOCKED_SECONDS) if probe else _has_an_interface()),
        "no token": not os.path.exists("/var/run/secrets"),
        "a closed termination log": not os.access(orders["termination_log"], os.W_OK),
        "a system call filter": _load_filter(*orders["syscalls"]),
    }


def _has_an_interface() -> bool:
    asking = _socket.socket()
    try:
        names = (name.encode().ljust(40, b"\0") for _, name in _socket.if_nameindex() if name != "lo")
        return any(fcntl.ioctl(asking.fileno(), _SIOCGIFFLAGS, name)[16] & _IFF_UP for name in names)
    finally:
        asking.close()


def _socket_for(address: str) -> _socket.socket:
    return _socket.socket(_socket.AF_INET6 if ":" in address else _socket.AF_INET)


def _reaches(address: str, seconds: float) -> bool:
    line = _socket_for(address)
    line.settimeout(seconds)
    try:
        return line.connect_ex((address, WITNESS_PORT)) == 0
    finally:
        line.close()


class _Comparison(ctypes.Structure):
    _fields_ = [("arg", ctypes.c_uint), ("op", ctypes.c_int), ("mask", ctypes.c_uint64), ("value", ctypes.c_uint64)]


def _load_filter(allowed: list[str], allowed_if: list[Any], unsupported: list[str]) -> bool:
    """On top of the runtime's own. A pod can name only a profile that somebody has put on its node."""
    library = ctypes.CDLL("libseccomp.so.2")
    library.seccomp_init.restype = ctypes.c_void_p
    rules = ctypes.c_void_p(library.seccomp_init(_ERRNO | errno.ENOSYS))
    for action, name, arguments in (
        *((_ALLOW, name, ()) for name in allowed),
        *((_ALLOW, name, arguments) for name, arguments in allowed_if),
        *((_ERRNO | errno.EOPNOTSUPP, name, ()) for name in unsupported),
    ):
        if (number := library.seccomp_syscall_resolve_name(name.encode())) >= 0:  # else not on this architecture
            tests = [_Comparison(position, _MASKED_EQ, mask, value) for position, value, mask in arguments]
            if library.seccomp_rule_add_array(rules, action, number, len(tests), (_Comparison * len(tests))(*tests)):
                return False
    return bool(library.seccomp_load(rules) == 0)


def be_a_probe(orders: dict[str, str]) -> None:
    """Either tries to reach the listener, or is the listener until the runner hangs up."""
    host = Link(0, 1)
    if "reach" in orders:
        host.send("hello", lacks=[] if _reaches(orders["reach"], PATIENT_SECONDS) else ["a way there"], files=[])
        host.read(1)
        return
    listener = _socket_for(orders["listen"])
    listener.bind((orders["listen"], WITNESS_PORT))
    listener.listen(1024)
    host.send("hello", lacks=[], files=[])
    while host.incoming not in select.select([host.incoming, listener.fileno()], [], [])[0]:
        os.close(listener._accept()[0])  # type: ignore[attr-defined]
