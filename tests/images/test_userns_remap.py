"""A daemon with userns-remap. It has a network and subordinate ids of its own, so the machine's stay as they are."""

import hashlib
import json
import os
import subprocess
import sys
import tarfile
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
from docker import APIClient

from tests.support.containers import copy_base
from tests.support.lab import REPOSITORY, ok, write
from tests.support.programs import required

FIRST_ID, BRIDGE = 1_500_000, "10.99.0.1"
START = 'ip link set lo up; mount --bind "$1" /etc/subuid; mount --bind "$1" /etc/subgid; shift; exec "$@"'
POSTINST = "#!/bin/sh\nset -e\ntouch /opt/of-root /opt/of-seven\nchown 7:7 /opt/of-seven\n"


@pytest.fixture
def remapped(docker_daemon, base, monkeypatch):
    """Its image `base:1` gets packages from a server on its bridge, which has one."""
    if os.geteuid() != 0 or not (os.path.exists("/etc/subuid") and os.path.exists("/etc/subgid")):
        pytest.skip("needs root, /etc/subuid and /etc/subgid")
    for program in ("dockerd", "ip", "unshare", "nsenter", "dpkg-deb"):
        required(program)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="dockerd-")))
        folder.chmod(0o711)  # for the remapped root
        engine, ids = REPOSITORY / ".ci/docker-engine", write(folder / "ids", f"daemon:{FIRST_ID}:65536\n")
        flags = ["--userns-remap=daemon", "--bridge=", f"--bip={BRIDGE}/24"]
        stack.callback(subprocess.run, [engine, "stop", folder], check=True)
        apart = ["unshare", "--mount", "--net", "sh", "-ec", START, "sh", ids]
        subprocess.run([*apart, engine, "start", folder, *flags], check=True)

        inside = ["nsenter", f"--net=/proc/{(folder / 'docker.pid').read_text().strip()}/ns/net"]
        serve = [sys.executable, "-u", "-m", "http.server", "--bind", BRIDGE, "-d", apt_repository(folder), "80"]
        server = stack.enter_context(subprocess.Popen([*inside, *serve], stdout=subprocess.PIPE))
        stack.callback(server.kill)
        assert server.stdout.readline()

        api = stack.enter_context(APIClient(address := f"unix://{folder}/docker.sock", timeout=600))
        copy_base(docker_daemon, address)
        script = f"rm -f /etc/apt/sources.list.d/*; echo 'deb [trusted=yes] http://{BRIDGE} ./' >/etc/apt/sources.list"
        api.start(container := api.create_container(base.name, ["sh", "-c", script])["Id"])
        assert api.wait(container)["StatusCode"] == 0
        api.commit(container, "base", "1")
        monkeypatch.setenv("DOCKER_HOST", address)
        monkeypatch.setenv("no_proxy", BRIDGE)
        yield api


def apt_repository(folder):
    control = "Package: sample\nVersion: 1\nArchitecture: all\nMaintainer: test\nDescription: For a test.\n"
    write(folder / "sample/DEBIAN/control", control)
    write(folder / "sample/DEBIAN/postinst", POSTINST).chmod(0o755)
    (folder / "apt").mkdir()
    subprocess.run(["dpkg-deb", "--build", folder / "sample", package := folder / "apt/sample.deb"], check=True)
    content = package.read_bytes()
    write(
        folder / "apt/Packages",
        f"{control}Filename: sample.deb\nSize: {len(content)}\nSHA256: {hashlib.sha256(content).hexdigest()}\n",
    )
    return folder / "apt"


def owners_in(api, image):
    """As the layers store them, which is what any other daemon gets."""
    owners = {}
    with tempfile.TemporaryFile() as file:
        file.writelines(api.get_image(image))
        file.seek(0)
        with tarfile.open(fileobj=file) as saved:
            for name in json.load(saved.extractfile("manifest.json"))[0]["Layers"]:
                with tarfile.open(fileobj=saved.extractfile(name)) as layer:
                    owners |= {entry.name: (entry.uid, entry.gid) for entry in layer}
    return owners


def test_builds_and_calls_work_under_userns_remap(remapped, shop):
    shop.configure("docker: {base_image: 'base:1'}")
    body = "Path('out').write_text(Path('in').read_text()); return Path('/proc/self/uid_map').read_text().split()[1], os.listdir('/sys/class/net')"
    name = shop.function(body, "extends: workspace", files={"skill.yaml": "needs: {apt: [sample]}"})
    owners = owners_in(remapped, shop.build(name, "--sbom", "boms")["id"])
    assert owners["opt/of-root"] == owners[".runner/skill/main.py"] == (0, 0) and owners["opt/of-seven"] == (7, 7)
    assert max(map(max, owners.values())) < 65536

    shop.write("in", "text")
    result = shop.runner.run(name)
    assert ok(result) == [str(FIRST_ID), ["lo"]] and set(result.meta["limits"].values()) == {"enforced"}
    assert ((out := shop.workspace / "out").read_text(), out.stat().st_uid) == ("text", os.geteuid())
