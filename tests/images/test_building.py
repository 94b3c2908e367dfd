import gzip
import io
import json
import socket
import tarfile
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from docker.errors import APIError

from runner import Failure
from runner.base.home import Home
from runner.base.progress_monitor import Monitor
from runner.config.model import BuildLimits
from runner.images.build_container import build_container
from runner.images.naming import PLATFORMS
from runner.images.streams import follow
from runner.packages.model import wheel_platform
from tests.support.index import sdist, wheel
from tests.support.lab import code, ok, write


def layers(daemon, report):
    return daemon.api.inspect_image(report["id"])["RootFS"]["Layers"]


def output_of(daemon, image, script):
    container = daemon.api.create_container(image, ["sh", "-c", script], network_disabled=True)
    try:
        daemon.api.start(container)
        daemon.api.wait(container)
        return daemon.api.logs(container).decode().split()
    finally:
        daemon.api.remove_container(container, force=True)


@pytest.fixture
def derive(docker_daemon, base):
    """Makes, or makes again, a base of the test's own by running a script in the usual one."""
    api, name = docker_daemon.api, f"test-base-{uuid.uuid4().hex}"

    def make(script):
        container = api.create_container(base.id, ["sh", "-c", script], network_disabled=True)["Id"]
        api.start(container)
        api.wait(container)
        api.commit(container, name, "1")
        api.remove_container(container)
        return f"{name}:1"

    yield make
    with suppress(APIError):
        api.remove_image(f"{name}:1")


def test_an_unchanged_skill_is_not_rebuilt_and_a_code_edit_makes_one_layer(shop, index, docker_daemon):
    index.add(wheel("alpha"))
    name = shop.skill({"requirements.txt": "alpha"})
    first, again = shop.build(name), shop.build(name)
    assert (first["status"], again["status"], again["id"]) == ("built", "unchanged", first["id"])
    index.stop()
    write(shop.skills / name / "main.py", "def run(): return 2")
    edited = shop.build(name)
    assert edited["tag"] != first["tag"]
    assert layers(docker_daemon, edited)[:-1] == layers(docker_daemon, first)[:-1]
    assert layers(docker_daemon, edited)[-1] != layers(docker_daemon, first)[-1]


def test_homes_with_other_packages_under_one_name_share_no_layer(shop, index, monkeypatch):
    for value in (1, 2):
        monkeypatch.setenv("RUNNER_HOME", str(shop.folder / f"home {value}"))
        index.add(wheel("alpha", files={"alpha.py": f"VALUE = {value}"}))
        name = shop.skill({"requirements.txt": "alpha", "main.py": "import alpha\ndef run(): return alpha.VALUE"})
        assert shop.json("exec", name)["data"] == value


def test_an_image_has_labels_and_runs_as_an_ordinary_user(shop, docker_daemon):
    name = shop.skill({"skill.yaml": "version: 1.2.0", "main.py": "def run(size: int): return size"})
    image = shop.build(name)["image"]
    labels = docker_daemon.api.inspect_image(image)["Config"]["Labels"]
    assert labels["org.opencontainers.image.version"] == "1.2.0"
    assert json.loads(labels["skill-runner.schemas"])["run"]["params"]["required"] == ["size"]
    assert labels["skill-runner.policy.digest"].startswith("sha256:")
    script = "id -u; id -un; echo ~skill; find /.runner ! -type l \\( ! -user root -o -writable -o ! -readable \\)"
    assert output_of(docker_daemon, image, script) == ["65532", "skill", "/.runner/home"]


def test_no_credential_or_host_path_is_in_an_image(shop, index, docker_daemon, base, monkeypatch, tmp_path):
    index.add(wheel("alpha", files={"alpha.py": "def main(): pass"}, scripts={"alpha": "alpha:main"}))
    monkeypatch.setenv("PIP_INDEX_URL", index.url.replace("://", "://me:hunter2@"))
    proxies = {"proxies": {"default": {"httpProxy": "http://me:hunter2@proxy.test"}}}
    monkeypatch.setenv("DOCKER_CONFIG", str(write(tmp_path / "docker/config.json", json.dumps(proxies)).parent))
    report = shop.build(shop.skill({"requirements.txt": "alpha", ".env": "KEY=hunter2", "note": "harmless-marker"}))
    with tarfile.open(fileobj=io.BytesIO(b"".join(docker_daemon.api.get_image(report["id"])))) as saved:
        [manifest] = json.load(saved.extractfile("manifest.json"))
        ours = manifest["Layers"][len(docker_daemon.api.inspect_image(base.id)["RootFS"]["Layers"]) :]
        parts = [saved.extractfile(part).read() for part in [manifest["Config"], *ours]]
    # The containerd image store saves its layers compressed.
    content = b"".join(gzip.decompress(part) if part.startswith(b"\x1f\x8b") else part for part in parts)
    assert b"harmless-marker" in content and b"alpha.cpython-3" in content
    for private in ("hunter2", str(tmp_path), index.origin):
        assert private.encode() not in content


def test_system_packages_are_installed_and_listed_with_the_python_ones(shop, index, docker_daemon):
    index.add(wheel("Alpha_Beta", "2.0", {"trap.pth": "import os; os._exit(1)"}))
    name = shop.skill({"skill.yaml": "needs: {apt: [hello], programs: [hello], packages: [alpha-beta]}"})
    report = shop.build(name, "--sbom", "boms")
    assert output_of(docker_daemon, report["id"], "hello") == ["Hello,", "world!"]
    document = json.loads((shop.workspace / report["sbom"]).read_text())
    purls = [component["purl"] for component in document["components"]]
    assert document["bomFormat"] == "CycloneDX" and "pkg:pypi/alpha-beta@2.0" in purls
    assert any(purl.startswith("pkg:deb/debian/hello@") for purl in purls)


@pytest.mark.parametrize("package", ["no-such-package-here", "hell."])
def test_apt_takes_only_exact_names(shop, package):
    error = shop.build(shop.skill({"skill.yaml": f"needs: {{apt: [{package}o]}}"}), exit_code=1)["error"]
    assert (error["code"], error["fix_by"]) == ("build_failed", "author") and package in error["error"]


@pytest.mark.parametrize(
    "needs, remedy", [("programs: [no-such-program]", "needs.apt"), ("python: '>=3.99'", "docker.base_image")]
)
def test_what_an_image_cannot_offer_is_refused_with_the_remedy(shop, needs, remedy):
    result = shop.runner.run(shop.skill({"skill.yaml": f"needs: {{{needs}}}"}))
    assert code(result) == "engine_unavailable" and remedy in result.data["suggestion"]


def test_a_source_package_is_built_in_a_container(shop, index):
    index.add(sdist("gamma", files={"gamma.py": "VALUE = 7"}, build_requires=["tool"]), wheel("tool"))
    name = shop.skill({"requirements.txt": "gamma", "main.py": "import gamma\ndef run(): return gamma.VALUE"})
    assert shop.json("lock", name, "--engine", "docker")[0]["status"] == "locked"
    assert shop.build(name, "--locked")["status"] == "built"
    assert ok(shop.runner.run(name)) == 7


def test_packages_match_the_images_python_and_get_its_bytecode(shop, index, docker_daemon, derive):
    """The base's interpreter claims another version, which is all that the build goes by."""
    claim = "import sys; sys.version_info = (3, 14, 0); del sys.argv[:4]; exec(sys.argv[0])"
    wrapper = f"#!/.real -IS\\n{claim}\\n"
    script = f"ln -s $(command -v python3) /.real; printf '{wrapper}' >/w; chmod +x /w; mv /w /usr/local/sbin/python3"
    shop.configure(f"docker: {{base_image: '{derive(script)}'}}")
    index.add(wheel("old", files={"old.py": ""}), wheel("new", files={"new.py": ""}))
    report = shop.build(shop.skill({"requirements.txt": "old; python_version<'3.14'\nnew; python_version=='3.14'"}))
    [compiled] = output_of(docker_daemon, report["id"], "find /.runner/packages -name '*.pyc'")
    assert compiled.startswith("/.runner/packages/lib/python3.14/site-packages/__pycache__/new.")


def test_an_image_is_rebuilt_when_its_base_moves(shop, docker_daemon, derive):
    shop.configure(f"docker: {{base_image: '{derive('echo one >/mark')}'}}")
    first = shop.build(name := shop.skill({}))
    derive("echo two >/mark")
    second = shop.build(name)
    assert (second["status"], second["tag"]) == ("built", first["tag"])
    assert output_of(docker_daemon, second["image"], "cat /mark") == ["two"]


def test_a_base_without_python_is_refused(shop, derive):
    shop.configure(f"docker: {{base_image: '{derive('rm -f /usr/bin/python3 /usr/local/bin/python3')}'}}")
    assert "no python3" in shop.build(shop.skill({}), exit_code=1)["error"]["error"]


def test_a_calls_own_policy_builds_nothing(shop):
    shop.build(name := shop.skill({}))
    said = []
    ok(shop.runner.run(name, policy="read-workspace", progress=said.append))
    assert said == []


def test_one_failure_does_not_stop_the_rest(shop):
    shop.skill({"skill.yaml": "nonsense: 1"}, "a")
    shop.skill({"requirements.txt": "--index-url x"}, "b")
    shop.skill({}, "c")
    reports = shop.json("build", "--all", exit_code=1)
    assert [(each["skill"], each["status"]) for each in reports] == [("a", "failed"), ("b", "failed"), ("c", "built")]


def test_builds_at_the_same_time_give_one_image(shop):
    name = shop.skill({})
    with ThreadPoolExecutor() as pool:
        assert len({report["id"] for report in pool.map(shop.build, [name] * 4)}) == 1


def test_a_host_pulls_what_was_pushed_and_builds_what_was_not(shop, index, registry, docker_daemon, monkeypatch):
    index.add(wheel("alpha", files={"alpha.py": "VALUE = 3"}))
    name = shop.skill({"requirements.txt": "alpha", "main.py": "import alpha\ndef run(): return alpha.VALUE"})
    report = shop.build(name, "--push", f"{registry}/team")
    assert report["image"] == f"{registry}/team/{name}:{report['tag']}"
    assert docker_daemon.api.inspect_distribution(report["image"])["Descriptor"]["digest"] == report["digest"]
    docker_daemon.api.remove_image(report["id"], force=True, noprune=True)
    index.stop()
    monkeypatch.setenv("RUNNER_HOME", str(shop.folder / "another home"))
    shop.configure(f"docker: {{registry: '{registry}/team'}}")
    said = []
    assert ok(shop.runner.run(name, read=["."], progress=said.append)) == 3
    assert said[0] == f"Pulling {report['image']}"
    assert ok(shop.runner.run(shop.skill({}))) == 1


def test_another_image_under_a_skills_tag_is_refused(shop, registry, docker_daemon):
    shop.configure(f"docker: {{registry: '{registry}'}}")
    listed = shop.build(name := shop.skill({}), "--list", "--push", registry)
    docker_daemon.api.tag(shop.build(shop.skill({}))["id"], f"{registry}/{name}", listed["tag"])
    assert "was not built from this version" in shop.runner.run(name).data["error"]


def test_a_base_is_pulled_and_a_missing_one_is_explained(shop, registry, docker_daemon, derive):
    shop.configure(f"docker: {{base_image: '{registry}/base:1'}}")
    error = shop.build(name := shop.skill({}), exit_code=1)["error"]
    assert error["code"] == "engine_unavailable" and "cannot be pulled" in error["error"]
    docker_daemon.api.tag(derive("true"), f"{registry}/base", "1")
    docker_daemon.api.push(f"{registry}/base", "1")
    docker_daemon.api.remove_image(f"{registry}/base:1")
    native = shop.build(name)
    other = "linux/arm64" if native["platform"] == "linux/amd64" else "linux/amd64"
    assert other in shop.build(name, "--platform", other, exit_code=1)["error"]["error"]
    assert shop.build(name)["status"] == "unchanged"


def test_a_failed_push_says_so(shop):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        report = shop.build(shop.skill({}), "--push", f"127.0.0.1:{deaf.getsockname()[1]}", exit_code=1)
    assert "cannot be pushed" in report["error"]["error"] and report["id"] and not report["digest"]


def test_a_silent_stream_ends_at_its_deadline_or_when_cancelled(shop, docker_daemon, base):
    cancel, api = threading.Event(), docker_daemon.api
    with build_container(
        docker_daemon, Home.locate(), base.id, base.platform, BuildLimits(), Monitor(cancel_signals=[cancel])
    ) as bench:
        assert bench.run(["echo", "hi"]) == (0, "hi\n")
        silent = api.exec_start(api.exec_create(bench._container, ["sleep", "600"]), stream=True)
        with pytest.raises(Failure, match="did not finish"):
            follow(silent, print, Monitor(), seconds=0.2)
        with pytest.raises(Failure, match="cancelled"):
            bench.run(["sh", "-c", "echo started; sleep 600"], hear=lambda _: cancel.set())


@pytest.mark.parametrize(
    "platform, glibc, expected",
    [
        ("linux/amd64", "2.36", "x86_64-manylinux_2_36"),
        ("linux/arm64", "2.41", "aarch64-manylinux_2_40"),
        ("linux/amd64", "2.30", "x86_64-manylinux_2_28"),
        ("linux/arm64", "", "aarch64-unknown-linux-musl"),
    ],
)
def test_wheels_are_chosen_for_the_images_c_library(platform, glibc, expected):
    assert wheel_platform(PLATFORMS[platform], glibc) == expected
