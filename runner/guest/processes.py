"""The supervisor's hold on the skill's processes: the worker, all that it starts, and the template if there is one."""

from __future__ import annotations

import _socket
import os
import signal
import struct
import time

from .leftovers import left_running

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

PATIENCE_SECONDS = 1
PR_SET_DUMPABLE = 4


class Pipes:
    """One worker's four. `theirs` is its end of each: requests, replies, stdout and stderr."""

    def __init__(self) -> None:
        (requests, self.requests), *outputs = (os.pipe() for _ in range(4))
        self.theirs = [requests, *(writing for _, writing in outputs)]
        self.streams = dict(zip((reading for reading, _ in outputs), ("worker", "stdout", "stderr"), strict=True))
        self.ours = [self.requests, *self.streams]
        for descriptor in self.ours:
            os.set_blocking(descriptor, False)


def close_all(descriptors: list[int]) -> None:
    for descriptor in descriptors:
        os.close(descriptor)


def signal_all(number: int) -> None:
    try:  # noqa: SIM105  # contextlib is slow to import
        os.kill(-1, number)
    except ProcessLookupError:
        pass


def volunteer_for_the_oom_killer() -> None:
    """So that the supervisor lives to say what happened."""
    try:
        with open("/proc/self/oom_score_adj", "wb", buffering=0) as score:
            score.write(b"1000")
    except OSError:
        pass


def are_there_others() -> bool:
    try:
        os.kill(-1, 0)
    except ProcessLookupError:  # as after nearly every call
        return False
    return True


class Processes:
    def __init__(self, first: int, template: _socket.socket | None) -> None:
        """With `template`, the first process may stay behind as one. It then says how each of its forks ended."""
        self.template = template
        self._first = first
        self.child_ended, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)

    def reap(self) -> int | None:
        """The first process's exit code, once it has ended."""
        while True:
            try:
                pid, status = os.waitpid(-1, os.WNOHANG)
            except ChildProcessError:  # between commands
                return None
            if not pid:
                return None
            if pid == self._first:
                self._forget_the_template()
                self._first = 0
                return os.waitstatus_to_exitcode(status)

    def follow(self, first: int) -> None:
        self._first = first

    def hear_the_template(self) -> int | None:
        said = self.template.recv(4) if self.template else b""
        if len(said) != 4:
            self._forget_the_template()
            return None
        return int.from_bytes(said, signed=True)

    def _forget_the_template(self) -> None:
        if self.template:
            self.template.close()
        self.template = None

    def fork_again(self, pipes: Pipes) -> None:
        if self.template:
            os.kill(self._first, signal.SIGCONT)
            self.template.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, struct.pack("4i", *pipes.theirs))])

    def left_running(self, meanwhile: Callable[[], None]) -> list[str]:
        return left_running({self._first}, meanwhile) if are_there_others() else []

    def end_all(self, spare_the_template: bool) -> None:
        """So that none can hold a pipe open or touch a file again."""
        if spare_the_template and self.template and self._end_all_but_the_template():
            return
        self._forget_the_template()
        try:
            while True:
                os.kill(-1, signal.SIGKILL)
                os.waitpid(-1, 0)
        except (ProcessLookupError, ChildProcessError):
            pass

    def _end_all_but_the_template(self) -> bool:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            signal_all(signal.SIGSTOP)  # so that none can fork its way past the listing
            if not (others := {int(name) for name in os.listdir("/proc") if name.isdigit()} - {1, self._first}):
                return True
            for pid in others:
                try:
                    os.kill(pid, signal.SIGKILL)
                except ProcessLookupError:
                    continue
            time.sleep(0.001)
            if self.reap() is not None:
                break
        return False
