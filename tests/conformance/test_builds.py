"""Dependencies, from an index that the test starts."""

import os

import pytest

from tests.support.index import sdist, wheel
from tests.support.lab import code, ok, write
from tests.support.marks import cold_only, not_in_pods


@pytest.fixture
def package():
    """A name that is in no cache."""
    return f"pkg{os.urandom(5).hex()}"


def needing(lab, requirements, body):
    return lab.function(body, files={"requirements.txt": requirements})


@cold_only
def test_two_skills_with_conflicting_versions(lab, index, package):
    index.add(wheel(package, "1.0"), wheel(package, "2.0"))
    skills = [needing(lab, f"{package}=={version}", f"import {package}; return {package}.VERSION") for version in "12"]
    lines = []
    assert [ok(lab.runner.run(name, progress=lines.append)) for name in skills] == ["1.0", "2.0"]
    assert any(package in line for line in lines)


@cold_only
@not_in_pods
def test_a_built_skill_runs_offline_after_an_edit(lab, index, package):
    index.add(wheel(package))
    name = needing(lab, package, "return 1")
    ok(lab.runner.run(name))
    index.stop()
    write(lab.skills / name / "main.py", f"import {package}\ndef run(): return {package}.VERSION")
    assert ok(lab.runner.run(name)) == "1.0"


@not_in_pods
def test_child_processes_and_console_scripts_see_the_packages(lab, index, package):
    index.add(wheel(package, files={f"{package}.py": "def main(): print('hi')"}, scripts={"greet": f"{package}:main"}))
    body = f"return [subprocess.getoutput(c) for c in ('greet', sys.executable + ' -c \"import {package}\"')]"
    assert ok(lab.runner.run(needing(lab, package, body))) == ["hi", ""]


def test_with_adds_a_package_for_one_call(lab, index, package):
    index.add(wheel(package))
    name = lab.function(f"import {package}")
    assert lab.runner.run(name, packages=[package]).status == "success"
    assert code(lab.runner.run(name)) == "skill_error"


def test_a_pth_file_runs_in_the_sandbox_alone(lab, index, package):
    mark = lab.folder / "ran-on-the-host"
    hook = f"import os; os.environ['HOOKED'] = 'yes'; os.path.exists({str(lab.config)!r}) and open({str(mark)!r}, 'w')"
    index.add(wheel(package, files={f"{package}.pth": hook}))
    assert ok(lab.runner.run(needing(lab, package, "return os.environ['HOOKED']"))) == "yes" and not mark.exists()


@cold_only
def test_a_source_package_builds_in_an_offline_sandbox(lab, index, package):
    port = int(index.origin.rpartition(":")[2])
    checks = (
        "import os, socket, tool\n"
        f"assert not os.path.exists({str(lab.config)!r})\n"
        f"assert socket.socket().connect_ex(('127.0.0.1', {port}))"
    )
    index.add(sdist(package, on_build=checks, build_requires=["tool"]), wheel("tool"))
    assert ok(lab.runner.run(needing(lab, package, f"import {package}; return {package}.VERSION"))) == "1.0"


@cold_only
@not_in_pods
def test_a_failed_source_build_says_why(lab, index, package):
    index.add(sdist(package, on_build="raise RuntimeError('no compiler')"))
    result = lab.runner.run(needing(lab, package, "pass"))
    assert code(result) == "build_failed" and "no compiler" in result.data["error"]


@cold_only
@pytest.mark.parametrize(
    "line", ["not a requirement!", "absent-package", "--index-url http://other.test/", "-e /etc", "x @ file:///etc"]
)
def test_a_bad_requirement_fails_with_its_line(lab, index, package, line):
    index.add(wheel(package))
    result = lab.runner.run(needing(lab, f"{package}\n{line}\n", "pass"))
    assert code(result) == "build_failed" and "line 2" in result.data["error"]


@cold_only
def test_a_program_or_python_that_is_missing_is_named(lab):
    for needs, words in (("programs: [no-such-program]", "no-such-program"), ("python: '<3'", "Python <3")):
        result = lab.run("pass", files={"skill.yaml": f"needs: {{{needs}}}"})
        assert code(result) == "engine_unavailable" and words in result.data["error"]
    assert ok(lab.run("return 1", files={"skill.yaml": "needs: {programs: [sh], python: '>=3.11'}"})) == 1
