"""Packages for Node: where they may come from, and that none of their code runs on the host."""

import json
import os
import subprocess

import pytest

from runner import Failure
from runner.base.home import Home
from runner.base.progress_monitor import Monitor
from runner.packages.model import Needs, Target
from runner.packages.npm import add_node_modules, link_programs
from runner.packages.npm_project import project_of
from tests.support.lab import write
from tests.support.npm import Registry
from tests.support.programs import commit_all


def needs(package, lock=None, **others):
    files = {"package.json": package} | ({"package-lock.json": {"packages": lock}} if lock else {})
    return Needs(npm_files=tuple((name, json.dumps(value).encode()) for name, value in files.items()), **others)


@pytest.fixture
def registry(npm_registry):
    return npm_registry


@pytest.fixture
def install(tmp_path):
    def run(wanted, platform=None):
        (root := tmp_path / os.urandom(4).hex()).mkdir()
        add_node_modules(root, project_of(wanted), Target("3.12", platform), Home.locate(), Monitor())
        found = (json.loads(path.read_text()) for path in root.glob("node_modules/*/package.json"))
        return {package["name"]: package["version"] for package in found}

    return run


def refusal(action, *arguments):
    with pytest.raises(Failure) as caught:
        action(*arguments)
    return caught.value


def test_no_install_script_runs(registry, install, tmp_path, monkeypatch):
    scripts = dict.fromkeys(("preinstall", "install", "postinstall", "prepare"), f"touch {tmp_path}/ran")
    registry.publish("a", scripts=scripts)
    monkeypatch.setenv("NPM_CONFIG_IGNORE_SCRIPTS", "false")
    assert install(needs({"dependencies": {"a": "1"}, "scripts": scripts})) == {"a": "1.0.0"}
    assert not (tmp_path / "ran").exists()
    write(tmp_path / "plain/package.json", json.dumps({"scripts": scripts}))
    subprocess.run(["npm", "install", "--no-audit"], cwd=tmp_path / "plain", check=True, capture_output=True)
    assert (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "spec",
    ["http://a.test/a.tgz", "git+ssh://a.test/a", "user/repo", "github:u/r", "file:../a", "..", " .", "/a", "~/a", "a.TGZ", "a.tar.gz ", "npm:b@file:a", "npm:b@a.tgz", "workspace:*"],
)  # fmt: skip
def test_a_skill_names_only_packages_of_the_registry(spec):
    locked = {"node_modules/a": {"version": "1.0.0", "dependencies": {"b": spec}}}
    for wanted in (
        needs({"devDependencies": {"a": spec}}),
        needs({"overrides": {"a": {"b": spec}}}),
        needs({}, locked),
    ):
        assert "may not be a URL or a path" in refusal(project_of, wanted).error


@pytest.mark.parametrize("spec", ["", "*", "^1.2.3", ">=1 <2 || 3.x", "next", "1.0.0-rc.1+b", "npm:@s/b@~2", "npm:b"])
def test_versions_tags_and_aliases_pass(spec):
    assert project_of(needs({"dependencies": {"@s/a": spec}})).package["dependencies"] == {"@s/a": spec}


@pytest.mark.parametrize(
    "lock",
    [
        {"node_modules/a": {"version": "1.0.0", "resolved": "http://a.test/other.tgz"}},
        {"node_modules/a": {"version": "1.0.0", "resolved": "http://a.test" + "/-/a-1.0.0.tgz?" * 200}},
        {"node_modules/a": {"version": "file:/a"}},
        {"node_modules/a": {"version": "1.0.0-a.tgz"}},
        {"node_modules/a": {"link": True, "resolved": "../a"}},
        {"node_modules/../../a": {"version": "1.0.0"}},
        {"node_modules/a": [1]},
    ],
)
def test_a_lock_cannot_lead_elsewhere(lock):
    assert "package-lock.json" in refusal(project_of, needs({"dependencies": {"a": "1"}}, lock)).error


def test_a_lock_gives_versions_and_hashes_but_not_the_registry(registry, install):
    old, new = registry.publish("a", "1.0.0"), registry.publish("a", "1.1.0")
    package = {"dependencies": {"a": "1"}}
    with Registry() as other:
        moved = old | {"resolved": f"{other.url}/a/-/a-1.0.0.tgz"}
        wrong = needs(package, {"node_modules/a": moved | {"integrity": new["integrity"]}})
        assert "Integrity" in refusal(install, wrong).error
        assert install(needs(package, {"node_modules/a": moved})) == {"a": "1.0.0"}
        assert other.asked == []
    assert install(needs(package)) == {"a": "1.1.0"}


def test_a_packages_own_urls_need_the_operators_word(registry, install):
    with Registry() as other:
        registry.publish("a", dependencies={"b": other.publish("b")["resolved"]})
        assert "allow_urls" in refusal(install, needs({"dependencies": {"a": "1"}})).suggestion
        assert other.asked == []
        assert install(needs({"dependencies": {"a": "1"}}, allow_urls=True)).keys() == {"a", "b"}


def test_an_allowed_folder_or_repository_runs_no_script(registry, install, tmp_path):
    scripts = dict.fromkeys(("prepare", "postinstall"), f"touch {tmp_path}/ran")
    source = write(
        tmp_path / "a/package.json", json.dumps({"name": "a", "version": "1.0.0", "scripts": scripts})
    ).parent
    write(source / ".npmrc", "ignore-scripts=false")
    commit_all(source)
    for spec in (f"file:{source}", f"git+file://{source}"):
        assert install(needs({"dependencies": {"a": spec}}, allow_urls=True)) == {"a": "1.0.0"}
    assert not (tmp_path / "ran").exists()


def test_settings_in_a_folder_above_are_not_read(registry, install, tmp_path):
    registry.publish("a")
    with Registry() as other:
        write(tmp_path / "package.json", '{"workspaces": ["*/*"]}')
        write(tmp_path / ".npmrc", f"registry={other.url}")
        assert install(needs({"dependencies": {"a": "1"}})) == {"a": "1.0.0"}
        assert other.asked == []


def test_an_image_gets_its_own_platforms_binaries(registry, install):
    for cpu, libc in (("x64", "glibc"), ("arm64", "glibc"), ("arm64", "musl")):
        registry.publish(f"{cpu}-{libc}", os=["linux"], cpu=[cpu], libc=[libc])
    registry.publish("a", optionalDependencies=dict.fromkeys(("x64-glibc", "arm64-glibc", "arm64-musl"), "1"))
    wanted = Needs(extra=("npm:a",))
    assert install(wanted, "aarch64-unknown-linux-musl").keys() == {"a", "arm64-musl"}
    assert install(wanted, "x86_64-manylinux_2_36").keys() == {"a", "x64-glibc"}


@pytest.mark.parametrize(
    ("status", "expected"),
    [
        (404, ("build_failed", "author")),
        (401, ("build_failed", "operator")),
        (503, ("service_unavailable", "operator")),
    ],
)
def test_failures_say_whose_they_are(registry, install, status, expected):
    registry.status = status
    failure = refusal(install, needs({"dependencies": {"a": "1"}}))
    assert (failure.code, failure.fix_by) == expected


def test_a_link_that_a_script_left_lists_no_folder_of_the_host(tmp_path):
    """In the build's workspace, `bin` can be a link to a deep folder, so that this one stays inside."""
    for path in ("private/a-name", "plain/node_modules/.bin/tool", "linked/bin/old"):
        write(tmp_path / path, "")
    (tmp_path / "linked/node_modules").mkdir()
    (tmp_path / "linked/node_modules/.bin").symlink_to("../bin/../../private")
    for root, programs in (("plain", ["tool"]), ("linked", ["old"])):
        link_programs(tmp_path / root)
        assert os.listdir(tmp_path / root / "bin") == programs
