import os
import subprocess
import sys
from contextlib import closing

import pytest

from runner import Failure
from runner.base.home import Home
from runner.base.locks import locked
from runner.base.progress_monitor import Monitor
from tests.support.index import Index
from tests.support.lab import Lab
from tests.support.npm import Registry
from tests.support.personal import hide_personal_skills
from tests.support.programs import required
from tests.support.targets import chosen_target


@pytest.fixture(scope="session", autouse=True)
def shared_home(tmp_path_factory):
    """One home for the run, so that packages are installed once, and nothing of the developer's is read."""
    base = tmp_path_factory.getbasetemp()
    home = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "home"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RUNNER_HOME", str(home))
        patch.setenv("CI", "1")  # so that only the tests of the daemon start one
        for name in ("PYTHONDONTWRITEBYTECODE", "RUNNER_LOG", "SKILL_PATH", "RUNNER_RESTRICTED"):
            patch.delenv(name, raising=False)
        hide_personal_skills(patch, tmp_path_factory.mktemp("person"))
        yield home


@pytest.fixture(scope="session")
def docker_daemon(shared_home, pytestconfig):
    """The daemon that `docker` would use, with a base image on it."""
    from runner.images.daemon import Daemon

    assert chosen_target(pytestconfig) != "native", "name this fixture as an argument, or `make test` takes the test"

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
def cluster(docker_daemon):
    """The one that `make test-kubernetes` starts."""
    if "TEST_CLUSTER" not in os.environ:
        pytest.skip("needs a cluster: run `make test-kubernetes`")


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
def lab(engine, tmp_path):
    """A workspace, a folder of skills and a runner, on each engine."""
    with Lab(tmp_path, engine) as made:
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


@pytest.fixture(scope="session")
def own_npm(shared_home, tmp_path_factory):
    """An old npm fetches a later one, which the tests' own registry does not have."""
    from runner.packages.npm import npm_for_sandboxes

    required("npm")
    npm_for_sandboxes(tmp_path_factory.mktemp("npm"), Home.locate(), Monitor())


@pytest.fixture
def npm_registry(own_npm, monkeypatch, tmp_path):
    """A registry on loopback, which the runner uses in place of any other."""
    with Registry() as made:
        made.use(monkeypatch, tmp_path)
        yield made


@pytest.fixture(scope="module")
def chromium():
    from selenium import webdriver

    driver = required("chromedriver")
    options = webdriver.ChromeOptions()
    only_loopback = ("--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    for flag in ("--headless", "--no-sandbox", "--disable-dev-shm-usage", "--window-size=1400,900", *only_loopback):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser
