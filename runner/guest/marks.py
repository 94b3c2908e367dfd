"""Tells which command a process came from.

The command's number is kept in a resource limit that the kernel does not apply. Every descendant inherits it, whatever
becomes of its parent and its session, and none can raise it to pass for an earlier command's.
"""

from __future__ import annotations

import resource
import sys

_LOCKS = 10


def _can_be_set(limit: int) -> bool:
    try:
        resource.setrlimit(limit, resource.getrlimit(limit))
    except (OSError, ValueError):
        return False
    return True


_LIMIT = _LOCKS if _can_be_set(_LOCKS) else resource.RLIMIT_RSS  # gVisor allows only this, which more programs touch
_FIRST = resource.getrlimit(_LIMIT)[1] % (sys.maxsize + 1)


def mark_what_starts_now(number: int) -> None:
    if (mark := _FIRST - number) >= 0:
        resource.setrlimit(_LIMIT, (mark, mark))


def command_of(pid: int) -> int | None:
    try:
        if _LIMIT != _LOCKS:  # gVisor has no such file, and no filter that refuses this call
            return _FIRST - resource.prlimit(pid, _LIMIT)[1]
        with open(f"/proc/{pid}/limits", "rb", buffering=0) as limits:
            return _FIRST - int(limits.read(4096).partition(b"Max file locks")[2].split()[1])
    except (OSError, IndexError, ValueError):
        return None
