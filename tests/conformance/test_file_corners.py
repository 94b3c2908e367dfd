"""Chains of links, Git's ways to find settings, and folders that move."""

import os

import pytest

from runner.staging.view import SMALL_FILES
from tests.support.lab import code, ok, tree, write
from tests.support.marks import OVERLAID, case, cold_only, natively, not_in_pods, not_reused, on_the_host

WRITES = "extends: workspace"


@pytest.fixture(params=[0, case(OVERLAID, SMALL_FILES + 1)], ids=["small", "large"])
def _any_size(request, lab):
    for number in range(request.param):
        lab.write(f"padding/{number}")


def test_a_link_does_not_lead_out_through_another_new_link(lab):
    lab.write("sub/in", "text")
    (lab.workspace / "sub/out").symlink_to(write(lab.folder / "secret.txt"))
    (lab.workspace / "sub/up").symlink_to("..")
    link = lab.callable("os.symlink('sub', 'b'); [os.symlink(to, name) for name, to in params.items()]", WRITES)
    outward = {"a": "a", "c": "b/out", "d": "b/up/skills/new"}
    assert sorted(link(outward).denied, key=str) == [{"kind": "path", "target": name} for name in outward]
    ok(link({"a": "b/up/b/in"}))
    assert (lab.workspace / "a").read_text() == "text"


@on_the_host
def test_a_loop_of_links_does_not_show_names_outside(lab):
    write(lab.folder / "outside/payroll-2024.csv"), lab.write("inside/payroll-2024.csv")
    (lab.workspace / "outside").symlink_to(lab.folder / "outside"), (lab.workspace / "loop").symlink_to("loop")
    name = lab.function("pass", "read: [{param: f}]")
    assert "2024" in lab.runner.run(name, {"f": "inside/payroll-2023.csv"}).data["suggestion"]
    absent, present = (lab.runner.run(name, {"f": f"loop/../outside/payroll-{year}.csv"}) for year in (2023, 2024))
    assert code(absent) == code(present) == "path_denied" and "2024" not in absent.data["suggestion"]


@natively
def test_a_path_below_a_file_is_refused_and_is_no_conflict(lab):
    lab.write("file")
    name = lab.function("Path(params['o']).touch()", "write: [{param: o}]")
    assert code(lab.runner.run(name, {"o": "file/a"})) == "path_denied"
    ok(lab.runner.run(name, {"o": "folder/a"}))


@natively
@pytest.mark.parametrize("path", ["HEAD", "sub/head", "origin.git/hooks/update", "origin.git/config"])
def test_git_cannot_be_given_settings_outside_its_usual_folder(lab, path):
    lab.write(".git/HEAD")
    name = lab.function("for path in map(Path, params['paths']): write(path)", WRITES, _WRITE)
    assert code(lab.runner.run(name, {"paths": [path]})) == "path_denied"
    ok(lab.runner.run(name, {"paths": [".git/HEAD", ".git/logs/HEAD", "head/config", "origin.git/objects/a"]}))


_WRITE = "def write(path): path.parent.mkdir(parents=True, exist_ok=True); path.write_text('x')"


@cold_only
@natively
@pytest.mark.parametrize(
    ("workspace", "path", "is_written"),
    [
        (".git/hooks", "pre-commit", False),
        (".git/worktrees/one", "commondir", False),
        (".github", "workflows/a.yml", False),
        (".claude", "settings.json", False),
        (".claude/worktrees/one/.vscode", "tasks.json", False),
        (".claude/worktrees/one", "a.txt", True),
        (".github", "a.txt", True),
        ("project.git/main", "a.txt", True),
        ("project.git/branches/one", "a.txt", True),
    ],
)
def test_the_choice_of_workspace_lifts_no_protection(lab, workspace, path, is_written):
    lab.workspace /= workspace
    lab.workspace.mkdir(parents=True)
    result = lab.run(f"write(Path({path!r}))", WRITES, imports=_WRITE)
    assert (bool(tree(lab.workspace)), bool(result.denied)) == (is_written, not is_written)


@natively
@cold_only
def test_a_new_file_may_be_granted_in_the_home_folder(lab):
    at_home = os.environ | {"HOME": str(lab.workspace)}
    name = lab.function("write(Path(params['path']))", imports=_WRITE)
    for path, exit_code in (("out/a", 1), ("out", 0)):
        done = lab.cli("exec", name, "--write", "out", "--params", f'{{"path": "{path}"}}', env=at_home)
        assert done.returncode == exit_code, done.stdout
    assert tree(lab.workspace) == {"out": b"x"}


@not_in_pods
@pytest.mark.usefixtures("_any_size")
@pytest.mark.parametrize("change", ["open('d/e/a', 'a').write('+')", "os.remove('d/e/a')"])
def test_a_folder_that_a_person_swaps_in_is_not_overwritten(lab, change):
    lab.write("d/e/a", "before"), lab.write("other/e/a", "person")

    def swap():
        (lab.workspace / "d").rename(lab.workspace / "old")
        (lab.workspace / "other").rename(lab.workspace / "d")

    assert code(lab.run_around(f"{change}; pause(ctx)", swap, WRITES)) == "conflict"
    assert (lab.workspace / "d/e/a").read_text() == "person"
    ok(lab.run_around(f"{change}; pause(ctx)", lambda: [lab.write(name) for name in ("b", "d/b", "d/e/b")], WRITES))


@not_in_pods
@pytest.mark.usefixtures("_any_size")
def test_a_path_too_long_to_open_is_not_made(lab):
    name = lab.function("for _ in range(params['depth']): os.mkdir('n' * 200); os.chdir('n' * 200)", WRITES)
    assert code(lab.runner.run(name, {"depth": 30})) == "invalid_output"
    ok(lab.runner.run(name, {"depth": 10}))


@cold_only
@natively
def test_what_the_operator_named_cannot_be_repointed(lab):
    policy = lab.write("policy.yaml", "extends: workspace")
    (lab.workspace / "config").symlink_to(lab.config), (lab.workspace / "linked").symlink_to(lab.skills)
    lab.config, lab.skills = lab.workspace / "config", lab.workspace / "linked"
    name = lab.function("Path(params['name']).unlink(missing_ok=True); Path(params['name']).touch()")
    results = {
        file: lab.runner.run(name, {"name": file}, policy=policy)
        for file in ("policy.yaml", "config", "linked", "fine")
    }
    assert [file for file, result in results.items() if result.status == "success"] == ["fine"]


@not_reused
@pytest.mark.only_on("native")
def test_imports_cannot_forge_an_outage_by_taking_a_grants_place(lab):
    for number in range(400):
        lab.write(f"data/{number}")
    assert code(lab.run("pass", "read: [data/]", imports=f"open('{lab.workspace}/data', 'w')")) == "skill_error"
