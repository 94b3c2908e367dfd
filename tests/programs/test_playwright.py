"""Real Playwright, with the system's Chromium and with one that it downloads from a mirror on loopback."""

import io
import zipfile
from http.server import BaseHTTPRequestHandler

import pytest

from tests.support.lab import code, ok
from tests.support.programs import required
from tests.support.servers import Servers

ROOM = "limits: {processes: 512, memory: 2GB, timeout: 5m}"
IN_PYTHON = """
    import subprocess, sys
    from playwright.sync_api import sync_playwright

    subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"], check=True)
    with sync_playwright() as playwright:
        page = getattr(playwright, sys.argv[1]).launch().new_page()
        print(page.evaluate("new Date(0).getHours() + ' ' + navigator.userAgent"))
"""
IN_NODE = """
    const browser = await (await import("playwright")).chromium.launch();
    console.log(await (await browser.newPage()).evaluate("6 * 7"));
    await browser.close();
"""
MIRRORED = '#!/bin/sh\nexec chromium "$@" --user-agent=mirrored\n'


def skill(lab, needs="", policy=ROOM):
    required("chromium")
    manifest = f"needs: {{apt: [chromium], packages: [playwright], {needs}}}"
    return lab.skill({"scripts/a.py": IN_PYTHON, "skill.yaml": manifest, "policy.yaml": policy})


class Mirror(BaseHTTPRequestHandler):
    """Each archive has a program at every place where Playwright looks for one."""

    def do_GET(self):
        name = self.path.rpartition("/")[2].removesuffix(".zip")
        with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
            browser = [f"{name}/{each}" for each in ("chrome", "chrome-headless-shell")]
            for path in ["ffmpeg-linux"] if name.startswith("ffmpeg") else browser:
                (member := zipfile.ZipInfo(path)).external_attr = 0o100755 << 16
                archive.writestr(member, MIRRORED)
        self.send_response(200)
        self.send_header("Content-Length", str(len(content.getvalue())))
        self.end_headers()
        self.wfile.write(content.getvalue())

    def log_message(self, *_):
        pass


def test_a_plain_launch_gets_the_systems_chromium_and_firefox_a_line_to_add(lab, monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    assert ok(lab.runner.run(name := skill(lab), {"args": ["chromium"]}))["stdout"].startswith("9 Mozilla")
    assert "`needs: {browsers: [firefox]}`" in lab.runner.run(name, {"args": ["firefox"]}).data["suggestion"]


def test_a_browser_is_downloaded_once_from_the_operators_mirror(lab):
    with Servers(lab.folder) as servers:
        url = f"http://mirror.test:{servers.start(Mirror).port}/playwright"
        lab.configure(f"{{hosts: {{mirror.test: 127.0.0.1}}, dependencies: {{browsers_from: ['{url}']}}}}")
        name = skill(lab, "browsers: [chromium]")
        assert ok(lab.runner.run(name, {"args": ["chromium"]}))["stdout"].endswith(" mirrored\n")
    assert ok(lab.runner.run(name, {"args": ["chromium"]}))["stdout"].endswith(" mirrored\n")


@pytest.mark.only_on("native")
def test_playwright_for_node(lab):
    required("chromium"), required("npm")
    files = {"scripts/a.mjs": IN_NODE, "package.json": '{"dependencies": {"playwright": "*"}}', "policy.yaml": ROOM}
    assert ok(lab.runner.run(lab.skill(files)))["stdout"] == "42\n"


@pytest.mark.only_on("native")
def test_chromium_with_its_own_sandbox_is_told_the_flag(lab):
    required("chromium")
    script = "chromium --headless --host-resolver-rules='MAP * ~NOTFOUND' --dump-dom about:blank"
    assert "`--no-sandbox`" in lab.runner.run(lab.skill({"scripts/a.sh": script})).data["suggestion"]


@pytest.mark.only_on("native")
def test_the_default_limits_are_refused_with_the_line_that_serves(lab):
    refused = lab.runner.run(skill(lab, policy="limits: {timeout: 5m}"), {"args": ["chromium"]})
    assert code(refused) in ("process_limit", "memory_limit")
    assert "`limits: {processes: 512, memory: 2048MB}`" in refused.data["suggestion"]


def test_a_playwright_that_a_command_installs_gets_the_systems_chromium(lab):
    required("chromium")
    shell = lab.shell(f"installs: true\n{ROOM}", {"skill.yaml": "needs: {apt: [chromium]}", "a.txt": IN_PYTHON})
    script = "pip install -q playwright && playwright install --with-deps chromium && python $SKILL_DIR/a.txt chromium"
    data = ok(shell(f"{script}; playwright install firefox"))
    assert " Mozilla" in data["stdout"], data
    assert data["exit_code"] == 1
    assert "browsers: [firefox]" in data["stderr"]
