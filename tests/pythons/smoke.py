"""What differs between Pythons, and between versions of the dependencies. `.ci/pythons` runs it on each."""

import asyncio
import json
import os
import subprocess
import sys

from mcp import Client, StdioServerParameters

from tests.support.index import wheel
from tests.support.lab import code, eventually, ok, write

TYPED = """
    from pathlib import Path
    from typing import Annotated, Optional, Union

    def run(count: int, file: Optional[Path] = None, noted: Annotated[Path, "a str"] = None, text: Union[str, Path] = ""):
        return [count, *(isinstance(each, Path) for each in (file, noted, text))]
"""


def command(lab, *words, **options):
    done = subprocess.run(lab.command(*words), cwd=lab.workspace, capture_output=True, text=True, **options)
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stdout + done.stderr
    return done


def test_doctor(desk):
    checks = json.loads(command(desk, "doctor", "--engine", "native", "--json").stdout)["checks"]
    assert {"name": "native engine", "state": "ok"}.items() <= next(c for c in checks if "engine" in c["name"]).items()
    assert "native engine" in command(desk, "doctor", "--engine", "native").stdout


def test_a_script_with_a_package_and_standard_input(desk, index):
    index.add(wheel("greet", "1.2"))
    script = "import greet, sys\nprint(greet.VERSION, sys.stdin.read(), sys.version_info[1])"
    skill = desk.skill({"scripts/hello.py": script, "requirements.txt": "greet"})
    result = desk.runner.run(skill, {"stdin": "hello"})
    assert ok(result)["stdout"].split() == ["1.2", "hello", str(sys.version_info[1])]
    assert result.meta["engine"] == "native"


def test_right_and_wrong_parameters(desk):
    skill = desk.skill({"main.py": TYPED})
    assert ok(desk.runner.run(skill, {"count": 1, "file": "a", "noted": "b", "text": "c"})) == [1, True, True, False]
    for wrong in ({"count": "one"}, {}, {"count": 1, "cuont": 1}, {"count": 1, "file": 2}):
        assert code(desk.runner.run(skill, wrong)) == "invalid_params"


def test_annotations_that_only_type_checkers_can_resolve(desk):
    source = f"""
        {"from __future__ import annotations" if sys.version_info < (3, 14) else ""}
        from typing import TYPE_CHECKING
        if TYPE_CHECKING:
            from pathlib import Path
            from absent import Context

        def run(file: Path | None, ctx: Context) -> Context:
            return file.suffix
    """
    assert ok(desk.runner.run(desk.skill({"main.py": source}), {"file": "a.txt"})) == ".txt"


def test_the_standard_library_finds_its_data_and_the_hosts_packages_are_hidden(desk):
    body = """
        import curses, datetime, importlib.util, sqlite3, ssl, zoneinfo
        curses.setupterm("xterm", 1)
        offset = datetime.datetime(2024, 1, 1, tzinfo=zoneinfo.ZoneInfo("Asia/Tokyo")).utcoffset()
        has_roots = ssl.create_default_context().cert_store_stats()["x509_ca"] > 0
        return [offset.seconds // 3600, has_roots, bool(importlib.util.find_spec("pip"))]
    """
    assert ok(desk.run(body)) == [9, True, False]


def test_multiprocessing_in_the_versions_usual_way(desk):
    pool = "import multiprocessing\ndef double(x): return 2 * x\ndef run():\n    with multiprocessing.Pool(2) as pool: return pool.map(double, [1, 2])\n"
    assert ok(desk.runner.run(desk.skill({"main.py": pool}))) == [2, 4]
    script = desk.skill({"scripts/pool.py": pool + "if __name__ == '__main__': print(*run())"})
    assert ok(desk.runner.run(script))["stdout"].split() == ["2", "4"]


def test_files_are_written_and_a_sandbox_is_reused(desk):
    desk.configure("reuse: fork")
    call = desk.callable("Path('out.txt').write_text(params['text'])", "extends: workspace")
    results = [call({"text": text}) for text in ("first", "second")]
    assert [each.status for each in results] == ["success"] * 2 and results[1].meta["start"] == "reused"
    assert (desk.workspace / "out.txt").read_text() == "second"


def test_adopting_a_script(desk):
    script = "import argparse\np = argparse.ArgumentParser()\np.add_argument('--times', type=int, required=True)\nprint(f'{p.parse_args().times * 2} in all')"
    skill = desk.skill({"scripts/twice.py": script})
    command(desk, "adopt", desk.skills / skill, "--yes")
    assert ok(desk.runner.run(skill, {"times": 2}))["stdout"].strip() == "4 in all"


def test_exec_through_a_server(desk, monkeypatch):
    monkeypatch.delenv("RUNNER_SERVER", raising=False)
    skill, log = desk.skill({"main.py": TYPED}), write(desk.folder / "server.log")

    def is_served_by_a_spare():
        result = json.loads(command(desk, "exec", skill, "--params", '{"count": 2}').stdout)
        assert result["data"][0] == 2 and server.poll() is None, log.read_text()
        return result["meta"]["start"] == "warm"  # a command on its own has none

    with log.open("w") as output, subprocess.Popen(desk.command("serve"), cwd=desk.workspace, stderr=output) as server:
        try:
            eventually(is_served_by_a_spare, 120)
        finally:
            server.terminate()
    assert "Traceback" not in log.read_text()


def test_a_call_over_mcp(desk):
    skill = desk.skill({"main.py": TYPED})
    program, *words = desk.command("mcp")

    async def call():
        async with Client(
            StdioServerParameters(command=program, args=words, cwd=desk.workspace, env=dict(os.environ))
        ) as client:
            (tool,) = (each.name for each in (await client.list_tools()).tools if skill in each.name)
            return await client.call_tool(tool, {"count": 3})

    assert asyncio.run(call()).structured_content["data"][0] == 3
