"""Which browser Playwright gets, and from where. A small package stands in for it; tests/programs/ has the real one."""

import json
import sys
import uuid

import pytest

from tests.support.index import wheel
from tests.support.lab import code, ok, write
from tests.support.servers import Servers

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the native engine needs Linux")
INSTALL = """
import os, pathlib, urllib.request

def get(url, data=None):
    try:
        return urllib.request.urlopen(url, data).status
    except OSError:
        return "refused"

mirror = os.environ["PLAYWRIGHT_DOWNLOAD_HOST"]
answers = [get(mirror + "/chromium.zip"), get(mirror + "/a", b"upload"), get(mirror.replace("mirror.", "other."))]
answers += [get(mirror.replace("/browsers", "/private")), os.environ.get("XDG_DATA_DIRS", "no fonts")]
if answers[0] != 200:
    raise SystemExit("Error: getaddrinfo ENOTFOUND")
(folder := pathlib.Path(os.environ["PLAYWRIGHT_BROWSERS_PATH"], "chromium-7")).mkdir()
(folder / "INSTALLATION_COMPLETE").write_text(f"{answers} in {os.environ['HOME']}")
"""
LOOK = """
    top = Path(os.environ['PLAYWRIGHT_BROWSERS_PATH'])
    return {path.parent.name: path.read_text() for path in top.glob('*/INSTALLATION_COMPLETE')}
"""


@pytest.fixture
def playwright(desk, index, monkeypatch):
    """A requirement that no other test has installed."""
    desk.engine, version = "native", f"1.{uuid.uuid4().int % 10**12}"
    builds = json.dumps({"browsers": [{"name": "chromium", "revision": "7"}]})
    files = {"__init__.py": "", "__main__.py": INSTALL, "driver/package/browsers.json": builds}
    index.add(wheel("playwright", version, {f"playwright/{name}": text for name, text in files.items()}))
    monkeypatch.setenv("XDG_CACHE_HOME", str(desk.folder / "cache"))
    for name in ("PLAYWRIGHT_BROWSERS_PATH", "PLAYWRIGHT_DOWNLOAD_HOST"):
        monkeypatch.delenv(name, raising=False)
    return f"playwright=={version}"


def needing(requirement, browsers="[chromium]"):
    return {"skill.yaml": f"needs: {{packages: [{requirement}], browsers: {browsers}}}"}


def test_a_browser_is_downloaded_in_a_sandbox_from_the_operators_host_alone(desk, playwright, monkeypatch):
    with Servers(desk.folder) as servers:
        monkeypatch.setenv("PLAYWRIGHT_DOWNLOAD_HOST", f"http://mirror.test:{servers.http.port}/browsers/")
        monkeypatch.setenv("XDG_DATA_HOME", str(write(desk.folder / "own/fonts/a.otf", "OTTO").parents[1]))
        desk.configure("hosts: {mirror.test: 127.0.0.1, other.test: 127.0.0.1}")
        other = f"other.test:{servers.http.port}"
        policy = f"{{domains: ['{other}'], env: {{PLAYWRIGHT_DOWNLOAD_HOST: 'http://{other}'}}}}"
        found = ok(desk.run(LOOK, policy, files=needing(playwright)))
        assert found["chromium-7"] == "[200, 'refused', 'refused', 'refused', 'no fonts'] in /.runner/home"
        assert servers.lines() == ["GET /browsers/chromium.zip"]


@pytest.mark.parametrize(
    ("urls", "words"),
    [
        ("[]", "allows no host"),
        ("['http://me:TOKEN@mirror.test']", "without a password"),
        ("['http://127.0.0.1']", "gets a name under `hosts`"),
    ],
)
def test_a_download_host_that_cannot_be_used(desk, playwright, urls, words):
    desk.configure(f"dependencies: {{browsers_from: {urls}}}")
    refused = desk.run(LOOK, files=needing(playwright))
    assert refused.data["fix_by"] == "operator" and words in str(refused.data) and "TOKEN" not in str(refused.data)


def test_browsers_need_playwright_and_a_known_name(desk):
    assert "not among the skill's packages" in desk.run(LOOK, files=needing("")).data["error"]
    assert code(desk.run(LOOK, files=needing("", "[--with-deps]"))) == "invalid_skill"


def test_an_action_without_playwright_needs_no_browser(desk):
    header = '# /// script\n# dependencies = ["playwright"]\n# ///\nprint(2)'
    files = {"scripts/a.py": header, "scripts/b.py": "print(1)", "skill.yaml": "needs: {browsers: [chromium]}"}
    assert ok(desk.runner.run(desk.skill(files), action="b"))["stdout"] == "1\n"


def test_the_persons_own_downloads_are_lent_without_their_profiles(desk, playwright):
    top = desk.folder / "cache/ms-playwright"
    write(top / "chromium-7/INSTALLATION_COMPLETE", "theirs"), write(top / "firefox-1/half-done")
    write(top / "mcp-chromium-1/INSTALLATION_COMPLETE"), (top / "webkit-1").symlink_to("mcp-chromium-1")
    assert ok(desk.run(LOOK, files=needing(playwright, "[]")))["chromium-7"] == "theirs"
    seen = f"return os.path.exists('{top}') and os.listdir('{top}')"
    assert ok(desk.run(seen, files=needing(playwright, "[]"))) == ["chromium-7"]
    assert ok(desk.run(seen)) is False


def test_the_systems_chromium_stands_in_unless_the_policy_has_a_place(desk, playwright, monkeypatch):
    write(chromium := desk.folder / ".cargo/bin/chromium", '#!/bin/sh\necho "$@"').chmod(0o755)
    monkeypatch.setenv("PATH", str(chromium.parent), prepend=":")
    start = "return subprocess.getoutput('$PLAYWRIGHT_BROWSERS_PATH/chromium_*-7/*/headless_shell --headless=old a')"
    assert ok(desk.run(start, files=needing(playwright, "[]"))) == "--no-sandbox --headless a"
    assert "/own/" in ok(desk.run(start, "env: {PLAYWRIGHT_BROWSERS_PATH: /own}", files=needing(playwright, "[]")))


def test_a_failure_is_not_blamed_on_what_chromium_asks_for_by_itself(desk):
    body = "fails(socket.gethostbyname, 'update.googleapis.com'); raise ValueError(params['words'])"
    assert code(desk.run(body, params={"words": "my own fault"})) == "skill_error"
    assert code(desk.run(body, params={"words": "no update.googleapis.com"})) == "domain_denied"
