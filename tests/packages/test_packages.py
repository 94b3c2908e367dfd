import marshal
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from runner.base.progress_monitor import Monitor
from runner.packages.model import Target
from tests.support.index import wheel

VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"
SITE = f"lib/python{VERSION}/site-packages"
INSTALL = """
import sys
from pathlib import Path
from runner.base.progress_monitor import Monitor
from runner.base.home import Home
from runner.packages.model import Needs
from runner.packages.model import Target
from runner.packages.install import install
root = Path(sys.argv[1])
needs = Needs(files=(("requirements.txt", b"a"),))
print(install(needs, Target(sys.argv[2]), Home(root, root / "cache", root / "state"), Monitor(), None))
print(*sys.modules)
"""


def test_it_installs_what_is_asked_and_what_that_needs(host, index):
    index.add(wheel("a", requires=["b"]), wheel("b", "1.0"), wheel("b", "2.0"), wheel("c"), wheel("d"))
    found = host.installed("a\nb<2\nabsent; python_version < '3'", packages=("c",), extra=("d",))
    assert found == ["a-1.0", "b-1.0", "c-1.0", "d-1.0"]
    assert any("Installing a==1.0" in line for line in host.progress)


@pytest.mark.parametrize("text", ["", "# nothing\n", "a; python_version < '3'"])
def test_nothing_needed_is_none(host, text):
    assert host.install(text) is None


def test_two_skills_have_conflicting_versions_and_share_no_file(host, index):
    index.add(wheel("a", "1.0"), wheel("a", "2.0"), wheel("b"))
    old, new = host.install("a==1.0\nb"), host.install("a==2.0\nb")
    assert [(folder / SITE / "a.py").read_text() for folder in (old, new)] == ["VERSION = '1.0'\n", "VERSION = '2.0'\n"]
    assert (old / SITE / "b.py").stat().st_nlink == 1


def test_the_folder_works_wherever_and_for_whomever_it_is_mounted(host, index):
    index.add(wheel("a", files={"a.py": "def main(): print('hi')", "old.py": "print 1"}, scripts={"hi": "a:main"}))
    umask = os.umask(0o077)
    try:
        folder = host.install("a")
    finally:
        os.umask(umask)
    assert sorted(os.listdir(folder)) == ["bin", "lib"]
    assert {path.stat().st_mode & 0o777 for path in [folder, *folder.rglob("*")]} == {0o755, 0o644}
    assert (folder / "bin/hi").read_text().startswith("#!/usr/bin/env python3\n")
    assert subprocess.check_output([folder / "bin/hi"], env=os.environ | {"PYTHONPATH": str(folder / SITE)}) == b"hi\n"
    bytecode = next(folder.rglob("a.*.pyc")).read_bytes()
    assert bytecode[4] == 1  # valid whatever the source's time
    assert marshal.loads(bytecode[16:]).co_filename == f"/.runner/packages/{SITE}/a.py"
    assert not any(bytes(host.home.cache) in path.read_bytes() for path in folder.rglob("*") if path.is_file())


def test_no_code_of_a_package_runs_on_the_host(host, index, tmp_path):
    code = f"import os; os.mkdir({str(tmp_path / 'ran')!r})\n"
    index.add(wheel("a", files=dict.fromkeys(["a.pth", "sitecustomize.py", "compileall.py", "a.py"], code)))
    assert list(host.install("a").rglob("compileall.*.pyc"))
    assert not (tmp_path / "ran").exists()


def test_a_repeat_is_offline_and_light(host, index):
    index.add(wheel("a"))
    folder = host.install("a")
    index.stop()
    found, modules = host.python(INSTALL, host.home.config, VERSION).splitlines()
    assert found == str(folder)
    assert {"subprocess", "packaging", "uv", "unearth", "yaml"}.isdisjoint(modules.split())


def test_packages_match_the_target_and_not_the_host(host, index):
    tags = ["cp399-cp399-win_amd64", "cp314-cp314-manylinux2014_aarch64", "cp314-cp314-manylinux2014_x86_64"]
    index.add(*(wheel("a", files={"a.py": repr(tag)}, tag=tag) for tag in tags))
    folder = host.install("a", Target("3.14", "aarch64-manylinux_2_28"))
    assert "aarch64" in (folder / "lib/python3.14/site-packages/a.py").read_text()
    assert bool(list(folder.rglob("*.pyc"))) == (VERSION == "3.14")


@pytest.mark.parametrize("line", ["absent", "b==9", "needy", "windows", f"b==1.0 --hash=sha256:{'0' * 64}"])
def test_what_cannot_be_installed_is_named_with_its_line(host, index, line):
    index.add(wheel("fine"), wheel("b"), wheel("needy", requires=["absent"]), wheel("windows", tag="py3-none-win32"))
    failure = host.failure(f"fine\n{line}")
    assert (failure.code, failure.fix_by, failure.retryable) == ("build_failed", "author", False)
    assert "requirements.txt, line 2: " in failure.error
    assert "line 1" not in failure.error
    assert host.folders() == []


def test_a_dependency_cannot_point_at_a_url(host, index):
    index.add(other := wheel("other"), wheel("a", requires=[f"other @ {index.url_of(other)}"]))
    assert host.failure("a").code == "build_failed"
    assert not any("other" in path for path in index.requests)


def test_the_operator_may_allow_urls_and_paths(host, index, tmp_path):
    index.add(remote := wheel("remote"))
    (path := tmp_path / wheel("local").filename).write_bytes(wheel("local").content)
    assert host.installed(f"remote @ {index.url_of(remote)}\n{path}", allow_urls=True) == ["local-1.0", "remote-1.0"]


@pytest.mark.parametrize("fault", ["stopped", "/simple", "/files"])
def test_an_index_that_is_down_is_an_outage(host, index, fault):
    index.add(wheel("a"))
    index.intercept = lambda path: 503 if path.startswith(fault) else None
    if fault == "stopped":
        index.stop()
    failure = host.failure("a")
    assert (failure.code, failure.fix_by, failure.retryable) == ("service_unavailable", "operator", True)


def test_concurrent_builds_install_once(host, index):
    index.add(wheel("a"))
    with ThreadPoolExecutor(4) as pool:
        folders = set(pool.map(host.install, ["a"] * 4))
    assert list(folders) == host.folders()
    assert index.requests.count("/simple/a/") <= 2
    assert sum(line.startswith("Installing") for line in host.progress) == 1


def test_a_cancelled_build_stops_and_leaves_nothing(host, index):
    index.add(wheel("a"))
    cancel, release = threading.Event(), threading.Event()
    host.monitor = Monitor(cancel_signals=[cancel])
    index.intercept = lambda _path: (cancel.set(), release.wait(60), None)[-1]
    try:
        assert host.failure("a").code == "cancelled"
    finally:
        release.set()
    assert host.folders() == []


def test_the_next_build_clears_up_after_a_killed_one(host, index):
    index.add(wheel("a"))
    asked, release = threading.Event(), threading.Event()
    index.intercept = lambda _path: (asked.set(), release.wait(60), 404)[-1]
    with subprocess.Popen([sys.executable, "-c", INSTALL, host.home.config, VERSION]) as killed:
        assert asked.wait(60)
        killed.kill()
    index.intercept = lambda _path: None
    release.set()
    folder = host.install("a")
    assert host.folders() == [folder]
    assert os.listdir(folder) == ["lib"]
