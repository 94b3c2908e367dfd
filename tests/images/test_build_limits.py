"""What a build container may use. Each script here ends by itself if its limit does not hold."""

import pytest

from runner import Failure
from runner.base.home import Home
from runner.base.progress_monitor import Monitor
from runner.config.model import BuildLimits
from runner.images.build_container import build_container

SMALL = BuildLimits(memory=64 * 2**20, processes=32)


@pytest.mark.parametrize(
    "key, script",
    [
        ("memory", "python3 -c 'b\"x\" * 200_000_000'"),
        ("memory", "python3 -c 'b\"x\" * 200_000_000' || true"),
        ("processes", "for n in $(seq 64); do sleep 600 >/dev/null 2>&1 & done"),
        (
            "processes",
            "python3 -c 'import threading as t, time\nfor _ in range(64): t.Thread(target=time.sleep, args=[600], daemon=True).start()' || true",
        ),
        ("timeout", "for n in $(seq 600); do echo busy; sleep 0.1; done"),
    ],
)
def test_a_build_is_stopped_at_each_limit(shop, docker_daemon, base, key, script):
    limits = SMALL._replace(timeout=1) if key == "timeout" else SMALL
    with build_container(docker_daemon, Home.locate(), base.id, base.platform, limits, Monitor()) as container:
        if key != "timeout":
            assert container.run(["sh", "-c", "python3 -c 'b\"x\" * 10_000_000'; exit 3"]).exit_code == 3
        with pytest.raises(Failure, match=f"docker.build_limits.{key}") as raised:
            container.run(["sh", "-c", script])
    assert raised.value.code == "build_failed"


def test_the_host_config_sets_them_for_layers_and_the_sbom(shop):
    built = shop.skill({})
    shop.build(built)
    shop.configure("docker: {build_limits: {timeout: 1ms}}")
    for words in ([built, "--sbom", "boms"], [shop.skill({"skill.yaml": "needs: {programs: [sh]}"})]):
        error = shop.build(*words, exit_code=1)["error"]
        assert error["code"] == "build_failed" and "docker.build_limits.timeout" in error["suggestion"]
