"""Source builds. A plain process plays the sandbox here, and builds only these tests' own packages."""

import json
import subprocess
import sys

import pytest

from runner.base.failure import Failure
from runner.packages.source import BUILDER
from runner.skill.folder import Folder
from runner.skill.parse import parse_skill
from tests.support.index import sdist, source_archive, wheel
from tests.support.programs import commit_all

CALL_BUILDER = """
import json, site, sys
skill, params, answer, *packages = sys.argv[1:]
sys.path.insert(0, skill)
for folder in packages:
    site.addsitedir(folder)
import wheel_builder
try:
    outcome = {"data": wheel_builder.run(**json.loads(params))}
except Exception as error:
    outcome = {"error": str(error)}
with open(answer, "w") as file:
    json.dump(outcome, file)
"""


@pytest.fixture(autouse=True)
def steps(host, tmp_path):
    def run_in_process(skill, workspace, packages, params):
        taken.append(params["step"])
        sites = packages.glob("lib/*/site-packages") if packages else []
        command = [sys.executable, "-ISB", "-c", CALL_BUILDER, skill, json.dumps(params), tmp_path / "answer", *sites]
        subprocess.run(command, cwd=workspace, env={"TMPDIR": str(tmp_path)}, check=True)
        if "error" in (outcome := json.loads((tmp_path / "answer").read_text())):
            raise Failure("skill_error", outcome["error"], "")
        return outcome["data"]

    taken = []
    host.run_in_sandbox = run_in_process
    return taken


def test_only_the_chosen_versions_are_built_however_deep_they_lie(host, index, steps):
    index.add(wheel("a", requires=["b<3"]), sdist("b", "1.0"), sdist("b", "2.0", requires=["c"]), sdist("b", "3.0"))
    index.add(sdist("c", requires=["d"]), wheel("d"))
    assert host.installed("a") == ["a-1.0", "b-2.0", "c-1.0", "d-1.0"]
    assert steps.count("build") == 2


def test_a_wheel_is_preferred_to_a_newer_source(host, index, steps):
    index.add(wheel("a", "1.0"), sdist("a", "2.0"))
    assert host.installed("a") == ["a-1.0"]
    assert steps == []


def test_a_wheel_for_another_platform_does_not_hide_the_source(host, index):
    index.add(wheel("a", tag="py3-none-win32"), sdist("a"))
    assert host.installed("a", lock=host.lock("a")) == ["a-1.0"]


def test_the_host_runs_nothing_of_a_source_package(host, index, tmp_path):
    code = f"import os; os.mkdir({str(tmp_path / 'ran')!r})"
    index.add(source := source_archive("a", "1.0", {"setup.py": code}))

    def no_engine(*_):
        raise Failure("engine_unavailable", "There is no engine.", "")

    host.run_in_sandbox = no_engine
    assert host.failure("a").code == "engine_unavailable"
    assert host.failure(f"a @ {index.url_of(source)}", allow_urls=True).code == "engine_unavailable"
    assert not (tmp_path / "ran").exists()


def test_build_tools_are_there_for_the_build_only(host, index):
    backend = """
import declared
def get_requires_for_build_wheel(config_settings=None):
    return ["asked"]
"""
    index.add(wheel("declared"), wheel("asked"), sdist("a", build_requires=["declared"], on_build=backend))
    assert host.installed("a") == ["a-1.0"]
    assert any("asked==1.0" in line for line in host.progress)


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"on_build": "print('no compiler'); raise SystemExit(1)"}, "no compiler"),
        ({"build_requires": ["tool @ https://files.example.test/tool.zip"]}, "may not be a URL"),
        ({"build_requires": ["tool"]}, "no usable wheels"),
    ],
)
def test_a_failed_build_gives_the_line_and_the_cause(host, index, options, problem):
    index.add(sdist("a", **options), sdist("tool"))
    failure = host.failure("\na")
    assert (failure.code, failure.fix_by) == ("build_failed", "author")
    assert "requirements.txt, line 2" in failure.error
    assert problem in failure.error


def test_a_build_cannot_supply_another_package(host, index):
    index.add(sdist("other")._replace(name="a", filename="a-1.0.tar.gz"))
    assert "did not give one wheel of that name" in host.failure("a").error


def test_a_built_wheel_serves_only_the_needs_that_built_it(host, index):
    index.add(sdist("a", files={"a.py": "first = 1"}))
    first = host.install("a")
    index.add(sdist("a", files={"a.py": "second = 2"}))
    second = host.install("a>0")
    assert [next(folder.rglob("a.py")).read_text() for folder in (first, second)] == ["first = 1", "second = 2"]


@pytest.mark.parametrize("by_url", [False, True])
def test_a_lock_holds_the_sources_hash_which_is_checked_before_the_build(host, index, steps, by_url):
    index.add(source := sdist("a", requires=["b"]), wheel("b"))
    text = f"a @ {index.url_of(source)}" if by_url else "a"
    lock = host.lock(text, allow_urls=by_url)
    assert source.sha256.encode() in lock
    assert lock.count(b"--hash") == 2
    assert b"file:" not in lock
    index.add(sdist("a", on_build="changed = True"))
    steps.clear()
    assert "Hash mismatch" in host.failure(text, lock=lock, allow_urls=by_url).error
    assert steps == []
    index.add(source)
    assert host.installed(text, lock=lock, allow_urls=by_url) == ["a-1.0", "b-1.0"]


@pytest.mark.parametrize("form", ["a @ file://{}", "-e git+file://{}#egg=a"])
def test_a_folder_or_a_repository_is_built_but_cannot_be_locked(host, tmp_path, form):
    subprocess.run(["tar", "xz"], input=sdist("a").content, cwd=tmp_path, check=True)
    commit_all(tmp_path / "a-1.0")
    text = form.format(tmp_path / "a-1.0")
    assert host.installed(text, allow_urls=True) == ["a-1.0"]
    with pytest.raises(Failure, match="cannot be locked"):
        host.lock(text, allow_urls=True)


def test_a_source_that_cannot_be_fetched_just_now_is_an_outage(host, index):
    index.add(sdist("a"))
    index.intercept = lambda path: 503 if path.startswith("/files") else None
    assert host.failure("a").code == "service_unavailable"


def test_the_builder_is_a_skill_with_one_action_and_no_network():
    skill = parse_skill(Folder(str(BUILDER)), str(BUILDER))
    assert set(skill.action(None).params["properties"]) == {"step", "subdirectory"}
    assert (skill.policy.domains, skill.warnings) == ((), ())


def test_nothing_is_built_for_requirements_that_conflict_anyway(host, index, steps):
    index.add(sdist("a", "1.0"), wheel("a", "2.0"), wheel("z", "2.0", requires=["a>=2"]), sdist("z", "2.0"))
    assert "unsatisfiable" in host.failure("a<2\nz").error
    assert steps == []
