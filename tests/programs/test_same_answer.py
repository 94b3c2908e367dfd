"""Each command of the table, run directly and as a skill's script, in the same place and from the same files."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from runner.base.locks import locked
from tests.programs.table import cases
from tests.programs.traces import traces_in
from tests.support.index import wheel
from tests.support.lab import Lab, write
from tests.support.programs import required

STRICTLY = "set -eo pipefail\n"
PATH = f"{Path(sys.executable).parent}:/usr/local/bin:/usr/bin:/bin"
PERSONAL = ("XDG_DATA_HOME", "XDG_CONFIG_HOME", "GIT_", "TZ")
PATIENT = {"limits": {"timeout": "5m"}}
"""No case is about time, and the machine may be busy."""


@pytest.fixture(params=[(case, on) for case in cases() for on in case.engines], ids=lambda p: f"{p[0].name}-{p[1]}")
def row(request):
    case, engine = request.param
    if engine == "docker":
        request.getfixturevalue("docker_daemon")
    for program in case.needs.get("programs", ()):
        required(program)
    return case, engine


@pytest.fixture
def person(row, request, tmp_path, shared_home, monkeypatch):
    """The runner is started with this person's variables too."""
    case, _ = row
    made = Person(case, tmp_path / "person")
    packages = installed(case.needs.get("packages"), shared_home.parent)
    for name, value in made.env.items():
        monkeypatch.setenv(name, value)
    for name in [name for name in os.environ if name.startswith(PERSONAL) and name not in made.env]:
        monkeypatch.delenv(name)
    made.env["PYTHONPATH"] = packages
    if case.index:
        index = request.getfixturevalue("index")
        index.add(wheel("alpha", files={"alpha.py": "def main(): print('alpha ran')"}, scripts={"alpha": "alpha:main"}))
        made.env |= {"UV_DEFAULT_INDEX": index.url, "UV_NO_CONFIG": "1"}
    return made


def test_same_answer(row, person, tmp_path):
    case, engine = row
    person.prepare()
    before, expected = person.traces(), person.run_directly()
    assert expected["exit_code"] == case.exit_code, expected
    assert case.prints in expected["stdout"] + expected["stderr"]
    expected_traces = person.traces()
    assert case.prints or expected_traces != before, "a case must print something known, or change a file"

    person.start_again()
    with Lab(tmp_path, engine) as lab:
        lab.workspace = person.workspace
        result = as_a_skill(lab, case)
        if case.refused:
            assert result.status == "error" and person.traces() == before, result.summary
            assert case.refused.cause in result.data["error"]
            assert f"`{case.refused.line}`" in result.data["suggestion"]
            result = as_a_skill(lab, case, {case.refused.file: yaml.safe_load(case.refused.line)})

    assert result.status == ("error" if case.exit_code else "success"), result.summary
    assert {key: result.data.get(key) for key in expected} == expected, result.summary
    assert person.traces() == expected_traces, result.summary


class Person:
    """Somebody with a home of their own and a folder of work."""

    def __init__(self, case, folder):
        self.case, self.folder, self.saved = case, folder, folder.with_name("saved")
        self.project, self.home = folder / "files/project", folder / "home"
        self.workspace = Path(os.path.normpath(self.project / case.workspace))
        self.env = {"HOME": str(self.home), "PATH": PATH, "LANG": "C.UTF-8"} | case.env

    def prepare(self):
        self.project.mkdir(parents=True), self.home.mkdir()
        padding = "mkdir -p padding && (cd padding && touch {1..400})" if self.case.large else ""
        made = self._bash(f"{self.case.given}\ncd {self.workspace}\n{padding}", self.project)
        assert made["exit_code"] == 0, made
        subprocess.run(["cp", "-a", self.folder, self.saved], check=True)

    def run_directly(self):
        return self._bash(self.case.run, self.workspace)

    def traces(self):
        return traces_in(self.project.parent)

    def start_again(self):
        shutil.rmtree(self.folder)
        self.saved.rename(self.folder)

    def _bash(self, script, cwd):
        words, env = ["bash", "-c", STRICTLY + script], self.env | {"PWD": str(cwd)}
        ended = subprocess.run(words, cwd=cwd, env=env, input=b"", capture_output=True, timeout=300)
        return {"exit_code": ended.returncode, "stdout": ended.stdout.decode(), "stderr": ended.stderr.decode()}


def as_a_skill(lab, case, lines=None):
    files = {"policy.yaml": merged(PATIENT, case.policy), "skill.yaml": {"needs": case.needs}, "config.yaml": {}}
    texts = {name: yaml.safe_dump(content) for name, content in merged(files, lines or {}).items()}
    lab.configure(texts.pop("config.yaml"))
    name = lab.skill(texts, "everyday")
    write(lab.skills / name / "scripts/run.sh", (STRICTLY + case.run).encode())
    return lab.runner.run(name)


def merged(old, new):
    return old | {key: merged(old.get(key, {}), each) if isinstance(each, dict) else each for key, each in new.items()}


def installed(packages, cache):
    """A folder with these Python packages, for the direct run."""
    if not packages:
        return ""
    folder = cache / "-".join(["packages", *packages])
    with locked(cache / "packages.lock"):
        if not folder.exists():
            pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", "--target", folder]
            subprocess.run([*pip, *packages], check=True)
    return str(folder)
