"""A workspace that is reached through a symbolic link works by either spelling."""

import json
import os
from pathlib import Path

import pytest

from runner.staging import spellings
from runner.staging.view import SMALL_FILES
from tests.support.lab import code, ok, tree, write
from tests.support.marks import OVERLAID, case, cold_only, not_in_pods, on_the_host

pytestmark = not_in_pods

COPY = "Path(params['to']).write_text(Path(params['of']).read_text()); return params['to']"
BY_PARAMETER = "read: [{param: of}]\nwrite: [{param: to}]"
CREATED = [{"path": "b", "change": "created", "bytes": 4}]


@pytest.fixture
def real(lab):
    """The lab's workspace becomes a link to this."""
    lab.write("a", "text")
    folder, lab.workspace = lab.workspace, lab.folder / "desk/project"
    lab.workspace.parent.mkdir()
    lab.workspace.symlink_to(folder)
    return folder


@pytest.mark.parametrize("way", ["parameter", "policy", "folder", case(OVERLAID, "large folder")])
def test_paths_work_by_the_links_spelling(lab, real, way):
    for number in range(SMALL_FILES + 1 if way == "large folder" else 0):
        lab.write(f"padding/{number}")
    source, target = str(lab.workspace / "a"), str(lab.workspace / "b")
    policy = {"parameter": BY_PARAMETER, "policy": f"read: [{source}]\nwrite: [{target}]"}.get(way, "write: [.]")
    result = lab.run(COPY, policy, {"of": source, "to": target})
    assert (ok(result), result.files, result.denied) == (target, CREATED, [])
    assert (real / "b").read_text() == "text"


def test_both_spellings_are_one_place_and_pwd_is_the_callers(lab, real):
    (real / "latest").symlink_to(lab.workspace / "a")
    body = f"Path('{lab.workspace}/b').write_text(Path('latest').read_text())\n"
    body += f"return Path('{real}/b').read_text(), os.getcwd(), subprocess.getoutput('pwd')"
    assert ok(lab.run(body, "write: [.]")) == ["text", str(real), str(lab.workspace)]


@cold_only
@pytest.mark.parametrize("policy", [BY_PARAMETER, "write: [.]"])
def test_a_link_that_only_a_parameter_knows(lab, real, policy):
    (lab.folder / "above").symlink_to(lab.workspace.parent)
    (real / "latest").symlink_to("a")
    other, lab.workspace = lab.folder / "above/project", real
    assert lab.run(COPY, policy, {"of": str(other / "latest"), "to": str(other / "b")}).files == CREATED


def test_the_other_spelling_opens_nothing_more(lab, real):
    lab.write("other"), lab.write(".env"), write(lab.workspace.parent / "beside")
    body = f"return os.listdir('{lab.workspace}'), os.listdir('{lab.workspace.parent}')"
    assert ok(lab.run(body, "read: [a]")) == [["a"], ["project"]]
    for path in (lab.workspace / ".env", lab.workspace.parent / "beside", lab.workspace / "../config.yaml"):
        assert code(lab.run("pass", "read: [{param: of}]", {"of": str(path)})) == "path_denied"


@cold_only
def test_the_link_itself_is_never_changed(lab, real):
    before = tree(lab.workspace.parent), tree(real)
    body = f"link = Path('{lab.workspace}'); link.unlink(); link.mkdir(); (link / 'a').write_text('changed')"
    assert code(lab.run(body, "write: [.]")) == "path_denied"
    assert (tree(lab.workspace.parent), tree(real)) == before


@on_the_host
def test_a_new_link_may_use_the_callers_spelling_and_still_not_lead_out(lab, real):
    (real / "out").symlink_to(lab.folder)
    link = lab.callable("os.symlink(os.environ['PWD'] + params['to'], params['name'])", "write: [.]")
    ok(link({"to": "/a", "name": "good"}))
    assert (real / "good").read_text() == "text"
    assert code(link({"to": "/out/config.yaml", "name": "bad"})) == "path_denied"


@cold_only
def test_a_link_directly_in_tmp_leaves_the_skill_its_own_tmp(lab, real):
    lab.workspace = Path(f"/tmp/link-{os.urandom(8).hex()}")
    lab.workspace.symlink_to(real)
    try:
        body = f"os.makedirs('/tmp/clone/.git'); Path('/tmp/clone/.git/config').touch(); {COPY}"
        result = lab.run(body, "write: [.]", {"of": str(lab.workspace / "a"), "to": str(lab.workspace / "b")})
    finally:
        lab.workspace.unlink()
    assert (result.files, result.denied) == (CREATED, [])


@on_the_host
def test_where_no_link_can_stand_parameters_get_the_real_path(lab, real, monkeypatch):
    monkeypatch.setattr(spellings, "_FULL", (str(lab.workspace.parent),))
    result = lab.run(COPY, "write: [.]", {"of": str(lab.workspace / "a"), "to": str(lab.workspace / "b")})
    assert (ok(result), result.files) == (str(real / "b"), CREATED)


@on_the_host
@pytest.mark.parametrize("is_stale", [False, True])
def test_the_command_takes_the_spelling_from_pwd(lab, real, is_stale):
    name = lab.skill({"scripts/where.sh": 'pwd; cat "$PWD/a"', "policy.yaml": "read: [.]"})
    done = lab.cli("exec", name, env=os.environ | {"PWD": str(lab.folder if is_stale else lab.workspace)})
    assert json.loads(done.stdout)["data"]["stdout"] == f"{real if is_stale else lab.workspace}\ntext"


def test_a_path_that_starts_with_two_slashes_is_no_other_place(lab):
    path = lab.write("a.txt", "a")
    assert ok(lab.run("return Path(params['file']).read_text()", "read: [{param: file}]", {"file": f"/{path}"})) == "a"
