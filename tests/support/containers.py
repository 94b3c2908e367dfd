"""Finds one test's containers and cgroups among those of all, and starts a daemon for a test alone."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.lab import REPOSITORY


def cgroups_named(start):
    """`os.walk` passes over those that others remove meanwhile, and `Path.rglob` does not."""
    return [Path(top) for top, _, _ in os.walk("/sys/fs/cgroup") if os.path.basename(top).startswith(start)]


def containers_in(daemon, lab):
    found = (daemon.api.containers(all=True, filters={"label": "skill-runner=sandbox"})) or []
    described = []
    for container in found:
        try:
            described.append(daemon.api.inspect_container(container))
        except OSError:  # another test's, and gone already
            continue
    return [each for each in described if str(lab.workspace) in each["HostConfig"]["Tmpfs"]]


def base_on(daemon):
    from runner.config.model import DockerSettings
    from runner.images.bases import base_at_hand
    from runner.images.stored import daemon_platform

    return base_at_hand(daemon, DockerSettings(), daemon_platform(daemon))


def copy_base(daemon, to_address):
    """Not through the library, which gives up on a load that is silent for a minute."""
    copy = 'docker --host "$1" save "$2" | docker --host "$3" load --quiet'
    subprocess.run(["sh", "-c", copy, "sh", daemon.address, base_on(daemon).name, to_address], check=True)


class SecondDaemon:
    def __init__(self, folder):
        self._folder, self.address = folder, f"unix://{folder}/docker.sock"

    def do(self, verb):
        subprocess.run([REPOSITORY / ".ci/docker-engine", verb, self._folder], check=True)

    def pid(self):
        return int(Path(self._folder, "docker.pid").read_text())


@contextmanager
def second_daemon(first):
    """It has only the first one's base image."""
    if os.geteuid() != 0 or not shutil.which("dockerd"):
        pytest.skip("needs root and dockerd, to start a daemon of its own")
    with tempfile.TemporaryDirectory(prefix="dockerd-") as folder:  # a socket's path must be short
        second = SecondDaemon(folder)
        try:
            second.do("start")
            copy_base(first, second.address)
            yield second
        finally:
            second.do("stop")
