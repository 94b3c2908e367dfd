"""No command is served with a variable that only the one that started the daemon had."""

import pytest

from runner.base.home import Home
from runner.config.load import load_config
from runner.fronts.daemon import circumstances
from tests.support.lab import write


@pytest.fixture
def matters(monkeypatch):
    def matters(name, **settings):
        monkeypatch.setattr(circumstances, "_own_variables", lambda: {name: "the first client's"})
        return circumstances.other_variables({}, load_config(Home.locate())._replace(**settings), None) == [name]

    return matters


def test_those_of_the_hub_while_search_has_a_model(matters, monkeypatch):
    assert not matters("HF_TOKEN")
    shared, names = {"RUNNER_SEARCH_MODEL": "a/b"}, ["HF_ENDPOINT", "HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"]
    monkeypatch.setattr(circumstances, "_own_variables", lambda: shared | dict.fromkeys(names, "the first client's"))
    assert circumstances.other_variables(shared, load_config(Home.locate()), None) == names


def test_those_that_steer_the_runner_or_the_programs_that_it_starts(matters):
    code = "PYTHONPATH PYTHONHOME PYTHONUSERBASE LD_PRELOAD LD_LIBRARY_PATH NODE_OPTIONS NODE_PATH GIT_EXEC_PATH"
    trust = "NODE_TLS_REJECT_UNAUTHORIZED SSLKEYLOGFILE GIT_DIR GIT_WORK_TREE GIT_COMMON_DIR GIT_LITERAL_PATHSPECS"
    assert [name for name in f"{code} {trust}".split() if not matters(name)] == []
    assert not any(map(matters, ["OLDPWD", "TERM", "GIT_AUTHOR_DATE", "GIT_EDITOR", "PYTHONUNBUFFERED"]))


@pytest.mark.parametrize("name", ["SSH_AUTH_SOCK", "GIT_SSH_COMMAND", "GIT_ASKPASS", "GIT_SSL_NO_VERIFY"])
def test_logins_to_repositories_where_a_skill_may_name_one(matters, name):
    assert matters(name, allow_urls=("/skills",)) and not matters(name)


def test_a_token_that_npms_global_settings_name(matters, monkeypatch, tmp_path):
    assert not matters("A_TOKEN")
    monkeypatch.setenv("NPM_CONFIG_GLOBALCONFIG", str(write(tmp_path / "npmrc", "//npm.test/:_authToken=${A_TOKEN}")))
    assert matters("A_TOKEN")
