"""The supervisor's hold on the skill's processes: the worker, all that it starts, and the template if there is one."""

from __future__ import annotations

import _socket
import os
import resource
import signal
import struct
import time

from .leftovers import is_alone, is_past_acting, left_running
from .lines import tried
from .quick_exit import DONE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

PATIENCE_SECONDS = 1
LOOKS_AT_A_KILLED_WORKER, LOOK_SECONDS = 10, 0.00005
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
        self._is_done = False
        self._peak_when_done = 0
        self.child_ended, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        if first and not template:
            signal.signal(DONE, self._note_done)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)

    def _note_done(self, *_: object) -> None:
        self._is_done = True

    @property
    def largest(self) -> int:
        """The most bytes that one of those that have ended held."""
        return max(self._peak_when_done, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss) * 1024

    def reap(self) -> int | None:
        """The first process's exit code, once it has ended, or has stopped because it is done and is alone."""
        while True:
            try:
                pid, status, use = os.wait4(-1, os.WNOHANG | (os.WUNTRACED if self._is_done else 0))
            except ChildProcessError:
                return None
            if not pid:
                return None
            if pid == self._first and os.WIFSTOPPED(status):
                if is_alone(pid):
                    self._peak_when_done = use.ru_maxrss
                    return 0
                os.kill(pid, signal.SIGCONT)  # the others may be waiting for its pipes to close
            elif pid == self._first:
                self._forget_the_template()
                self._first = 0
                return os.waitstatus_to_exitcode(status)

    def reap_each(self) -> dict[int, int]:
        """The exit codes of all that have ended, where there is no first one."""
        ended = {}
        while (child := tried(os.waitpid, -1, os.WNOHANG)) and child[0]:
            ended[child[0]] = os.waitstatus_to_exitcode(child[1])
        return ended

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
        return left_running({self._first}, meanwhile) if not self._peak_when_done and are_there_others() else []

    def end_all(self, spare_the_template: bool) -> None:
        """So that none can hold a pipe open or touch a file again."""
        if spare_the_template and self.template and self._end_all_but_the_template():
            return
        self._forget_the_template()
        if self._peak_when_done and self._end_without_waiting_for_its_memory():
            return
        try:
            while True:
                os.kill(-1, signal.SIGKILL)
                os.waitpid(-1, 0)
        except (ProcessLookupError, ChildProcessError):
            pass

    def _end_without_waiting_for_its_memory(self) -> bool:
        signal_all(signal.SIGKILL)  # from here on no process or thread can be made
        for _ in range(LOOKS_AT_A_KILLED_WORKER):
            if is_past_acting(self._first):
                return is_alone(self._first)
            time.sleep(LOOK_SECONDS)
        return False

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
