"""The runner's end of one container."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from docker.errors import APIError
from docker.utils import convert_filters

from runner.base.channel import Channel
from runner.base.failure import Failure
from runner.base.forks import no_fork
from runner.base.words import clipped, listed
from runner.engine import bootstrap
from runner.engine.docker.attachment import Attachment
from runner.engine.docker.spec import LEAST_PROCESSES, MEMORY_STEP, first_cap, memory_cap, scratch_folders
from runner.engine.protocol import Blueprint, Usage, replaced, unavailable
from runner.images.daemon import ANSWER_SECONDS, Daemon
from runner.staging.view import Mount

QUIET_SECONDS = 0.4
"""After this long without a word, the daemon is asked whether the silence is its own."""


class DockerSandbox:
    memory_step = MEMORY_STEP

    def __init__(
        self, daemon: Daemon, container: str, blueprint: Blueprint, has_own_kernel: bool, discard: Callable[[], None]
    ) -> None:
        self.env = {"USER": "skill"}
        self.own_mounts: list[str] = []
        self.scratch_folders = [*scratch_folders(blueprint), "/dev"]  # which user 0 can write
        self._daemon = daemon
        self._container = container
        self._limits = blueprint.limits
        self._discard = discard
        self._cap = first_cap(blueprint, has_own_kernel)
        self._cap_is_fixed = has_own_kernel
        self._usage = Usage()
        self._pinged = 0.0
        with no_fork, daemon.answering():
            streams = dict.fromkeys(("stdin", "stdout", "stderr", "stream"), 1)
            self._attachment = Attachment(daemon.api.attach_socket(container, streams))
        self.channel = Channel(self._attachment.read, self._attachment.write)
        self.has_spoken, self.kill = self._attachment.has_spoken, self._attachment.hang_up
        self.made_from: dict[str, object] = {}

    def launch(self, files: dict[str, int], may_lack: set[str]) -> None:
        """Starts the container, and checks from inside that it is what was asked for."""
        with self._daemon.answering():
            self._daemon.api.start(self._container)
        deadline = threading.Timer(ANSWER_SECONDS, self.kill)
        deadline.start()
        try:
            limits = {"memory_cap": self._cap, "memory": self._limits.memory, "processes": self._limits.processes}
            lacks, changed = bootstrap.greet(self.channel, files=list(files), **limits)
        except (EOFError, ConnectionError):
            raise self.why_it_ended() from None
        finally:
            deadline.cancel()
        if needed := [guard for guard in lacks if guard not in may_lack]:
            error = f"The Docker daemon made a container that should have {listed(needed)}, and does not."
            raise unavailable(error, "Use a daemon and a runtime that can do that; see `runner doctor`.")
        if changed != list(files.values()):
            raise replaced()
        if self._limits.processes + 1 < LEAST_PROCESSES and "a cgroup" not in lacks:
            with self._daemon.answering():
                self._update(PidsLimit=self._limits.processes + 1)

    def _update(self, **resources: int) -> None:
        """The SDK's own method knows no PidsLimit."""
        api: Any = self._daemon.api
        api._raise_for_status(api._post_json(api._url("/containers/{0}/update", self._container), data=resources))

    def attach(self, mounts: tuple[Mount, ...]) -> None:
        """They have been there from the start."""

    def forget_names(self) -> None:
        """A session has no overlay here."""

    def allow_files(self, size: int) -> None:
        if self._cap_is_fixed or (cap := memory_cap(self._limits.memory, size)) == self._cap:
            return
        with self._daemon.answering():
            try:
                self._update(Memory=cap, MemorySwap=cap)
            except APIError as error:
                if cap > self._cap or "memory" not in str(error.explanation):
                    raise
                self._usage = self._usage._replace(breach="memory")  # more than that is in use
        self._cap = cap

    def give_way(self) -> None:
        with suppress(Failure), self._daemon.answering():
            self._update(CpuShares=20)

    def note(self, usage: Usage) -> None:
        self._usage = usage._replace(breach=self._usage.breach or usage.breach)

    def usage(self) -> Usage:
        if time.monotonic() - max(self._attachment.waiting_since(), self._pinged) > QUIET_SECONDS:
            self._daemon.ping()
            self._pinged = time.monotonic()
        return self._usage

    def why_it_ended(self) -> Failure:
        if self._ran_out_of_memory():
            self._usage = self._usage._replace(breach="memory")
        if said := self._attachment.last_words.decode(errors="replace").strip().rpartition("\n")[2]:
            return unavailable(f"The sandbox's container failed: {clipped(said, 300)}", "Check `docker.base_image`.")
        error = "The sandbox's container was stopped from outside, or the Docker daemon was."
        return unavailable(error, "Call again.", retryable=True)

    def _ran_out_of_memory(self) -> bool:
        """The container is gone by now, but the daemon remembers its latest events."""
        wanted = {"container": self._container, "event": "oom"}
        with suppress(Failure), self._daemon.answering():
            query = {"since": 1, "until": self._daemon.clock() + 1, "filters": convert_filters(wanted)}
            api: Any = self._daemon.api
            return bool(api._get(api._url("/events"), params=query, timeout=3).content.strip())
        return False

    def upper_layers(self, is_over: bool = True) -> Iterator[tuple[str, int]]:
        return iter(())

    def destroy(self) -> None:
        self._attachment.close()
        self._discard()
