"""One sandbox's cgroup: the kernel holds its whole process tree to the limits, and counts its use."""

import errno
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import FileIO

from runner.base.forks import kept_from_forks, no_fork
from runner.engine.native.delegation import PREFIX, Parents
from runner.engine.protocol import Usage
from runner.policy.model import Limits


class Cgroup:
    def __init__(self, parents: Parents, limits: Limits) -> None:
        name = f"{PREFIX}{os.getpid()}-{os.urandom(4).hex()}"
        self._is_v1 = parents.version == 1
        self._memory, self._pids, self._cpu, self._weight = (f"{parent}/{name}" for parent in parents[1:])
        self._folders = list(dict.fromkeys((self._memory, self._pids, self._cpu, self._weight)))
        self._limit = limits.memory
        self._cap = 2**63
        self._usage = Usage()
        self._is_over = False
        self._counters: dict[str, FileIO] = {}
        try:
            for folder in self._folders:
                os.mkdir(folder)
            _write(f"{self._pids}/pids.max", limits.processes + 1)  # and the supervisor
            self._forbid_swap()
            self.allow_files(0)
        except OSError:
            self.close()
            raise

    def _forbid_swap(self) -> None:
        if self._is_v1:
            _write(f"{self._memory}/memory.swappiness", 0)
        elif os.path.exists(swap := f"{self._memory}/memory.swap.max") or _has_swap():
            _write(swap, 0)

    def doors(self) -> list[int]:
        """A process with one thread enters by writing 0 to each. v1's `tasks` spares it a machine-wide lock."""
        return [
            os.open(f"{folder}/{'tasks' if self._is_v1 else 'cgroup.procs'}", os.O_WRONLY) for folder in self._folders
        ]

    def follow(self, pid: int) -> None:
        """Nothing to do: no process can leave."""

    def give_way(self) -> None:
        self._divide_weight(50)

    def stand_back(self, is_low: bool) -> None:
        """Not by much, since its processes take locks of the kernel's that other sandboxes need."""
        self._divide_weight(4 if is_low else 1)

    def _divide_weight(self, divisor: int) -> None:
        name, usual = ("cpu.shares", 1024) if self._is_v1 else ("cpu.weight", 100)
        with suppress(OSError):  # there is no such controller
            _write(f"{self._weight}/{name}", usual // divisor)

    def allow_files(self, size: int) -> None:
        cap = self._limit + size
        if not self._is_v1:
            with self._unless_removed():
                _write(f"{self._memory}/memory.max", cap)
            return
        names = ("memory.limit_in_bytes", "memory.memsw.limit_in_bytes")  # the first may never pass the second
        for name in names if cap < self._cap else reversed(names):
            try:
                _write(f"{self._memory}/{name}", cap)
            except OSError as error:
                if error.errno == errno.EBUSY:  # more than that is in use
                    self._is_over = True
                    return
                if error.errno != errno.ENOENT or name == names[0]:
                    raise
        self._cap = cap

    def usage(self) -> Usage:
        with self._unless_removed():
            was_refused = self._counter(f"{self._pids}/pids.events", b"max")
            cpu, peak, is_over = self._count_v1() if self._is_v1 else self._count_v2()
            breach = "memory" if is_over else "processes" if was_refused else None
            self._usage = Usage(cpu, max(peak, self._usage.peak_memory), breach)
        return self._usage

    def has_only_pid_1(self) -> bool:
        """It is counted until all the others are gone."""
        try:
            return int(self._read(f"{self._pids}/pids.current")) <= 1
        except OSError:
            return False

    def _count_v1(self) -> tuple[float, int, bool]:
        return (
            int(self._read(f"{self._cpu}/cpuacct.usage")) / 1e9,
            int(self._read(f"{self._memory}/memory.max_usage_in_bytes")),
            self._is_over or self._counter(f"{self._memory}/memory.oom_control", b"oom_kill") > 0,
        )

    def _count_v2(self) -> tuple[float, int, bool]:
        peak = f"{self._memory}/memory.peak"  # since Linux 5.19
        return (
            self._counter(f"{self._cpu}/cpu.stat", b"usage_usec") / 1e6,
            int(self._read(peak if os.path.exists(peak) else f"{self._memory}/memory.current")),
            # A kill alone may be for a limit above this one, or for the whole machine.
            all(self._counter(f"{self._memory}/memory.events", event) for event in (b"oom", b"oom_kill")),
        )

    def _counter(self, path: str, name: bytes) -> int:
        words = self._read(path).split()
        return int(words[words.index(name) + 1])

    def _read(self, path: str) -> bytes:
        """It stays open, since that takes longer than reading it."""
        if path not in self._counters:
            with no_fork:
                self._counters[path] = kept_from_forks(FileIO(path))
        return os.pread(self._counters[path].fileno(), 4096, 0)

    @contextmanager
    def _unless_removed(self) -> Iterator[None]:
        """systemd removes a scope's cgroups once its processes are gone. The kernel allows that only when empty."""
        try:
            yield
        except OSError:
            if os.path.exists(f"{self._memory}/cgroup.procs"):
                raise

    def close(self) -> None:
        while self._counters:
            self._counters.popitem()[1].close()
        for folder in self._folders:
            for _ in range(200):  # the last process takes a moment to leave
                with suppress(OSError):
                    os.rmdir(folder)
                if not os.path.exists(folder):
                    break
                time.sleep(0.001)


def _write(path: str, value: int) -> None:
    descriptor = os.open(path, os.O_WRONLY)
    try:
        os.write(descriptor, b"%d" % value)
    finally:
        os.close(descriptor)


def _has_swap() -> bool:
    with open("/proc/swaps", "rb") as table:
        return len(table.readlines()) > 1
