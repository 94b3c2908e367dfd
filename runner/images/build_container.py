"""A container in which one layer is made. Committing it takes a fraction of the time that a Dockerfile does."""

import os
import socket
import tarfile
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from docker.utils import parse_repository_tag

from runner.base.failure import Failure
from runner.base.home import Home
from runner.base.progress_monitor import Monitor
from runner.base.store import key_of
from runner.guest.layout import PROGRAMS
from runner.images.daemon import LABEL, Daemon
from runner.images.streams import DEADLINE_SECONDS, follow, slow_request

USER_ID = 65532
SIGNATURE = "Made by skill-runner"
"""An image's comment. Unlike a label, an image that somebody builds on top does not inherit it."""
LIFE_SECONDS = 2 * DEADLINE_SECONDS
MAX_OUTPUT_BYTES = 8 * 2**20
FILE_TIME = 946_684_800
"""Any fixed time will do that a zip file can hold."""


class Done(NamedTuple):
    exit_code: int
    output: str
    """The end of stdout and stderr."""


class BuildContainer:
    def __init__(self, daemon: Daemon, container: str, monitor: Monitor) -> None:
        self._daemon = daemon
        self._container = container
        self._monitor = monitor
        self._is_running = False

    def copy_in(self, folder: str | Path, place: str) -> None:
        def anonymous(entry: tarfile.TarInfo) -> tarfile.TarInfo:
            self._monitor.check()
            entry.uid, entry.gid, entry.uname, entry.gname, entry.mtime = 0, 0, "", "", FILE_TIME
            entry.mode = 0o755 if entry.isdir() or entry.mode & 0o100 else 0o644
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
            process = api.exec_create(self._container, list(command), environment=dict(environment or {}))["Id"]
            follow(api.exec_start(process, stream=True), keep, self._monitor)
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


def name_prefix(home: Home) -> str:
    """Says whose a container is. A label would end up in the image."""
    return f"skill-runner-build-{key_of(socket.gethostname(), str(home.state))[:8]}-"


@contextmanager
def build_container(
    daemon: Daemon, home: Home, image: str, platform: str, monitor: Monitor, online: bool = False
) -> Iterator[BuildContainer]:
    monitor.check()
    with daemon.answering():
        container = daemon.api.create_container(
            image,
            ["sleep", str(LIFE_SECONDS)],  # so that it ends even if the runner is killed
            name=name_prefix(home) + os.urandom(8).hex(),
            entrypoint=[""],
            user="0:0",
            hostname="build",
            platform=platform,
            labels={LABEL: "build"},
            use_config_proxy=False,  # which would put the proxy's password into the image
            host_config=daemon.api.create_host_config(
                network_mode="host" if online else "none",
                cap_drop=["NET_RAW", "NET_BIND_SERVICE", "MKNOD"],
                security_opt=["no-new-privileges"],
            ),
        )["Id"]
    try:
        yield BuildContainer(daemon, container, monitor)
    finally:
        with suppress(Failure), daemon.answering():  # `runner prune` gets it later
            daemon.api.remove_container(container, v=True, force=True)
