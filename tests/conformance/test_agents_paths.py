"""A command's paths lead where they do in an agent's own shell, and the agent learns where it ended."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from runner.staging.view import SMALL_FILES
from tests.support.lab import code, ok, printed, tree, write
from tests.support.marks import case, cold_only, natively, on_the_host

pytestmark = cold_only


@pytest.fixture
def home(lab, monkeypatch):
    """Behind a link, and outside /tmp, where a sandbox can make anything."""
    top = Path(tempfile.mkdtemp(dir="/var/tmp"))
    write(top / "disk/u/private", "private"), write(top / "disk/u/project/a", "a\n")
    (top / "homes").mkdir(), (top / "homes/u").symlink_to(top / "disk/u")
    monkeypatch.setenv("HOME", str(top / "homes/u"))
    lab.workspace = top / "disk/u/project"
    yield top / "homes/u"
    shutil.rmtree(top)


def link(name, target):
    name.parent.mkdir(parents=True, exist_ok=True)
    name.symlink_to(target)
    return str(name)


@pytest.mark.parametrize("background", ["", case(natively, "sleep 600 &")])
def test_spellings_lead_there_and_may_change_between_commands(lab, home, background):
    run = lab.commands(files={"word": "skill\n"}, session="s", reports_cwd=True)
    shared = link(home / ".agents/skills/pdf", run.folder)
    link(home / ".claude/skills", "../.agents/skills")
    own, project = str(home / ".claude/skills/pdf"), link(lab.workspace / ".claude/skills/pdf", shared)
    assert printed(run(f"cat ~/project/a; {background}")) == "a\n"
    assert printed(run(f"cat {own}/word ~/.claude/skills/pdf/word", spellings=(own,))) == "skill\n" * 2
    assert printed(run("cat .claude/skills/pdf/word", spellings=(project,))) == "skill\n"
    assert printed(run("cat word", cwd=project, spellings=(project,))) == "skill\n"
    result = run(f'echo b > {home}/project/b; echo c > "$HOME/project/c"', spellings=(f"{home}/project",))
    assert [each["path"] for each in result.files] == ["b", "c"] and "notices" not in result.meta
    seen = printed(run(f"ls -A {home} {home.resolve()} ~ ~/.claude/skills/pdf/.. ~/project/..; cat ~/private || true"))
    assert "private" not in seen and "project" in seen


def test_without_a_session_and_with_other_grants(lab, home):
    write(home / "data/d", "d\n"), write(home / "data-too/e"), write(home / "notes", "n\n")
    lab.configure("ceiling: {read: ['~'], write: ['~']}")
    run = lab.commands("{read: [~/data], write: [., ~/notes]}", {"word": "skill\n"})
    own = link(home / ".claude/skills/pdf", run.folder)
    result = run(f"cat {own}/word ~/.claude/skills/pdf/word ~/data/d; echo m >> ~/notes; ls ~", spellings=(own,))
    assert printed(result).split() == ["skill", "skill", "d", "data", "notes", "project"]
    assert (home / "notes").read_text() == "n\nm\n"
    assert "~/notes does not lead to the host's files" in run("sed -i s/n/x/ ~/notes").summary


@natively
def test_a_spelling_that_leads_elsewhere_shows_nothing(lab, home):
    run, before = lab.commands(), tree(home.resolve())
    names = (link(home.parent / "to-home", home), link(home.parent / "to-file", home / "private"), "project", "/etc")
    assert printed(run(f"ls -d {names[0]} {names[1]} 2> /dev/null; true", spellings=names)) == ""
    good = link(home.parent / "good", lab.workspace)
    assert printed(run(f"cat {good}/a", spellings=(*names, good))) == "a\n"
    assert code(run(f"rm {good}; mkdir {good}; echo x > {good}/a", spellings=(good,))) == "path_denied"
    assert tree(home.resolve()) == before


@natively
def test_a_later_spelling_for_which_there_is_no_room_is_told(lab, home):
    run = lab.commands(session="s")
    ok(run("true"))
    far, near = link(home.parent.parent / "far/w", lab.workspace), link(lab.folder / "near/w", lab.workspace)
    result = run(f"cat {near}/a", spellings=(far, near))
    assert printed(result) == "a\n" and f"{far} does not lead" in result.summary and near not in result.summary


@on_the_host
def test_variables_are_the_commands_own_and_replace_none_of_the_sandboxs(lab):
    run = lab.commands(session="s")
    given = (("CODEX_HOME", "a b\n$(c)"), ("HOME", "/elsewhere"))
    assert printed(run('echo "$CODEX_HOME" ~', variables=given)) == "a b\n$(c) /.runner/home\n"
    assert printed(run('echo "$CODEX_HOME"')) == "\n"
    for bad in (("A=B", "c"), ("", "c"), ("A", "\0")):
        assert code(run("true", variables=(bad,))) == "invalid_params"
    assert code(run("true", spellings=("/a\0",))) == "invalid_params"


@pytest.mark.parametrize("is_large", [False, case(natively, True)])
def test_the_folder_in_which_it_ended(lab, is_large):
    for number in range((SMALL_FILES + 1) * is_large):
        lab.write(f"padding/{number}")
    lab.write("sub/a"), lab.write(".ssh/key")
    run, top = lab.commands(files={"scripts/x": ""}, session="s", reports_cwd=True), str(lab.workspace)
    ends = {
        "true": top,
        "cd sub; exit 3": f"{top}/sub",
        "trap 'echo bye' EXIT; cd sub": f"{top}/sub",
        "cd sub && exec true": f"{top}/sub",
        "cd sub; kill -9 $$": f"{top}/sub",
        "mkdir 'new é'; pushd new*; sleep 600 &": f"{top}/new é",
        "(cd sub); env -C sub true": top,
        "cd $SKILL_DIR/scripts": f"{run.folder}/scripts",
        "cd /tmp": None,
        "cd ~": None,
        "cd ..": None,
        "mkdir gone; cd gone; rmdir ../gone": None,
        "mkdir $'a\\nb'; cd a?b": None,
    }
    assert {text: run(text).meta.get("cwd") for text in ends} == ends
    assert "cwd" not in run("cd sub", reports_cwd=False).meta
    assert "cwd" not in run("mkdir dry; cd dry", dry_run=True).meta
    assert run("cd sub", session=None).meta["cwd"] == f"{top}/sub"


@natively
def test_that_folder_is_spelt_as_the_caller_does(lab, home):
    run = lab.commands(files={"scripts/x": ""}, reports_cwd=True)
    own, desk = link(home / ".claude/skills/pdf", run.folder), link(home / "desk", lab.workspace)
    assert run("cd ~/.claude/skills/pdf/scripts", spellings=(own,)).meta["cwd"] == f"{own}/scripts"
    assert run("mkdir sub; cd sub", cwd=desk).meta["cwd"] == f"{desk}/sub"


@natively
def test_reporting_the_folder_changes_nothing_that_a_command_does(lab):
    run = lab.commands(session="s", reports_cwd=True)
    for text in (
        'echo "$0" "$_" $# $LINENO "$BASH_ENV" "$BASH_EXECUTION_STRING"\nnothing; cd nowhere',
        "set -eux; trap 'echo $?' EXIT; trap -p; false",
        "echo (",
        "if true; then",
        "cat <<E\nno end",
        "echo a\\",
        "ls /proc/self/fd; jobs; wait",
        f"echo $LINENO # {'x' * 100_000}",
    ):
        bash = ["env", "--default-signal", "bash"]  # a job in the background ignores some, which `trap -p` tells
        outside = subprocess.run([*bash, "-c", text], capture_output=True, text=True, env={"PATH": "/usr/bin:/bin"})
        inside = ok(run(text))
        assert [*inside.values()][:3] == [outside.returncode, outside.stdout, outside.stderr]
    assert run(f"cd $SKILL_DIR # {'x' * 200_000}").meta["cwd"] == str(run.folder)
    assert "notices" not in run("true", session=None).meta and not lab.runner.sessions()[0]["has_background"]
