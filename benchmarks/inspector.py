"""Opening the inspector in Chromium, over 100,000 records"""

import hashlib
import json
import os
import secrets
import shutil
import time
from contextlib import closing
from functools import partial

import psutil

from benchmarks.bench import Bench, Missing, medians, print_table, rounds, verdict
from benchmarks.serving import serving
from runner import Runner
from runner.base.home import Home
from runner.records.audit import Audit

RECORDS, GOAL_MS = 100_000, 1000
UNTIL_LIVE = """
    const done = arguments[0], look = () => document.getElementById("link").textContent === "Live"
        ? requestAnimationFrame(() => setTimeout(() => done(document.querySelectorAll("#calls tr[id^=call]").length)))
        : setTimeout(look, 5);
    look();
"""


def fill(bench: Bench, start: float) -> None:
    """Copies of a real call and a real command, over half an hour. What is rare is in the five oldest."""
    files = {"main.py": "def run(): print('a line of log\\n' * 30)", "policy.yaml": "shell: true"}
    skill = str(bench.skill("kit", files))
    with Runner(workspace=bench.workspace) as runner:
        results = [runner.run(skill), runner.shell(skill, "seq 100", session="first")]
    assert all(each.status == "success" for each in results)
    with closing(Audit(Home.locate())) as audit:
        action, command = (audit.log.trace(each.meta["trace_id"]) for each in results)
        for n in range(RECORDS - len(results)):
            ids = {"trace_id": f"{n:032x}", "call_id": f"{n:016x}", "started": start + n * 1800 / RECORDS}
            record = (action if n % 3 else command) | ids | {"skill": f"skill-{n % 20}", "duration_ms": n * 37 % 2000}
            if n < 5:
                record = command | ids | {"skill": "seldom", "status": "error", "code": "timeout", "session": "rare"}
            audit.log.add(record | {"caller": record["caller"] | {"user": f"user-{n % 7}"}}, None)


def run(bench: Bench) -> None:
    if not (driver := shutil.which("chromedriver")):
        raise Missing("chromedriver is not installed")
    from selenium import webdriver

    os.environ["RUNNER_HOME"] = str(bench.folder / "home")  # the other benchmarks keep their few records
    fill(bench, start := int(time.time()) - 1800)
    token, config = secrets.token_hex(16), bench.folder / "config.yaml"
    operator = {"sha256": hashlib.sha256(token.encode()).hexdigest(), "user": "operator", "roles": ["operator"]}
    config.write_text(json.dumps({"server": {"tokens": [operator]}}))
    pages = {
        "no filter": ("", 200),
        "an old page": ("before=1000", 200),
        "a rare code": ("code=timeout", 5),
        "the first second": (f"since={start}&until={start + 1}", 56),
        "part of a rare name": ("name=eldo", 5),
        "part of every name": ("name=skill", 200),
        "shell, by session": ("action=shell", 200),
        "a rare session": ("action=shell&session=rare", 5),
    }
    options = webdriver.ChromeOptions()
    only_loopback = ("--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    for flag in ("--headless", "--no-sandbox", "--disable-dev-shm-usage", "--window-size=1400,900", *only_loopback):
        options.add_argument(flag)
    with (
        serving(bench, "--port", 0, "--config", config) as address,
        webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser,
    ):

        def open_page(query: str, rows: int) -> None:
            browser.get(f"{address.replace('//', f'//any:{token}@')}/inspector?{query}")
            assert browser.execute_async_script(UNTIL_LIVE) == rows, query

        def cpu_seconds() -> float:
            return sum(sum(each.cpu_times()[:2]) for each in psutil.Process().children(recursive=True))

        rows = []
        for name, page in pages.items():
            open_page(*page)  # the very first builds the indexes
            before, count = cpu_seconds(), rounds(3)
            ms = medians({name: partial(open_page, *page)}, count)[name]
            cpu_ms = (cpu_seconds() - before) * 1000 / (count + 1)
            rows.append((name, f"{ms:,.0f}", verdict(ms < GOAL_MS), f"{cpu_ms:,.0f}"))
    print_table(["page", "ms", f"under {GOAL_MS:,} ms", "CPU of server and browser, ms"], rows)
