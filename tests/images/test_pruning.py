import subprocess
import sys

import pytest
from docker import APIClient

from tests.support.index import wheel
from tests.support.lab import eventually, write

needs_native = pytest.mark.skipif(sys.platform != "linux", reason="the native engine needs Linux")


@pytest.fixture
def api(own_daemon_address, shop, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", own_daemon_address)
    with APIClient(own_daemon_address) as client:
        yield client


def images(api):
    return set(api.images(all=True, quiet=True))


def kinds(report):
    return sorted(item["kind"] for item in report["removed"])


@needs_native
def test_the_cache_is_pruned_without_a_daemon(no_docker, index):
    index.add(wheel("alpha"), wheel("beta"))
    no_docker.json("exec", name := no_docker.skill({"requirements.txt": "alpha"}))
    write(no_docker.skills / name / "requirements.txt", "beta")
    no_docker.json("exec", name)
    cache = no_docker.folder / "home/cache"
    draft, foreign = write(cache / f"packages/{'a' * 32}.draft/half"), write(cache / "packages/mine/notes")

    planned = no_docker.json("prune", "--dry-run")
    refused = no_docker.json("prune", stdin=subprocess.DEVNULL, exit_code=1)
    assert refused["data"]["code"] == "confirmation_required" and draft.exists()
    done = no_docker.json("prune", "--yes")
    assert kinds(done) == kinds(planned) == ["downloads", "draft", "packages", "snapshot"]
    assert "Images were not looked at" in done["notes"][0] and foreign.exists() and not draft.exists()

    index.stop()
    assert no_docker.json("exec", name)["data"] == 1
    assert kinds(no_docker.json("prune", "--yes")) == []
    assert kinds(no_docker.json("prune", "--yes", "--all")) == ["packages", "snapshot"]


@needs_native
def test_nothing_is_taken_from_under_a_running_call(no_docker):
    name = no_docker.skill({"main.py": "import time\ndef run(ctx):\n    ctx.progress('started')\n    time.sleep(25)"})
    with subprocess.Popen(no_docker.command("exec", name), cwd=no_docker.workspace, stderr=subprocess.PIPE) as call:
        assert call.stderr.readline() == b"started\n"
        report = no_docker.json("prune", "--all", "--yes")
        call.kill()
    assert report["removed"] == [] and "Another runner" in report["notes"][-1]
    assert eventually(lambda: kinds(no_docker.json("prune", "--all", "--yes"))) == ["snapshot"]


def test_old_images_go_and_current_ones_stay_with_their_layers(shop, api, index):
    index.add(wheel("alpha"))
    before = images(api)
    old = shop.build(name := shop.skill({"requirements.txt": "alpha"}))
    write(shop.skills / name / "main.py", "def run(): return 2")
    shop.build(name)
    built = images(api)
    assert old["image"] in [item["name"] for item in shop.json("prune", "--dry-run")["removed"]]
    assert images(api) == built
    shop.json("prune", "--yes")
    assert images(api) == built - {old["id"]} and shop.build(name)["status"] == "unchanged"
    shop.json("prune", "--yes", "--all")
    assert images(api) == before


def test_a_killed_builds_container_is_removed(shop, api):
    name = shop.skill({"skill.yaml": "needs: {apt: [hello]}"})
    with subprocess.Popen(shop.command("build", name), stderr=subprocess.PIPE, text=True) as build:
        next(line for line in build.stderr if "system packages" in line)
        build.kill()
    assert len(api.containers(all=True)) == 1
    assert "container" in kinds(shop.json("prune", "--yes", "--all")) and api.containers(all=True) == []


def test_what_others_made_named_or_use_stays(shop, api):
    parent, named, used, unused = (shop.build(shop.skill({})) for _ in range(4))
    container = api.create_container(parent["id"], ["true"])["Id"]
    api.commit(container)
    api.remove_container(container)
    api.tag(named["id"], "mine", "1")
    container = api.create_container(used["id"], ["true"])["Id"]
    before = images(api)
    shop.json("prune", "--yes", "--all")
    assert images(api) == before - {unused["id"]} and api.inspect_container(container)
