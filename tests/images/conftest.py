import json
import shutil
import socket
import subprocess
import tempfile
import uuid

import pytest

from tests.support.containers import base_on, second_daemon
from tests.support.lab import Lab, eventually, write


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
    return base_on(docker_daemon)


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    """The address of a real registry. Tests share it, since the first push of the base is slow."""
    tmp_path = tmp_path_factory.mktemp("registry")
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
    """For tests that remove things."""
    with second_daemon(docker_daemon) as second:
        yield second.address
