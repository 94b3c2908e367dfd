import pytest

from tests.support.scripted_model import KEY, ScriptedModel
from tests.support.servers import Servers


@pytest.fixture
def servers(tmp_path_factory):
    with Servers(tmp_path_factory.mktemp("servers")) as made:
        yield made


@pytest.fixture
def endpoint(servers, monkeypatch):
    made = ScriptedModel(servers)
    monkeypatch.setenv("OPENAI_BASE_URL", made.url)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.delenv("RUNNER_MODEL", raising=False)
    return made
