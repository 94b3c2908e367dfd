import os
import subprocess
import sys
from contextlib import closing

import pytest

from runner import Failure
from runner.base.locks import locked
from tests.support.index import Index
from tests.support.lab import Lab
from tests.support.timetable import NO_TIME, engine_of


def pytest_addoption(parser):
    parser.addoption("--engine", action="append", help="run the conformance suite on this engine; may be repeated")
    parser.addoption("--start", choices=("cold", "warm", "reused"), default="cold", help="the sandboxes that calls get")
    parser.addoption("--no-skips", action="store_true", help="count a skipped test as a failure")


def pytest_generate_tests(metafunc):
    if "engine" in metafunc.fixturenames:
        chosen = metafunc.config.getoption("engine") or ["native", "docker"]
        only = metafunc.definition.get_closest_marker("only_on")
        metafunc.parametrize(
            "engine", [e for e in chosen if not only or e in only.args] or only.args[:1], indirect=True
        )


def pytest_collection_modifyitems(config, items):
    """Leaves out the tests that are only for an engine that was not chosen."""
    if chosen := config.getoption("engine"):
        items[:] = [item for item in items if engine_of(item) in (None, *chosen)]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("no_skips") and NO_TIME not in report.longrepr[2]:
        report.outcome, report.longrepr = "failed", f"skipped, although nothing may be: {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session", autouse=True)
def shared_home(tmp_path_factory):
    """One home for the run, so that packages are installed once, and nothing of the developer's is read."""
    base = tmp_path_factory.getbasetemp()
    home = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "home"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RUNNER_HOME", str(home))
        for name in ("PYTHONDONTWRITEBYTECODE", "SKILL_PATH", "RUNNER_RESTRICTED"):
            patch.delenv(name, raising=False)
        yield home


@pytest.fixture(scope="session")
def docker_daemon(shared_home):
    """The daemon that `docker` would use, with a base image on it."""
    from runner.images.daemon import Daemon

    def runner(*words):
        return subprocess.run([sys.executable, "-m", "runner", *words], capture_output=True, text=True)

    try:
        daemon = Daemon()
    except Failure as failure:
        pytest.skip(f"needs Docker: {failure.error}")
    with closing(daemon):
        with locked(shared_home.parent / "base.lock"):
            if runner("doctor", "--engine", "docker").returncode and (made := runner("base")).returncode:
                pytest.skip(f"needs a base image for Docker: {made.stderr[-500:]}")
        yield daemon


@pytest.fixture(scope="session")
def cluster(request):
    """The one that `make test-kubernetes` starts."""
    if "TEST_CLUSTER" not in os.environ:
        pytest.skip("needs a cluster: run `make test-kubernetes`")
    request.getfixturevalue("docker_daemon")


@pytest.fixture
def engine(request):
    if request.param == "kubernetes":
        request.getfixturevalue("cluster")
    if request.param == "docker":
        request.getfixturevalue("docker_daemon")
    if request.param == "native" and sys.platform != "linux":
        pytest.skip("the native engine needs Linux")
    return request.param


@pytest.fixture
def lab(engine, tmp_path, pytestconfig):
    """A workspace, a folder of skills and a runner, on each engine."""
    with Lab(tmp_path, engine, pytestconfig.getoption("start")) as made:
        yield made


@pytest.fixture
def desk(tmp_path):
    """The same, for what does not depend on the engine."""
    with Lab(tmp_path, "auto") as made:
        yield made


@pytest.fixture
def index(monkeypatch):
    """A package index on loopback, which the runner uses in place of any other."""
    with Index() as made:
        made.use(monkeypatch)
        yield made
