import sys

import pytest

from tests.agents.harness.network import Network
from tests.fronts.agents.setup.user import User
from tests.support.personal import VARIABLES


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A fresh one, for what runs in this process."""
    (folder := tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("RUNNER_HOME", str(tmp_path / "runner"))
    for name in VARIABLES:
        monkeypatch.delenv(name, raising=False)
    return folder


@pytest.fixture
def user(tmp_path):
    if sys.platform != "linux":
        pytest.skip("needs a network namespace")
    network = Network()
    yield User(tmp_path, network.enter)
    network.listener.close()
    network.close()
