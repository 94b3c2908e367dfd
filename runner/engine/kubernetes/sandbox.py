"""The runner's end of one sandbox."""

from collections.abc import Iterator

from runner.base.failure import Failure
from runner.engine import syscalls
from runner.engine.kubernetes.pod import Pod
from runner.engine.kubernetes.spec import TERMINATION_LOG, memory_cap, scratch_folders
from runner.engine.protocol import Blueprint, Usage
from runner.staging.view import Mount


class PodSandbox:
    memory_step = 2**60
    """There is room for the files from the start."""

    def __init__(self, pod: Pod, blueprint: Blueprint) -> None:
        self.env = {"USER": "skill"}
        self.own_mounts: list[str] = []
        self.scratch_folders = scratch_folders(blueprint)
        self.channel = pod.channel
        self.has_spoken, self.kill, self.destroy = pod.streams.has_spoken, pod.streams.hang_up, pod.close
        self.made_from: dict[str, object] = {}
        self._pod = pod
        self._blueprint = blueprint
        self._usage = Usage()

    def launch(self, probe: str | None) -> list[str]:
        """Returns the guards that the pod lacks, as seen from inside."""
        blueprint = self._blueprint
        return self._pod.greet(
            memory_cap=memory_cap(blueprint),
            memory=blueprint.limits.memory,
            processes=blueprint.limits.processes,
            pod={
                "rlimits": blueprint.rlimits,
                "syscalls": [syscalls.ALLOWED, syscalls.ALLOWED_IF, syscalls.UNSUPPORTED],
                "scratch": self.scratch_folders,
                "termination_log": TERMINATION_LOG,
                "probe": probe,
            },
        )

    def attach(self, mounts: tuple[Mount, ...]) -> None:
        """There are none: every file is copied."""

    def forget_names(self) -> None:
        """A session has no overlay here."""

    def allow_files(self, size: int) -> None:
        pass

    def give_way(self) -> None:
        """A pod's weight is fixed by its request."""

    def note(self, usage: Usage) -> None:
        self._usage = usage._replace(breach=self._usage.breach or usage.breach)

    def usage(self) -> Usage:
        return self._usage._replace(breach="memory") if self._pod.ran_out_of_memory else self._usage

    def why_it_ended(self) -> Failure:
        return self._pod.why_it_ended()

    def upper_layers(self, is_over: bool = True) -> Iterator[tuple[str, int]]:
        return iter(())
