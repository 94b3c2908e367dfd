"""The runner's end of one native sandbox."""

import os
import select
import signal
import socket
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Protocol

from runner.base.channel import Channel
from runner.base.failure import Failure
from runner.base.forks import Descriptor, kept_from_forks, no_fork
from runner.engine.native.process import START_SECONDS, Launcher, LaunchError, interpreter_env
from runner.engine.protocol import Usage, in_the_way, replaced, unavailable
from runner.guest.frames import encode
from runner.guest.linux import pidfd_send_signal
from runner.staging.view import Mount


class Meter(Protocol):
    """A cgroup, or a watch."""

    def doors(self) -> list[int]: ...
    def follow(self, pid: int) -> None: ...
    def allow_files(self, size: int) -> None: ...
    def give_way(self) -> None: ...
    def stand_back(self, is_low: bool) -> None: ...
    def usage(self) -> Usage: ...
    def has_only_pid_1(self) -> bool: ...
    def close(self) -> None: ...


class NativeSandbox:
    memory_step = 2**20

    def __init__(self, launcher: Launcher, meter: Meter, own_mounts: list[str], made_from: dict[str, object]) -> None:
        self.env = interpreter_env()
        self.own_mounts, self.made_from = own_mounts, made_from
        self.scratch_folders: list[str] = []
        self.allow_files = meter.allow_files
        self.give_way = meter.give_way
        self.usage = meter.usage
        self._meter = meter
        self._mounts: tuple[Mount, ...] = ()
        self._pid_1: Descriptor | None = None
        self._scratch: Descriptor | None = None
        doors = meter.doors()
        try:
            self._control, self._socket = launcher.fork_keeper(doors)
        finally:
            for door in doors:
                os.close(door)
        self.channel = Channel(self._socket.recv, self._socket.sendall)

    def launch(self, plan: dict[str, Any], seccomp: bytes) -> None:
        self._pid_1 = self._ask(encode("plan", seccomp, **plan))
        with open(f"/proc/self/fdinfo/{self._pid_1.fileno()}", "rb") as facts:
            self._meter.follow(next(int(line.split()[1]) for line in facts if line.startswith(b"Pid:")))

    def _ask(self, order: bytes) -> Descriptor:
        self._control.sendall(order)
        if not _is_readable(self._control.fileno(), START_SECONDS):  # first, so that no fork waits for the keeper
            raise TimeoutError("timed out")
        with no_fork:
            problem, descriptors, _, _ = socket.recv_fds(self._control, 1000, 1)
            if not descriptors:
                raise LaunchError(problem.decode(errors="replace") or "the keeper ended")
            os.set_inheritable(descriptors[0], False)
            return kept_from_forks(Descriptor(descriptors[0]))

    def attach(self, mounts: tuple[Mount, ...]) -> None:
        self._mounts, earlier, self._scratch = mounts, self._scratch, None
        if earlier:
            earlier.close()
        try:
            self._scratch = self._ask(encode("attach", mounts=mounts))
        except (LaunchError, TimeoutError) as error:
            from runner.engine.native.launcher.grants import IN_THE_WAY, REPLACED

            if str(error).endswith(IN_THE_WAY):
                raise in_the_way() from None
            if str(error).endswith(REPLACED):
                raise replaced() from None
            raise unavailable(f"The granted files could not be attached ({error}).", "Call again.", True) from None

    def forget_names(self) -> None:
        try:
            self._ask(encode("forget")).close()
        except (LaunchError, TimeoutError) as error:
            raise unavailable(f"The granted files could not be renewed ({error}).", "Call again.", True) from None

    def note(self, usage: Usage) -> None:
        """The host's own look counts here."""

    def has_spoken(self) -> bool:
        return _is_readable(self._socket.fileno(), 0)

    def kill(self) -> None:
        if self._pid_1 is not None:
            with suppress(ProcessLookupError):
                pidfd_send_signal(self._pid_1.fileno(), signal.SIGKILL)
        for end in (self._socket, self._control):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def why_it_ended(self) -> Failure:
        return unavailable("Something outside the runner killed the sandbox.", "Call again.", retryable=True)

    def _end(self) -> bool:
        """PID 1 is gone only once all the others are."""
        self.kill()
        return self._pid_1 is None or _is_readable(self._pid_1.fileno(), START_SECONDS)

    def _end_the_skill(self) -> bool:
        """Without waiting for the kernel to take the namespaces apart, if it vouches that nothing else is left."""
        self.kill()
        return self._meter.has_only_pid_1() or self._end()

    def upper_layers(self, is_over: bool = True) -> Iterator[tuple[str, int]]:
        for number, mount in enumerate(self._mounts):
            if mount.is_folder and self._scratch:
                if is_over and not self._end_the_skill():
                    raise unavailable("The sandbox did not end when it was killed.", "Call again.", retryable=True)
                layer = os.open(f"{number}/upper", os.O_PATH | os.O_NOFOLLOW, dir_fd=self._scratch.fileno())
                try:
                    yield mount.path, layer
                finally:
                    os.close(layer)

    def destroy(self) -> None:
        self._end()
        self._socket.close()
        self._control.close()
        for descriptor in (self._pid_1, self._scratch):
            if descriptor is not None:
                descriptor.close()
        self._pid_1 = self._scratch = None
        self._meter.close()


def _is_readable(descriptor: int, seconds: float) -> bool:
    waiting = select.poll()
    waiting.register(descriptor, select.POLLIN)
    return bool(waiting.poll(seconds * 1000))
