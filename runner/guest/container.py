"""The guest's first step in a container: says what it finds, so that the runner can check the engine's work."""

from __future__ import annotations

import ctypes
import os

from . import supervisor
from .link import Link
from .meter import CgroupMeter, PodMeter, ProcessMeter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

PR_GET_SECCOMP, PR_GET_NO_NEW_PRIVS = 21, 39


def main(orders: dict[str, Any]) -> None:
    if "probe" in orders:
        from .pod import be_a_probe

        be_a_probe(orders["probe"])
        return
    meter: CgroupMeter | ProcessMeter
    try:
        if "pod" in orders:
            meter = PodMeter(orders["memory_cap"], orders["memory"], orders["processes"], orders["pod"]["scratch"])
        else:
            meter = CgroupMeter(orders["memory_cap"])
    except (OSError, ValueError):
        meter = ProcessMeter(orders["memory"], orders["processes"])
    prctl = ctypes.CDLL(None).prctl
    with open("/proc/self/status") as status, open("/proc/net/route") as routes:
        guards = {
            "no capabilities": not any(int(line.split()[1], 16) for line in status if line.startswith("Cap")),
            "no new privileges": prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1,
            "a system call filter": prctl(PR_GET_SECCOMP, 0, 0, 0, 0) == 2,
            "no network": len(routes.readlines()) <= 1,
            "a read-only root": _root_is_read_only(),
            "a cgroup": isinstance(meter, CgroupMeter),
        }
    if "pod" in orders:
        from .pod import confine

        guards |= confine(orders["pod"])
    changed = [os.lstat(path).st_ctime_ns for path in orders["files"]]
    Link(0, 1).send("hello", lacks=[guard for guard, holds in guards.items() if not holds], files=changed)
    supervisor.main(meter.read)


def _root_is_read_only() -> bool:
    with open("/proc/self/mounts") as mounts:  # gVisor's statvfs does not say
        return [row[3].split(",")[0] for row in map(str.split, mounts) if row[1] == "/"][-1:] == ["ro"]
