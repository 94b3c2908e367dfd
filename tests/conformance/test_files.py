"""Grants, and the staging of writes. Tests that take `large` also run on a large workspace, where that is mounted."""

import os
import socket
import stat
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from runner import Runner
from runner.staging.view import SMALL_FILES
from tests.support.lab import at_pause, code, ok, tree, write
from tests.support.marks import MOUNTED, OVERLAID, case, cold_only, natively, not_reused, on_the_host

WRITES, READS = "extends: workspace", "extends: read-workspace"


def sizes(marks):
    return pytest.mark.parametrize("large", ["small", case(marks, "large")], indirect=True)


read_at_any_size, written_at_any_size = sizes(MOUNTED), sizes(OVERLAID)


@pytest.fixture
def large(request, lab):
    """A large folder is mounted where the engine can do that, and a small one is always copied."""
    for number in range(SMALL_FILES + 1 if request.param == "large" else 0):
        lab.write(f"padding/{number}")
    return request.param == "large"


def changes(result):
    ok(result)
    return {file["path"]: file["change"] for file in result.files}


@pytest.mark.parametrize(
    "spelled", ["data/a.csv", case(natively, "./data/../data/a.csv"), case(natively, "{}/data/a.csv")]
)
def test_a_parameter_grants_one_file(lab, spelled):
    lab.write("data/a.csv", "1,2"), lab.write("data/b.csv")
    body = "return Path(params['file']).read_text(), os.listdir('data'), os.getcwd()"
    result = lab.run(body, "read: [{param: file}]", {"file": spelled.format(lab.workspace)})
    assert ok(result) == ["1,2", ["a.csv"], str(lab.workspace)]


@on_the_host
@pytest.mark.parametrize("path", ["../secret.txt", "ABSOLUTE", "link.txt", "linked/secret.txt", ".env", "data", "fifo"])
def test_a_parameter_does_not_lead_out(lab, path):
    secret = write(lab.folder / "secret.txt", "s3cret")
    lab.write(".env", "s3cret"), lab.write("data/a", "s3cret"), os.mkfifo(lab.workspace / "fifo")
    (lab.workspace / "link.txt").symlink_to(secret), (lab.workspace / "linked").symlink_to(lab.folder)
    path = path.replace("ABSOLUTE", str(secret))
    result = lab.run("return Path(params['file']).read_text()", "read: [{param: file}]", {"file": path})
    assert (code(result), result.denied) == ("path_denied", [{"kind": "path", "target": path}])
    assert "policy" not in result.data["suggestion"]


def test_a_link_to_a_granted_file_works_under_its_own_name(lab):
    (lab.workspace / "latest").symlink_to(lab.write("data/a", "text"))
    assert ok(lab.run("return Path('latest').read_text()", "read: [{param: f}]", {"f": "latest"})) == "text"


@read_at_any_size
def test_a_link_swapped_in_after_the_check_is_not_followed(lab, large, monkeypatch):
    from runner.staging import stage

    write(lab.folder / "outside/a", "s3cret")
    (lab.workspace / "data").mkdir()
    if large:
        (lab.workspace / "padding").rename(lab.workspace / "data/padding")
    lab.write("data/a", "fine")
    name, plan_view = lab.function("return Path('data/a').read_text()", "read: [data/]"), stage.plan_view
    assert ok(lab.runner.run(name)) == "fine"

    def plan_then_swap(*arguments):
        view = plan_view(*arguments)
        (lab.workspace / "data").rename(lab.folder / "moved")
        (lab.workspace / "data").symlink_to(lab.folder / "outside")
        return view

    monkeypatch.setattr(stage, "plan_view", plan_then_swap)
    result = Runner.run(lab.runner, name)  # with no call ahead of it, however the lab starts sandboxes
    assert code(result) in ("conflict", "engine_unavailable") and "s3cret" not in result.to_json()


@read_at_any_size
def test_links_in_a_folder_do_not_lead_out(lab, large):
    (lab.workspace / "out").symlink_to(write(lab.folder / "secret.txt", "s3cret"))
    (lab.workspace / "in").symlink_to(lab.write("a").name)
    assert ok(lab.run("return fails(open, 'out'), fails(open, 'in')", READS)) == ["ENOENT", None]


@written_at_any_size
def test_credentials_are_hidden_under_any_grant(lab, large):
    hidden = [".env", ".ENV.local", ".ssh/id", "app/.env", "app/web/.aws/credentials", ".config/gh/hosts.yml"]
    for name in [*hidden, ".env.example", "app/main.py"]:
        lab.write(name, "s3cret")
    body = "return [name for name in params['names'] if os.path.exists(name)]"
    assert ok(lab.run(body, WRITES, {"names": [*hidden, ".env.example", "app/main.py"]})) == [
        ".env.example",
        "app/main.py",
    ]


@read_at_any_size
def test_a_credential_stays_hidden_when_the_host_saves_it_anew(lab, large):
    lab.write(".env", "old")
    result = lab.run_around(
        "pause(ctx); return fails(open, '.env')", lambda: lab.write("new").rename(lab.workspace / ".env"), READS
    )
    assert ok(result) == "ENOENT"


@natively
def test_the_operator_can_lift_the_protection(lab):
    lab.write(".env", "A=1")
    lab.configure("unprotect: [.env]")
    assert changes(lab.run("Path('.env').write_text(Path('.env').read_text() + 'B')", WRITES)) == {".env": "modified"}


@read_at_any_size
def test_a_socket_in_a_granted_folder_cannot_be_reached(lab, large, monkeypatch):
    monkeypatch.chdir(lab.workspace)
    with socket.create_server("service.sock", family=socket.AF_UNIX), socket.socket(socket.AF_UNIX) as control:
        os.chmod("service.sock", 0o777)
        control.connect("service.sock")
        assert ok(lab.run("return fails(socket.socket(socket.AF_UNIX).connect, 'service.sock')", READS))


@sizes(not_reused)
def test_changes_are_applied_and_listed(lab, large):
    for name in ("edit", "gone", "same", "old/inner/file", "moved", "becomes-folder", "becomes-file/x", "remade/x"):
        lab.write(name, "before")
    body = """
        import shutil
        open('edit', 'a').write('+')
        os.remove('gone'), open('same', 'r+').close(), shutil.rmtree('old'), os.rename('moved', 'renamed')
        os.makedirs('new/deep'), Path('new/deep/é.txt').write_text('12345'), os.symlink('edit', 'link'), os.mkdir('empty')
        os.remove('becomes-folder'), os.mkdir('becomes-folder'), Path('becomes-folder/y').touch()
        shutil.rmtree('becomes-file'), Path('becomes-file').touch()
        shutil.rmtree('remade'), os.mkdir('remade'), Path('remade/y').touch()
    """
    result = lab.run(body, WRITES)
    deleted = ["gone", "old/inner/file", "moved", "becomes-folder", "becomes-file/x", "remade/x"]
    created = ["renamed", "new/deep/é.txt", "link", "becomes-folder/y", "becomes-file", "remade/y"]
    assert changes(result) == {
        "edit": "modified",
        **dict.fromkeys(deleted, "deleted"),
        **dict.fromkeys(created, "created"),
    }
    assert {"path": "new/deep/é.txt", "change": "created", "bytes": 5} in result.files
    after = {name: content for name, content in tree(lab.workspace).items() if not name.startswith("padding")}
    assert after == {
        "edit": b"before+",
        "same": b"before",
        "renamed": b"before",
        "new/deep/é.txt": b"12345",
        "link": "-> edit",
        "becomes-folder/y": b"",
        "becomes-file": b"",
        "remade/y": b"",
    }
    assert (lab.workspace / "empty").is_dir() and not (lab.workspace / "old").exists()


@written_at_any_size
@pytest.mark.parametrize(("ending", "dry_run"), [("1 / 0", False), ("os._exit(1)", False), ("pass", True)])
def test_a_failure_or_a_dry_run_changes_nothing(lab, large, ending, dry_run):
    lab.write("a", "before"), lab.write("b")
    before = tree(lab.workspace)
    result = lab.run(f"Path('a').write_text('x'); os.remove('b'); Path('c').touch(); {ending}", WRITES, dry_run=dry_run)
    assert tree(lab.workspace) == before
    if dry_run:
        assert changes(result) == {"a": "modified", "b": "deleted", "c": "created"} and "Dry run" in result.summary
    else:
        assert result.files == [] and result.data["error"].endswith("No files were changed.")


@read_at_any_size
def test_nothing_appears_in_the_workspace_during_a_call(lab, large):
    before, during = sorted(lab.workspace.rglob("*")), []
    body, policy = "Path('out/a').touch(); pause(ctx)", "{read: [./], write: [out/, later.txt]}"
    (lab.workspace / "out").mkdir() if large else None
    result = lab.run_around(body, lambda: during.extend(sorted(lab.workspace.rglob("*"))), policy)
    assert changes(result) == {"out/a": "created"} and [path for path in during if path.name != "out"] == before


@read_at_any_size
def test_a_missing_folder_may_be_written_beside_a_large_read(lab, large):
    result = lab.run("Path('out/deep/a').touch(); Path('to/b').touch()", "{read: [./], write: [out/deep/, to/b]}")
    assert changes(result) == {"out/deep/a": "created", "to/b": "created"}


def test_write_then_rename_onto_a_single_file(lab):
    lab.write("out/r.html", "old"), lab.write("out/other", "kept")
    body = "Path('out/.tmp').write_text('new'); os.replace('out/.tmp', params['o']); Path('out/lock').touch()"
    result = lab.run(body, "write: [{param: o, match: '*.html'}]", {"o": "out/r.html"})
    assert result.denied == [{"kind": "path", "target": "out/lock"}]
    assert tree(lab.workspace) == {"out/r.html": b"new", "out/other": b"kept"}


@read_at_any_size
def test_a_read_grant_does_not_write(lab, large):
    lab.write("a", "before")
    result = lab.run("Path('a').write_text('after')", READS)
    assert code(result) in ("path_denied", "skill_error") and (lab.workspace / "a").read_text() == "before"


@not_reused
def test_a_large_file_can_be_read_and_not_written(lab):
    lab.write("big", b"x" * 20_000_000)
    body = "return len(Path('big').read_bytes()), params and fails(lambda: open('big', 'ab').write(b'y'))"
    assert ok(lab.run(body, "{read: [big], limits: {disk: 1MB}}"))[0] == 20_000_000
    lab.run(body, "read: [big]", {"write": True})
    assert (lab.workspace / "big").stat().st_size == 20_000_000


NEVER_APPLIED = {
    "fifo": "os.mkfifo('fifo')",
    "socket": "socket.socket(socket.AF_UNIX).bind('socket')",
    "absolute": "os.symlink('/etc/passwd', 'absolute')",
    "upward": "os.symlink('../outside', 'upward')",
    "roundabout": "os.symlink('.', 'here'); os.symlink('here/..', 'roundabout')",
    ".git/hooks/pre-commit": "Path('.git/hooks/pre-commit').touch()",
    ".GIT/Hooks": "os.makedirs('.GIT/Hooks'); Path('.GIT/Hooks/x').touch()",
    ".git/config": "Path('.git/config').write_text('[core]')",
    "skills": "os.makedirs('skills/new'); Path('skills/new/SKILL.md').touch()",
    ".claude": "os.makedirs('.claude'); Path('.claude/settings.json').touch()",
    ".env": "Path('.env').write_text('A=1')",
}


@written_at_any_size
def test_changes_that_are_never_applied(lab, large):
    """Each is refused by name. Where sandboxes are cheap, each is also seen to fail a call by itself."""
    lab.write(".git/hooks/README"), lab.write(".git/config")
    before, attempt = tree(lab.workspace), lab.callable("Path('fine').touch(); exec(params['deeds'])", WRITES)
    singly = [[name] for name in NEVER_APPLIED] if lab.engine == "native" else []
    for names in [list(NEVER_APPLIED), *singly]:
        result = attempt({"deeds": "\n".join(map(NEVER_APPLIED.get, names))})
        assert code(result) == "path_denied" and tree(lab.workspace) == before, names
        assert [name for name in names if not any(each["target"].startswith(name) for each in result.denied)] == []
    assert changes(attempt({"deeds": "pass"})) == {"fine": "created"}


@written_at_any_size
def test_set_id_bits_are_dropped(lab, large):
    """Under root, handing a new file to its owner drops them too, so the ordinary user's run is what checks `new`."""
    (lab.workspace / "old").touch(), (lab.workspace / "old").chmod(0o6755)
    ok(lab.run("for name in 'old', 'new': Path(name).write_text('x'), os.chmod(name, 0o6755)", WRITES))
    assert [(lab.workspace / name).stat().st_mode & 0o7100 for name in ("old", "new")] == [0o100, 0o100]


@written_at_any_size
def test_files_that_the_skill_locked_are_still_collected(lab, large):
    ok(lab.run("os.mkdir('d'); Path('d/a').write_text('x'); os.chmod('d/a', 0); os.chmod('d', 0)", WRITES))
    assert (lab.workspace / "d/a").read_text() == "x"


@written_at_any_size
def test_applying_does_not_follow_a_link_that_appeared_meanwhile(lab, large):
    (outside := lab.folder / "outside").mkdir()
    body = "os.mkdir('out'); Path('out/a').touch(); pause(ctx)"
    result = lab.run_around(body, lambda: (lab.workspace / "out").symlink_to(outside), WRITES)
    assert code(result) == "conflict" and tree(outside) == {}


@written_at_any_size
@pytest.mark.parametrize("person", ["edits", "deletes", "creates"])
def test_a_persons_change_during_the_call_wins(lab, large, person):
    path = lab.workspace / "a" if person == "creates" else lab.write("a", "before")
    meanwhile = path.unlink if person == "deletes" else lambda: path.write_text("person")
    result = lab.run_around("open('a', 'a').write('skill'); Path('b').touch(); pause(ctx)", meanwhile, WRITES)
    assert (code(result), result.data["retryable"]) == ("conflict", True) and not (lab.workspace / "b").exists()
    assert not path.exists() if person == "deletes" else path.read_text() == "person"


@written_at_any_size
def test_a_change_to_another_file_is_no_conflict(lab, large):
    lab.write("other", "before")
    result = lab.run_around("Path('a').touch(); pause(ctx)", lambda: lab.write("other", "person"), WRITES)
    assert changes(result) == {"a": "created"} and (lab.workspace / "other").read_text() == "person"


@written_at_any_size
def test_of_two_calls_one_wins_whole(lab, large):
    lab.write("shared", "before")
    body = "Path('shared').write_text(params['me']); Path(params['me']).touch(); pause(ctx)"
    call, both = lab.callable(body, WRITES), threading.Barrier(2, timeout=25)

    def run(me):
        return call({"me": me}, progress=at_pause(both.wait))

    with ThreadPoolExecutor() as pool:
        results = dict(zip("ab", pool.map(run, "ab"), strict=True))
    winner = (lab.workspace / "shared").read_text()
    loser = "b" if winner == "a" else "a"
    assert code(results[loser]) == "conflict" and changes(results[winner]) and not (lab.workspace / loser).exists()


def test_a_file_directly_in_tmp(lab):
    name = f"runner-test-{os.urandom(6).hex()}"
    lab.workspace = type(lab.workspace)("/tmp")
    try:
        result = lab.run(
            "Path('/tmp/scratch').touch(); Path(params['o']).write_text('x')", "write: [{param: o}]", {"o": name}
        )
        assert changes(result) == {name: "created"}
        assert "--workspace" in lab.run("pass", READS).data["suggestion"]
    finally:
        (lab.workspace / name).unlink(missing_ok=True)


@cold_only
@read_at_any_size
def test_a_mount_below_a_granted_folder_is_not_written(lab, large):
    (lab.workspace / "mounted").mkdir()
    name = lab.function(
        "assert Path('mounted/a').read_text() == 'before'; fails(Path('mounted/a').write_text, 'x')", READS
    )
    script = 'mount -t tmpfs none mounted && printf before > mounted/a && "$@"; cat mounted/a >&2'
    unshare = ["unshare", "--mount"] if os.geteuid() == 0 else ["unshare", "--mount", "--map-root-user"]
    done = subprocess.run(
        [*unshare, "sh", "-c", script, "sh", *lab.command("exec", name)],
        cwd=lab.workspace,
        capture_output=True,
        text=True,
    )
    assert done.stderr.endswith("before") and '"path_denied"' in done.stdout


@written_at_any_size
def test_files_belong_to_the_workspaces_owner(lab, large):
    lab.write("private", "text").chmod(0o600)
    owner = 54321 if os.geteuid() == 0 else os.geteuid()
    for path in [lab.workspace, *lab.workspace.rglob("*")]:
        os.chown(path, owner, -1)
    ok(
        lab.run(
            "os.mkdir('d'); Path('d/a').write_text(Path('private').read_text()); open('private', 'a').write('+')",
            WRITES,
        )
    )
    assert {(lab.workspace / name).stat().st_uid for name in ("d", "d/a", "private")} == {owner}
    assert stat.S_IMODE((lab.workspace / "private").stat().st_mode) == 0o600


@natively
def test_an_ungranted_file_in_the_parameters_is_named(lab):
    lab.write("a.csv")
    result = lab.run("open(params['file'])", params={"file": "a.csv"})
    assert (
        code(result) == "skill_error"
        and "a.csv exists in the workspace but was not granted" in result.data["suggestion"]
    )


@pytest.mark.parametrize("body", ["open('absent')", "raise PermissionError('locked')"])
def test_an_ordinary_error_is_not_blamed_on_the_policy(lab, body):
    result = lab.run(body, READS, {"file": "absent"})
    assert (code(result), result.denied) == ("skill_error", []) and "policy" not in result.to_json()
