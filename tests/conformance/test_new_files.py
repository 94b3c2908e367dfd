"""`beside` and `inside`, which let a call create files and nothing more."""

import pytest

from runner.staging.view import SMALL_FILES
from tests.support.lab import code, ok, tree
from tests.support.marks import OVERLAID, case

BESIDE = "read: [{param: file}]\nwrite: [{beside: file}]"
INPUT = {"file": "docs/a.txt"}


@pytest.fixture(params=["alone", "copied", case(OVERLAID, "overlaid")])
def reads(request, lab):
    """What the call may read: its input alone, or a workspace that is small or large."""
    lab.write("docs/a.txt", "input"), lab.write("docs/b.txt", "theirs"), lab.write("docs/old/c.txt", "theirs")
    for number in range(SMALL_FILES + 1 if request.param == "overlaid" else 0):
        lab.write(f"padding/{number}")
    return "read: [{param: file}]\n" if request.param == "alone" else "read: [./]\n"


def test_it_creates_files_beside_the_input_and_sees_none(lab, reads):
    body = """
        seen = sorted(os.listdir('docs'))
        Path('docs/tmp').write_text(Path(params['file']).read_text()), os.rename('docs/tmp', 'docs/a.out')
        os.makedirs('docs/pages/1'), Path('docs/pages/1/p.png').write_text('page')
        return seen
    """
    result = lab.run(body, reads + "write: [{beside: file}]", INPUT)
    assert ok(result) == (["a.txt"] if "param" in reads else ["a.txt", "b.txt", "old"])
    assert [(each["path"], each["change"]) for each in result.files] == [
        ("docs/a.out", "created"),
        ("docs/pages/1/p.png", "created"),
    ]
    assert (lab.workspace / "docs/a.out").read_text() == "input"


@pytest.mark.parametrize(
    "act",
    [
        "Path('docs/b.txt').write_text('mine')",
        "Path('docs/a.txt').write_text('mine')",
        "os.rename('docs/a.txt', 'docs/moved.txt')",
        "Path('docs/x').write_text('mine'), os.replace('docs/x', 'docs/b.txt')",
        "os.makedirs('docs/old', exist_ok=True), Path('docs/old/new.txt').write_text('mine')",
        "Path('above.txt').write_text('mine')",
        "os.symlink('b.txt', 'docs/link')",
        "Path('docs/b.txt-journal').write_text('mine')",
    ],
)
def test_it_changes_nothing_that_is_there(lab, reads, act):
    before = tree(lab.workspace)
    assert code(lab.run(act, reads + "write: [{beside: file}]", INPUT)) == "path_denied"
    assert tree(lab.workspace) == before


def test_a_taken_name_fails_the_whole_call_and_says_why(lab, reads):
    result = lab.run(
        "Path('docs/new').touch(), Path('docs/b.txt').write_text('')", reads + "write: [{beside: file}]", INPUT
    )
    assert code(result) == "path_denied" and "docs/b.txt was refused: it exists already" in result.data["error"]
    assert not (lab.workspace / "docs/new").exists()


def test_a_file_that_appears_meanwhile_is_kept(lab, reads):
    body, policy = "Path('docs/new').write_text('mine'), pause(ctx)", reads + "write: [{beside: file}]"
    result = lab.run_around(body, lambda: lab.write("docs/new", "theirs"), policy, INPUT)
    assert code(result) in ("path_denied", "conflict") and (lab.workspace / "docs/new").read_text() == "theirs"


def test_match_is_about_the_new_files(lab, reads):
    body = "Path('docs/a.PDF').touch(), Path('docs/conftest.py').touch()"
    result = lab.run(body, reads + "write: [{beside: file, match: '*.pdf'}]", INPUT)
    assert [each["path"] for each in result.files] == ["docs/a.PDF"]
    assert result.denied == [{"kind": "path", "target": "docs/conftest.py"}]


@pytest.mark.parametrize("folder", [".", "docs", "new/deep"])
def test_inside_fills_a_folder_at_any_depth(lab, reads, folder):
    body = "os.makedirs(params['out'] + '/old', exist_ok=True), Path(params['out'], 'old/new.txt').write_text('mine')"
    run = lab.callable(body, reads + "write: [{inside: out}]")
    ok(run({"out": folder}))
    assert (lab.workspace / folder / "old/new.txt").read_text() == "mine"
    assert (lab.workspace / "docs/old/c.txt").read_text() == "theirs"
    assert code(run({"out": folder})) == "path_denied"


def test_new_files_stay_within_the_ceiling_and_off_protected_paths(lab):
    lab.write("docs/a.txt"), lab.write("in/a.txt"), lab.write("docs/.vscode/a.txt")
    (lab.workspace / "docs/way").symlink_to("../in")
    lab.configure("ceiling: {read: [.], write: [docs]}")
    run = lab.callable(
        "(new := Path(params['file']).parent / params['name']).parent.mkdir(exist_ok=True), new.touch()", BESIDE
    )
    before = tree(lab.workspace)
    for file in ("in/a.txt", "docs/way/a.txt", "docs/.vscode/a.txt"):
        assert code(run({"file": file, "name": "new"})) == "path_denied"
    for name in (".env", ".mcp.json", ".claude/settings.json", "way/new"):
        assert code(run(INPUT | {"name": name})) == "path_denied"
    assert tree(lab.workspace) == before
    assert [each["path"] for each in run(INPUT | {"name": "new"}).files] == ["docs/new"]


def test_an_input_where_nothing_may_be_written_is_still_read(lab):
    lab.write("docs/a.txt", "input"), lab.configure("ceiling: {read: [.], write: [out]}")
    assert ok(lab.run("return Path(params['file']).read_text()", BESIDE, INPUT)) == "input"


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_a_new_database_is_made_once(lab, reads, journal):
    script = f"PRAGMA journal_mode={journal}; DROP TABLE IF EXISTS t; CREATE TABLE t(a)"
    body = f"db = sqlite3.connect('docs/a.db'); db.executescript('{script}')"
    run = lab.callable(body + "; db.close()", reads + "write: [{beside: file}]", "import sqlite3")
    assert [each["path"] for each in run(INPUT).files] == ["docs/a.db"]
    before = tree(lab.workspace)
    assert code(run(INPUT)) == "path_denied" and tree(lab.workspace) == before


def test_an_input_in_a_linked_folder(lab):
    lab.write("docs/a.txt", "input")
    (lab.workspace / "way").symlink_to("docs")
    result = lab.run("Path('way/a.out').write_text(Path('way/a.txt').read_text())", BESIDE, {"file": "way/a.txt"})
    assert [each["path"] for each in result.files] == ["docs/a.out"], result.data
