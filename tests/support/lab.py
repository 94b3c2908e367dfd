"""What the tests work with: skills written in a line, run through the real library or command."""

import json
import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from textwrap import dedent, indent

import yaml

from runner import Failure, Runner
from tests.support.command import run_command

REPOSITORY = Path(__file__).resolve().parents[2]

# `fails(f, *args)` gives the name of the error that the call ends in, or None.
_PRELUDE = """\
import errno, os, socket, subprocess, sys, time
from pathlib import Path

def fails(function, *args):
    try:
        function(*args)
    except OSError as error:
        return errno.errorcode.get(error.errno, "failed")

"""


def write(path, content=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else dedent(content).encode())
    return path


def tree(folder):
    """Every file and link below `folder`, with its content."""
    found = (Path(top, name) for top, folders, names in os.walk(folder) for name in names + folders)
    return {
        str(path.relative_to(folder)): f"-> {os.readlink(path)}" if path.is_symlink() else path.read_bytes()
        for path in found
        if path.is_symlink() or path.is_file()
    }


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(0.02)
    return value


def ok(result):
    assert result.status == "success", result.data
    return result.data


def code(result):
    assert result.status == "error", result.data
    return result.data["code"]


def on_the_test_cluster(settings):
    registry = Path(os.environ["TEST_CLUSTER"], "registry").read_text().strip()
    usual = {"docker": {"registry": registry}, "kubernetes": {"cpu_request": 0.02, "start_timeout": "5m"}}
    return settings | {section: values | settings.get(section, {}) for section, values in usual.items()}


class WarmRunner(Runner):
    """Warms the skill before each call. With `reuse: fork`, the sandbox first serves an idle call where it can."""

    def run(self, skill, params=None, **options):
        with suppress(Failure):
            self.warm(skill, action=options.get("action"), progress=options.get("progress"))
            if self._host.config.reuse is None and b"_idly" in self.read(skill, "main.py"):
                same = {key: options[key] for key in ("caller", "dry_run", "action") if key in options}
                super().run(skill, {"_idly": True} | (params or {}), **same)
        return super().run(skill, params, **options)


class Lab:
    def __init__(self, folder, engine, start="cold"):
        self.folder, self.engine, self.start = folder, engine, start
        self.workspace, self.skills, self.config = folder / "work", folder / "skills", folder / "config.yaml"
        self.workspace.mkdir()
        self.skills.mkdir()
        self._runner, self._count = None, 0
        self.configure("")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self._runner:
            self._runner.close()
        self._runner = None

    def configure(self, text):
        """Approvals are off unless `text` speaks of them."""
        self.__exit__()
        reuse = {"reuse": "fork"} if self.start == "reused" else {}
        if self.engine == "kubernetes":
            text = json.dumps(on_the_test_cluster(yaml.safe_load(dedent(text)) or {}))
        settings = yaml.safe_load(dedent(text)) if "approval" not in text and text else {}
        write(self.config, text if "approval" in text else json.dumps({"approval": "never", **reuse, **settings}))

    @property
    def runner(self):
        self._runner = self._runner or (Runner if self.start == "cold" else WarmRunner)(
            [self.skills], self.workspace, self.engine, config=self.config
        )
        return self._runner

    def write(self, name, content=""):
        return write(self.workspace / name, content)

    def skill(self, files, name=None):
        self._count += 1
        name = name or f"skill-{self._count}"
        for path, content in {"SKILL.md": f"---\nname: {name}\ndescription: For a test.\n---\n", **files}.items():
            write(self.skills / name / path, content)
        return name

    def function(self, body, policy="", imports="", files=None):
        """A skill whose one action runs `body`, which sees `ctx` and `params`."""
        main = f"{_PRELUDE}{dedent(imports)}\n\ndef run(ctx, **params):\n    if '_idly' in params: return\n{indent(dedent(body), '    ')}\n"
        return self.skill({"main.py": main.encode(), "policy.yaml": policy, **(files or {})})

    def run(self, body, policy="", params=None, imports="", files=None, **options):
        return self.runner.run(self.function(body, policy, imports, files), params, **options)

    def run_around(self, body, meanwhile, policy="", params=None, **options):
        """Calls `meanwhile` when the skill reaches `pause()`, which waits long enough for that."""
        imports, paused = "def pause(ctx):\n    ctx.progress('paused')\n    time.sleep(1)", threading.Event()
        with ThreadPoolExecutor() as pool:
            options["progress"] = lambda line: line == "paused" and paused.set()
            running = pool.submit(self.run, body, policy, params, imports, **options)
            eventually(lambda: paused.is_set() or running.done(), 120)
            meanwhile()
            return running.result()

    def command(self, *words):
        head = words[:2] if words[0] == "policy" else words[:1]
        where = [] if words[0] in ("new", "log", "stats", "confirm") else ["--skills", self.skills]
        engine = ["--engine", self.engine] if words[0] == "exec" else []
        return [
            sys.executable,
            "-m",
            "runner",
            "--config",
            *map(str, [self.config, *head, *where, *engine, *words[len(head) :]]),
        ]

    def cli(self, *words, **options):
        options = {"cwd": self.workspace, "capture_output": True, "text": True, "timeout": 300} | options
        return run_command(self.command(*words), **options)

    def record(self, result):
        return json.loads(self.cli("log", result.meta["trace_id"], "--json").stdout)
