"""A container in which one layer is made. Committing it takes a fraction of the time that a Dockerfile does."""

import math
import os
import re
import socket
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from docker.utils import parse_repository_tag

from runner.base.failure import Failure
from runner.base.home import Home
from runner.base.progress_monitor import Monitor
from runner.base.store import key_of
from runner.base.units import duration_text, size_text
from runner.config.model import BuildLimits
from runner.guest.layout import PROGRAMS
from runner.images.daemon import LABEL, Daemon
from runner.images.streams import Overdue, follow, slow_request

USER_ID = 65532
SIGNATURE = "Made by skill-runner"
"""An image's comment. Unlike a label, an image that somebody builds on top does not inherit it."""
GRACE_SECONDS = 60
"""How long past its timeout a container lives whose runner was killed."""
MAX_OUTPUT_BYTES = 8 * 2**20
FILE_TIME = 946_684_800
"""Any fixed time will do that a zip file can hold."""
_COUNTERS = [
    f"/sys/fs/cgroup/{name}"
    for name in ("memory.events", "pids.events", "memory/memory.oom_control", "pids/pids.events")
]
"""Of cgroup v2, and of v1."""
_RUNTIME_THREADS = 15
"""At most what the runtime needs to start a command."""


class Done(NamedTuple):
    exit_code: int
    output: str
    """The end of stdout and stderr."""


class BuildContainer:
    def __init__(self, daemon: Daemon, container: str, limits: BuildLimits, monitor: Monitor) -> None:
        self._daemon = daemon
        self._container = container
        self._monitor = monitor
        self._limits = limits
        self._deadline = time.monotonic() + limits.timeout
        self._is_running = False

    def copy_in(self, folder: str | Path, place: str) -> None:
        def anonymous(entry: tarfile.TarInfo) -> tarfile.TarInfo:
            self._monitor.check()
            entry.uid, entry.gid, entry.uname, entry.gname, entry.mtime = 0, 0, "", "", FILE_TIME
            may_run = entry.mode & 0o100 or os.name == "nt"  # Windows has no such bit to go by
            entry.mode = 0o755 if entry.isdir() or may_run else 0o644
            entry.linkname = entry.linkname.replace(os.sep, "/")
            return entry

        with tempfile.TemporaryFile() as archive:
            try:
                with tarfile.open(fileobj=archive, mode="w") as tar:
                    tar.add(folder, place.lstrip("/"), filter=anonymous)
                archive.seek(0)
            except OSError as error:
                problem = f"The image's files cannot be packed: {error}"
                raise Failure("build_failed", problem, "Check the disk, and try again.", fix_by="operator") from None
            with self._daemon.answering():
                path = f"/containers/{self._container}/archive"
                slow_request(self._daemon, "PUT", path, params={"path": "/"}, data=archive)

    def run(
        self,
        command: Sequence[str],
        environment: Mapping[str, str] | None = None,
        hear: Callable[[str], None] = lambda _text: None,
    ) -> Done:
        """As root. Neither the command nor its environment becomes part of the image."""
        done = self._execute(command, environment or {}, hear)
        self._require_no_limit_hit()
        return done

    def _require_no_limit_hit(self) -> None:
        """Whatever the exit code was: a script may go on without a process that it lost, and leave half its work."""
        with self._daemon.answering():
            state = self._daemon.api.inspect_container(self._container)["State"]
        read = ["grep", "-sH", "", *_COUNTERS]
        counters = self._execute(read, {}, lambda _text: None).output if state["Running"] else ""
        if state["OOMKilled"] or re.search(r":oom_kill [1-9]", counters):
            raise _past_limit("memory", f"needed more than its {size_text(self._limits.memory)} of memory")
        refused_forks = re.search(r"pids\.events:max (\d+)", counters)
        if int(refused_forks[1]) if refused_forks else self._is_too_full_to_ask():
            raise _past_limit("processes", f"needed more than its {self._limits.processes} processes and threads")

    def _is_too_full_to_ask(self) -> bool:
        with self._daemon.answering():
            usage: Any = self._daemon.api.stats(self._container, stream=False, one_shot=True)
        return bool(usage.get("pids_stats", {}).get("current", 0) > self._limits.processes - _RUNTIME_THREADS)

    def _execute(self, command: Sequence[str], environment: Mapping[str, str], hear: Callable[[str], None]) -> Done:
        output = bytearray()

        def keep(chunk: bytes) -> None:
            output.extend(chunk)
            del output[:-MAX_OUTPUT_BYTES]
            hear(chunk.decode(errors="replace"))

        api = self._daemon.api
        with self._daemon.answering():
            if not self._is_running:
                api.start(self._container)
                self._is_running = True
            process = api.exec_create(self._container, list(command), environment=dict(environment))["Id"]
            try:
                follow(api.exec_start(process, stream=True), keep, self._monitor, self._deadline - time.monotonic())
            except Overdue:
                raise _past_limit("timeout", f"ran for more than its {duration_text(self._limits.timeout)}") from None
            exit_code = api.exec_inspect(process)["ExitCode"]
        if exit_code is None:
            error = "The Docker daemon broke off a build."
            raise Failure("engine_unavailable", error, "Try again.", retryable=True)
        return Done(exit_code, output.decode(errors="replace"))

    def commit(self, name: str, labels: Mapping[str, str]) -> None:
        self._monitor.check()
        repository, tag = parse_repository_tag(name)
        query = {"container": self._container, "repo": repository, "tag": tag, "comment": SIGNATURE}
        config = {"User": f"{USER_ID}:{USER_ID}", "Cmd": [f"{PROGRAMS}/python3"], "Labels": dict(labels)}
        with self._daemon.answering():
            if self._is_running:
                self._daemon.api.stop(self._container, timeout=0)
            slow_request(self._daemon, "POST", "/commit", params=query, json=config)


def _past_limit(key: str, what: str) -> Failure:
    error = f"A step of the image's build {what} (docker.build_limits.{key}) and was stopped."
    remedy = f"Ask the skill's owner to install less, or the operator to raise docker.build_limits.{key}."
    return Failure("build_failed", error, remedy)


def _way_out(daemon: Daemon) -> str:
    """A daemon with userns-remap gives the host's network only to the host's own root, whose files it cannot commit."""
    return "bridge" if "name=userns" in (daemon.api.info().get("SecurityOptions") or ()) else "host"


def name_prefix(home: Home) -> str:
    """Says whose a container is. A label would end up in the image."""
    return f"skill-runner-build-{key_of(socket.gethostname(), str(home.state))[:8]}-"


@contextmanager
def build_container(
    daemon: Daemon, home: Home, image: str, platform: str, limits: BuildLimits, monitor: Monitor, online: bool = False
) -> Iterator[BuildContainer]:
    monitor.check()
    with daemon.answering():
        container = daemon.api.create_container(
            image,
            ["sleep", str(math.ceil(limits.timeout) + GRACE_SECONDS)],
            name=name_prefix(home) + os.urandom(8).hex(),
            entrypoint=[""],
            user="0:0",
            hostname="build",
            platform=platform,
            labels={LABEL: "build"},
            use_config_proxy=False,  # which would put the proxy's password into the image
            host_config=daemon.api.create_host_config(
                network_mode=_way_out(daemon) if online else "none",
                mem_limit=limits.memory,
                memswap_limit=limits.memory,
                pids_limit=limits.processes,
                cgroupns="private",
                cap_drop=["NET_RAW", "NET_BIND_SERVICE", "MKNOD"],
                security_opt=["no-new-privileges"],
            ),
        )["Id"]
    try:
        yield BuildContainer(daemon, container, limits, monitor)
    finally:
        with suppress(Failure), daemon.answering():  # `runner prune` gets it later
            daemon.api.remove_container(container, v=True, force=True)
