import pytest

from runner.fronts.agents.dialects import DIALECTS
from tests.support.hooked import Hooked


@pytest.fixture(params=DIALECTS)
def any_agent(request, tmp_path, monkeypatch):
    return Hooked(request.param, tmp_path, monkeypatch)


@pytest.fixture
def claude(tmp_path, monkeypatch):
    return Hooked("claude-code", tmp_path, monkeypatch)


@pytest.fixture
def codex(tmp_path, monkeypatch):
    return Hooked("codex", tmp_path, monkeypatch)
