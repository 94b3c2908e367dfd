"""What the tests work with: skills written in a line, run through the real library or command."""

import json
import os
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from textwrap import dedent, indent

import yaml

from runner import Failure, Runner
from runner.call.request import Command, Extras
from tests.support.command import run_command

REPOSITORY = Path(__file__).resolve().parents[2]

# `fails(f, *args)` gives the name of the error that the call ends in, or None.
# `pause(ctx)` waits for the refusal of a call, which the host gets to only once its `progress` has returned.
_PRELUDE = """\
import errno, os, socket, subprocess, sys, time
from pathlib import Path

def fails(function, *args):
    try:
        function(*args)
    except OSError as error:
        return errno.errorcode.get(error.errno, "failed")

def pause(ctx):
    ctx.progress("paused")
    ctx.call("nobody")

"""

# Its code comes in a variable, so one image serves every test that uses it. The host reads only the signature.
_STAND_IN = """\
import os
def run(ctx, **params): pass
exec(compile(os.environ["CODE"], __file__, "exec"))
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


def printed(result):
    """By a command that ended well."""
    assert ok(result)["exit_code"] == 0, result.data
    return result.data["stdout"]


def code(result):
    assert result.status == "error", result.data
    return result.data["code"]


def on_the_test_cluster(settings):
    registry = Path(os.environ["TEST_CLUSTER"], "registry").read_text().strip()
    usual = {"docker": {"registry": registry}, "kubernetes": {"cpu_request": 0.02}}
    return settings | {section: values | settings.get(section, {}) for section, values in usual.items()}


def at_pause(action):
    """A `progress` that calls `action` while the skill waits in `pause(ctx)`."""
    return lambda line: line.rpartition(": ")[2] == "paused" and action()


def _main(body, imports):
    return f"{_PRELUDE}{dedent(imports)}\n\ndef run(ctx, **params):\n    if '_idly' in params: return\n{indent(dedent(body), '    ')}\n"


class WarmRunner(Runner):
    """Warms the skill before each call. With `reuse: fork`, the sandbox first serves an idle call where it can."""

    lab = None

    def run(self, skill, params=None, **options):
        expected = "warm"
        with suppress(Failure):
            self.warm(skill, action=options.get("action"), progress=options.get("progress"))
            if self.lab.start == "reused" and b"_idly" in self.read(skill, "main.py"):
                same = {key: options[key] for key in ("caller", "dry_run", "action") if key in options}
                super().run(skill, {"_idly": True} | (params or {}), **same)
                expected = "reused"
        result = super().run(skill, params, **options)
        self.lab.had_its_start |= result.meta.get("start") == expected
        return result


_STARTS = {"cold": {"spares": {"memory": "1KB"}}, "reused": {"reuse": "fork"}}


class Lab:
    def __init__(self, folder, engine, start=None):
        """`start` is how sandboxes start: cold, warm, reused, or as the runner sees fit."""
        self.folder, self.engine, self.start = folder, engine, start
        self.workspace, self.skills, self.config = folder / "work", folder / "skills", folder / "config.yaml"
        self.workspace.mkdir()
        self.skills.mkdir()
        self.had_its_start = not self._warms
        self._runner, self._count = None, 0
        self.configure("")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self._runner:
            self._runner.close()
        self._runner = None

    @property
    def _warms(self):
        return self.start in ("warm", "reused")

    def configure(self, text):
        """Approvals are off unless `text` speaks of them."""
        self.__exit__()
        if self.engine == "kubernetes":
            text = json.dumps(on_the_test_cluster(yaml.safe_load(dedent(text)) or {}))
        if "approval" not in text:
            text = json.dumps(
                {"approval": "never", **_STARTS.get(self.start, {}), **(yaml.safe_load(dedent(text)) or {})}
            )
        write(self.config, text)

    @property
    def runner(self):
        if not self._runner:
            kind = WarmRunner if self._warms else Runner
            self._runner = kind([self.skills], self.workspace, self.engine, config=self.config)
            if self._warms:
                self._runner.lab = self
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
        return self.skill({"main.py": _main(body, imports).encode(), "policy.yaml": policy, **(files or {})})

    def callable(self, body, policy="", imports="", files=None):
        """`runner.run` for such a skill. Where that would take a new image, the code and the policy come with the call."""
        if files or self._warms or self.engine not in ("docker", "kubernetes"):
            return partial(self.runner.run, self.function(body, policy, imports, files))
        name, stated = self.skill({"main.py": _STAND_IN}), yaml.safe_load(dedent(policy)) or {}
        stated["env"] = stated.get("env", {}) | {"CODE": _main(body, imports)}
        file = write(self.folder / f"policies/{name}.yaml", yaml.safe_dump(stated).encode())
        return partial(self.runner.run, name, policy=file)

    def run(self, body, policy="", params=None, imports="", files=None, **options):
        return self.callable(body, policy, imports, files)(params, **options)

    def shell(self, policy="extends: workspace", files=None):
        """`runner.shell` for a new skill with that policy and `shell: true`."""
        stated = yaml.safe_dump({"shell": True} | (yaml.safe_load(dedent(policy)) or {}))
        if self.engine not in ("docker", "kubernetes"):
            return partial(self.runner.shell, self.skill({"policy.yaml": stated, **(files or {})}))
        name = self.skill(files or {})  # the policy comes with the call, so that one image serves many
        return partial(self.runner.shell, name, policy=write(self.folder / f"policies/{name}.yaml", stated))

    def commands(self, policy="extends: workspace", files=None, **usual):
        """As `shell`, for what only a front can say of a command. The skill's folder is the function's `folder`."""
        shell = self.shell(policy, files)
        name, extras = shell.args[0], Extras(str(shell.keywords.get("policy", "")) or None)

        def run(text, dry_run=False, cancel=None, progress=None, **fields):
            command = Command(text, **usual | fields)
            return self.runner._shell(name, command, dry_run, extras, progress=progress, cancel=cancel)

        run.folder = self.skills / name
        return run

    def run_around(self, body, meanwhile, policy="", params=None, **options):
        """Calls `meanwhile` while the skill waits in `pause(ctx)`."""
        done = []
        result = self.run(body, policy, params, progress=at_pause(lambda: done.append(meanwhile())), **options)
        assert done, result.data
        return result

    def command(self, *words):
        head = words[:2] if words[0] == "policy" else words[:1]
        where = [] if words[0] in ("new", "log", "stats", "confirm", "daemon") else ["--skills", self.skills]
        engine = ["--engine", self.engine] if words[0] in ("exec", "shell") else []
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
