import json
import os
import shutil
import socket
import subprocess
import tempfile
import uuid

import pytest

from tests.support.lab import REPOSITORY, Lab, eventually, write


class Shop(Lab):
    """A lab whose skills no earlier test has built, with a home of its own."""

    def skill(self, files, name=None):
        return super().skill({"main.py": "def run(): return 1", "unique": uuid.uuid4().hex, **files}, name)

    def json(self, *words, exit_code=0, **options):
        done = self.cli(*words, "--json", **options)
        assert done.returncode == exit_code, done.stdout + done.stderr
        return json.loads(done.stdout)

    def build(self, *words, **options):
        [report] = self.json("build", *words, **options)
        return report


def _shop(tmp_path, monkeypatch, engine):
    monkeypatch.setenv("RUNNER_HOME", str(tmp_path / "home"))
    return Shop(tmp_path, engine)


@pytest.fixture
def shop(docker_daemon, tmp_path, monkeypatch):
    with _shop(tmp_path, monkeypatch, "docker") as made:
        yield made


@pytest.fixture
def no_docker(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tempfile.gettempdir()}/{uuid.uuid4().hex}.sock")
    with _shop(tmp_path, monkeypatch, "auto") as made:
        yield made


@pytest.fixture
def base(docker_daemon):
    from runner.config.model import DockerSettings
    from runner.images.bases import base_at_hand
    from runner.images.stored import daemon_platform

    return base_at_hand(docker_daemon, DockerSettings(), daemon_platform(docker_daemon))


@pytest.fixture
def registry(tmp_path):
    """The address of a real registry."""
    if not shutil.which("docker-registry"):
        pytest.skip("needs the program docker-registry")
    with socket.create_server(("127.0.0.1", 0)) as free:
        place = free.getsockname()
    address = f"{place[0]}:{place[1]}"
    settings = {"version": "0.1", "storage": {"filesystem": {"rootdirectory": str(tmp_path / "blobs")}}}
    config = write(tmp_path / "registry.json", json.dumps(settings | {"http": {"addr": address}}))

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(place) == 0

    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(["docker-registry", "serve", config], **quiet) as server:
        try:
            eventually(listens)
            yield address
        finally:
            server.kill()


@pytest.fixture(scope="module")
def own_daemon_address(docker_daemon):
    """Of a daemon that has only the base, for tests that remove things."""
    from docker import APIClient

    from runner.config.model import DockerSettings
    from runner.images.bases import base_at_hand
    from runner.images.stored import daemon_platform

    if not shutil.which("dockerd") or os.geteuid() != 0:
        pytest.skip("needs root and dockerd, to start a daemon of its own")
    base = base_at_hand(docker_daemon, DockerSettings(), daemon_platform(docker_daemon))
    with tempfile.TemporaryDirectory(prefix="dockerd-") as folder:  # a socket's path must be short
        try:
            subprocess.run([REPOSITORY / ".ci/docker-engine", "start", folder], check=True)
            with APIClient(address := f"unix://{folder}/docker.sock") as api:
                list(api.load_image(docker_daemon.api.get_image(base.name)))
            yield address
        finally:
            subprocess.run([REPOSITORY / ".ci/docker-engine", "stop", folder], check=True)
