import pytest

from tests.support.serving import in_process


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    """So that a server lists no other test's records."""
    monkeypatch.setenv("RUNNER_HOME", str(tmp_path / "home"))


@pytest.fixture
def server(desk):
    with in_process(desk) as running:
        yield running
