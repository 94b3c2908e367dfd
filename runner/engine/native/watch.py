"""Where no cgroup can be made: looks at the sandbox's processes from time to time.

It misses what is over between two looks, memory that no process maps, and the CPU time of children
that nobody waits for. The resource limits in `backstops` bound some of that.
"""

import re
from contextlib import suppress

import psutil

from runner.base.units import GB, MB
from runner.engine.protocol import Usage
from runner.policy.model import Limits


def backstops(limits: Limits, kernel: str) -> dict[str, int]:
    """Well above the limits, since address space is not memory: threads and numpy reserve far more than they use."""
    bounds = {"RLIMIT_DATA": 2 * limits.memory + limits.processes * 16 * MB + 1 * GB}
    counts_per_namespace = [int(part) for part in re.findall(r"\d+", kernel)[:2]] >= [5, 14]
    return bounds | ({"RLIMIT_NPROC": 2 * limits.processes + 8} if counts_per_namespace else {})


class Watch:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._top: psutil.Process | None = None
        self._usage = Usage()

    def doors(self) -> list[int]:
        return []

    def follow(self, pid: int) -> None:
        with suppress(psutil.Error):
            self._top = psutil.Process(pid)

    def give_way(self) -> None:
        for process in self._tree()[1:]:
            with suppress(psutil.Error):
                process.nice(19)

    def stand_back(self, is_low: bool) -> None:
        """Nothing to do: an ordinary user could not take a nice value back."""

    def allow_files(self, size: int) -> None:
        """Nothing to do: files are not counted as memory here."""

    def usage(self) -> Usage:
        cpu, threads, resident = 0.0, 0, {}
        for process in self._tree():
            with suppress(psutil.Error), process.oneshot():
                cpu += sum(process.cpu_times()[:4])
                if process is not self._top:
                    threads += process.num_threads()
                    resident[process] = process.memory_info().rss
        if (memory := sum(resident.values())) > self._limits.memory:
            memory = sum(_own_share(process, size) for process, size in resident.items())
        breach = "processes" if threads > self._limits.processes else "memory" if memory > self._limits.memory else None
        before = self._usage
        self._usage = Usage(max(cpu, before.cpu_seconds), max(memory, before.peak_memory), before.breach or breach)
        return self._usage

    def has_only_pid_1(self) -> bool:
        """No look could be sure of that."""
        return False

    def _tree(self) -> list[psutil.Process]:
        """Parents come first, so that a child that ends meanwhile is not counted twice."""
        try:
            return [self._top, *self._top.children(recursive=True)] if self._top else []
        except psutil.Error:
            return []

    def close(self) -> None:
        """Nothing was made."""


def _own_share(process: psutil.Process, resident: int) -> int:
    """Forks share most of their pages. This is slower to find out."""
    try:
        memory = process.memory_full_info()
    except psutil.AccessDenied:
        return resident
    except psutil.Error:
        return 0
    return int(getattr(memory, "pss", resident) + getattr(memory, "swap", 0))
