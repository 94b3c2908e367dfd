"""Counts what a call writes, over every writable file system in its sandbox."""

import os
import stat
import time

from .files import walk
from .layout import FILE_COST, PRIVATE

AHEAD_BYTES, AHEAD_SECONDS = 64 * 2**20, 0.1


class Scratch:
    def __init__(self, limit: int, roots: list[str], others: list[str], step: int) -> None:
        self._limit = limit
        self._step = step
        self._roots = set(roots)
        folders = {
            os.stat(folder).st_dev: folder for folder in (*PRIVATE, *roots, *others) if os.access(folder, os.W_OK)
        }
        self._systems = [os.open(folder, os.O_PATH) for folder in folders.values()]
        self.start_again()

    def start_again(self) -> None:
        self._free = self._paused_at = self._use()
        self._walked_at: tuple[int, int] | None = None
        self._last = self._told = 0
        self._growing_until = 0.0

    def close(self) -> None:
        for descriptor in self._systems:
            os.close(descriptor)

    def pause(self) -> None:
        """Granted copies are not the call's writes."""
        self._paused_at = self._use()

    def resume(self, forgiven_size: int = 0, forgiven_files: int = 0) -> None:
        """What is forgiven was written by a session's earlier commands, and has been taken away."""
        size, files = (now - then for now, then in zip(self._use(), self._paused_at, strict=True))
        self._free = (self._free[0] + size + forgiven_size, self._free[1] + files + forgiven_files)

    @property
    def given(self) -> int:
        """The room that all but the call's writes takes."""
        return max(0, self._free[0] + self._free[1] * FILE_COST)

    def _use(self) -> tuple[int, int]:
        systems = [os.statvfs(descriptor) for descriptor in self._systems]
        size = sum((system.f_blocks - system.f_bfree) * system.f_frsize for system in systems)
        return size, sum(system.f_files - system.f_ffree for system in systems)

    def _written(self) -> int:
        size, files = self._use()
        return max(size - self._free[0], (files - self._free[1]) * FILE_COST, 0)

    def is_full(self) -> bool:
        return self._written() > self._limit

    def is_full_with_holes(self) -> bool:
        """Counts sparse files whole. The runner does the same for the workspace."""
        if self._walked_at == (use := self._use()):
            return False
        self._walked_at = use
        devices = {folder: os.stat(folder).st_dev for folder in PRIVATE if folder not in self._roots}
        # A program that is lent may be mounted below one of them.
        found = (entry for folder, device in devices.items() for entry in walk(folder, self._roots, device))
        try:
            return sum(status.st_size for _, status in found if stat.S_ISREG(status.st_mode)) > self._limit
        except OSError:  # nested past the longest path; the blocks were counted all the same
            return False

    def has_outgrown(self, room: int) -> bool:
        return self._written() >= room + self._step

    def news(self) -> int | None:
        """How much memory the written files need, if that has moved since the runner was last told.

        While they grow it is a little more, since the runner takes a moment to make room.
        """
        written = self._written()
        if abs(written - self._last) >= self._step:
            self._growing_until = time.monotonic() + AHEAD_SECONDS if written > self._last else 0.0
            self._last = written
        needed = self._last + (AHEAD_BYTES if time.monotonic() < self._growing_until else 0)
        if needed == self._told:
            return None
        self._told = needed
        return needed
