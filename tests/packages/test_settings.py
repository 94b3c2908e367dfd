import shutil
import ssl

import pytest
import trustme

from runner.packages.failures import safe
from runner.packages.fetch import source_releases
from runner.packages.settings import operator_settings
from tests.support.index import Index, sdist, wheel


def assert_both_tools_find_a(host):
    assert host.installed("a") == ["a-1.0"]
    assert [release.version for release in source_releases("a", operator_settings())] == ["1.0"]


@pytest.fixture
def private():
    with Index(wheel("a"), sdist("a"), login="me:hunter2") as index:
        yield index


@pytest.mark.parametrize(
    "variable", ["PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_INDEX"]
)
def test_variables_name_the_index(host, private, monkeypatch, variable):
    monkeypatch.setenv(variable, private.url)
    assert_both_tools_find_a(host)


@pytest.mark.parametrize(
    ("variable", "text"),
    [
        ("PIP_CONFIG_FILE", "[install]\nextra-index-url =\n  {url}\n"),
        ("UV_CONFIG_FILE", "[pip]\nindex-url = '{url}'\n"),
        ("UV_CONFIG_FILE", "[[index]]\nname = 'our-own'\nurl = '{bare}'\ndefault = true\n"),
    ],
)
def test_files_name_the_index(host, private, monkeypatch, tmp_path, variable, text):
    (tmp_path / "settings").write_text(text.format(url=private.url, bare=private.url.replace("me:hunter2@", "")))
    monkeypatch.setenv(variable, str(tmp_path / "settings"))
    monkeypatch.setenv("UV_INDEX_OUR_OWN_USERNAME", "me")
    monkeypatch.setenv("UV_INDEX_OUR_OWN_PASSWORD", "hunter2")
    assert operator_settings().indexes or "hunter2" in operator_settings().default_index
    assert_both_tools_find_a(host)


def test_a_folder_of_packages_needs_no_index(host, index, monkeypatch, tmp_path):
    for package in (wheel("a"), sdist("a")):
        (tmp_path / package.filename).write_bytes(package.content)
    monkeypatch.setenv("PIP_FIND_LINKS", f"{tmp_path} {tmp_path / 'missing'}")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    assert_both_tools_find_a(host)
    assert index.requests == []


def test_only_the_users_uv_toml_counts_and_not_the_workspaces(host, index, private, monkeypatch, tmp_path):
    index.add(wheel("a", "2.0"))
    (tmp_path / "uv.toml").write_text(f"index-url = '{private.url}'")  # above both the current folder and the cache
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("UV_NO_CONFIG")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    assert host.installed("a") == ["a-2.0"]
    (tmp_path / "config/uv").mkdir(parents=True)
    shutil.copy(tmp_path / "uv.toml", tmp_path / "config/uv")
    assert host.installed("a>0") == ["a-1.0"]


def test_pips_proxy_is_used(host, index, monkeypatch):
    with Index(wheel("a"), sdist("a")) as proxy:
        monkeypatch.setenv("PIP_PROXY", proxy.origin)
        assert_both_tools_find_a(host)
    assert index.requests == []


@pytest.mark.parametrize("variable", ["PIP_CERT", "SSL_CERT_FILE", "PIP_TRUSTED_HOST"])
def test_a_private_certificate_needs_the_operators_trust(host, monkeypatch, tmp_path, variable):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with Index(wheel("a"), sdist("a"), tls=tls) as index:
        index.use(monkeypatch)
        failure = host.failure("a")
        assert (failure.fix_by, failure.retryable) == ("operator", False)
        monkeypatch.setenv(variable, "127.0.0.1" if "HOST" in variable else str(tmp_path / "ca.pem"))
        assert_both_tools_find_a(host)


def test_a_wrong_password_is_the_operators_to_fix_and_is_not_shown(host, private, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", private.url.replace("hunter2", "hunter3"))
    failure = host.failure("a")
    assert (failure.code, failure.fix_by, failure.retryable) == ("build_failed", "operator", False)
    assert "hunter" not in str(failure.to_dict())


def test_broken_settings_do_not_fall_back_to_another_index(host, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", "not-a-url")
    assert host.failure("a").fix_by == "operator"


@pytest.mark.parametrize("url", ["me:secret@h.test/", "secret@h.test", "me:se/c@ret@h.test", "h.test/secret?secret"])
def test_messages_keep_only_a_urls_host(url):
    assert safe(f"for url (https://{url}) again") == "for url (https://h.test) again"


@pytest.mark.parametrize(("variable", "falls_through"), [("PIP_EXTRA_INDEX_URL", True), ("UV_INDEX", False)])
def test_several_indexes_combine_as_their_tools_users_expect(
    host, index, private, monkeypatch, variable, falls_through
):
    index.add(wheel("a", "2.0"), sdist("a", "2.0"))
    monkeypatch.setenv(variable, private.url)
    assert host.installed("a") == ["a-1.0"]
    assert len(source_releases("a", operator_settings())) == (2 if falls_through else 1)
    if falls_through:
        assert host.installed("a==2.0") == ["a-2.0"]
    else:
        assert host.failure("a==2.0").code == "build_failed"
