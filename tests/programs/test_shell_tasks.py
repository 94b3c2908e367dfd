"""Whole tasks of the kind that public skills describe, in a session under the preset `agent`."""

import subprocess
from functools import partial

import pytest

from tests.support.lab import printed
from tests.support.programs import required

PAGE = """<body style="background: red"><button onclick="document.body.style.background = 'lime'">Go</button>"""
SERVE = """
    python3 -um http.server 5173 > /tmp/out 2>&1 &
    until grep -q Serving /tmp/out; do sleep 0.02; done"""
CLICK = """python - <<'EOF'
from playwright.sync_api import sync_playwright
with sync_playwright() as playwright:
    page = playwright.chromium.launch().new_page()
    page.goto("http://localhost:5173")
    page.click("text=Go")
    page.screenshot(path="shot.png")
EOF"""
LIBRARY = r"exports.document = text => `{\\rtf1\\ansi ${text}\\par}`"


def test_a_server_a_browser_and_a_screenshot(lab):
    required("chromium")
    lab.write("index.html", PAGE)
    run = partial(lab.shell("{extends: agent, ports: []}", {"skill.yaml": "needs: {apt: [chromium]}"}), session="s")
    for command in ("pip install playwright && playwright install chromium", SERVE, CLICK):
        printed(run(command))
    middle = ["-i", lab.workspace / "shot.png", *["-vf", "crop=1:1", "-pix_fmt", "rgb24", "-f", "rawvideo", "-"]]
    assert subprocess.run([required("ffmpeg"), *middle], capture_output=True, check=True).stdout == b"\0\xff\0"


@pytest.mark.only_on("native")
def test_a_node_library_makes_a_document_and_libreoffice_converts_it(lab, npm_registry):
    required("soffice")
    npm_registry.publish("letters", files={"index.js": LIBRARY})
    lab.write("make.js", "require('fs').writeFileSync('a.rtf', require('letters').document('Dear reader'))")
    run = partial(lab.shell("extends: agent"), session="s")
    for command in ("npm install -g letters", "node make.js", "soffice --headless --convert-to pdf a.rtf"):
        printed(result := run(command))
    assert [file["path"] for file in result.files] == ["a.pdf"]
    text = subprocess.run([required("pdftotext"), lab.workspace / "a.pdf", "-"], capture_output=True, check=True).stdout
    assert text.strip() == b"Dear reader"
