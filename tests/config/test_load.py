"""The host config, and which skills its entries are bound to."""

import pytest

from runner import Failure
from runner.base.home import Home
from runner.base.source_url import SourceUrl
from runner.config.file import parse_config
from runner.config.load import load_config
from tests.support.lab import code, ok, write

SITE = "https://git.example.test/team/skills"


def test_a_broken_config_stops_everything(desk):
    desk.configure("celing: {write: []}")
    result = desk.run("pass")
    assert code(result) == "not_permitted" and "Did you mean 'ceiling'?" in result.data["error"]


def test_overrides_and_settings_bind_to_the_folder_and_not_the_name(desk):
    desk.write("a")
    real = desk.skills / desk.function("return os.listdir(), ctx.settings")
    impostor = desk.folder / "elsewhere" / real.name
    for file in real.iterdir():
        write(impostor / file.name, file.read_bytes())
    write(desk.folder / "overrides" / real.relative_to("/") / "policy.yaml", "read: [a]")
    desk.configure(f"{{overrides: overrides, settings: {{'{real}': {{key: 1}}}}}}")
    assert ok(desk.runner.run(real)) == [["a"], {"key": 1}]
    assert ok(desk.runner.run(impostor)) == [[], {}]


def test_the_host_config_takes_urls_for_skills(tmp_path, monkeypatch):
    monkeypatch.setenv("RUNNER_HOME", str(tmp_path))
    home = Home.locate()
    config = f"""
        secrets: {{TOKEN: {{env: TOKEN, expose: true, skills: ["{SITE}#a", ./a:b]}}}}
        settings: {{"{SITE}#a": {{colour: red}}}}
        dependencies: {{allow_urls: ["{SITE}"]}}
    """
    write(tmp_path / "config.yaml", config)
    loaded, whole = load_config(home), SourceUrl(SITE).folder(home.installed)
    assert loaded.secrets["TOKEN"].skills == (str(whole / "a"), str(tmp_path / "a:b"))
    assert (loaded.settings, loaded.allow_urls) == ({str(whole / "a"): {"colour": "red"}}, (str(whole),))

    write(tmp_path / "config.yaml", config.replace("#a", "#a@v1"))
    with pytest.raises(Failure, match="leave @v1 out"):
        load_config(home)


def test_the_agents_section_is_spelt_as_in_the_file():
    assert parse_config("/a/config.yaml", b"agents:\n  except:\n").agents == ("active", (), "command-line")
    given = b"agents: {route: named, except: mine, places: off}"
    assert parse_config("/a/config.yaml", given).agents == ("named", ("/a/mine",), "off")
    with pytest.raises(ValueError, match=r"Did you mean 'except'\?"):
        parse_config("/a/config.yaml", b"agents: {excpt: mine}")


@pytest.mark.parametrize(
    "url", ["redis://Cache", "rediss://u:p%40@[::1]:1/2?ssl_ca_certs=/ca.pem", "unix:///run/a b.sock?db=1"]
)
def test_redis_is_a_url_or_a_variable(url):
    for given in (f"redis: '{url}'", f"redis: {{url: '{url}'}}"):
        assert parse_config("/a/config.yaml", given.encode()).redis == (url, None)
    assert parse_config("/a/config.yaml", b"redis: {env: REDIS_URL}").redis == (None, "REDIS_URL")


@pytest.mark.parametrize(
    "given",
    [
        "cache:6379",
        "http://:hush@cache",
        "redis://:hush/1@cache",
        "redis://:hush@cache/one",
        "$URL",
        "{env: 'redis://:hush@cache'}",
        "{}",
        "''",
    ],
)
def test_a_wrong_redis_url_is_refused_without_being_shown(given):
    with pytest.raises(ValueError, match=r"should be redis://|give either|name of a variable") as refusal:
        parse_config("/a/config.yaml", f"redis: {given}".encode())
    assert "hush" not in str(refusal.value)
