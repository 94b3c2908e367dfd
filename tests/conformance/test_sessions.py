"""One sandbox serves a series of commands, and its files stay those of the host."""

import socket
import threading
from functools import partial
from http.client import HTTPConnection

import pytest

from runner.staging.view import SMALL_FILES
from tests.support.databases import held, insert, make, numbers
from tests.support.git import be_a_person, repository, sh
from tests.support.lab import code, eventually, ok, printed, tree
from tests.support.marks import case, cold_only, natively, not_in_pods

pytestmark = cold_only
both_ways = pytest.mark.parametrize("is_large", [False, case(natively, True)], ids=["copied", "overlaid"])
SERVE = """
    python3 -um http.server {0} > /tmp/out 2> server.log &
    until grep -q Serving /tmp/out; do sleep 0.02; done"""


def session(lab, policy="extends: workspace", is_large=False, **more):
    for number in range((SMALL_FILES + 1) * is_large):
        lab.write(f"padding/{number}")
    return partial(lab.shell(policy, **more), session="s")


def get(url, path):
    connection = HTTPConnection(url.removeprefix("http://"), timeout=60)
    try:
        connection.request("GET", path)
        return connection.getresponse().read().decode()
    finally:
        connection.close()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@both_ways
def test_it_keeps_its_own_things_and_sees_what_the_person_changes(lab, is_large):
    run = session(lab, is_large=is_large)
    lab.write("a", "1"), lab.write("gone/b", "1")
    ok(run("echo t > /tmp/t; echo h > ~/h; export X=1; cat a gone/b new; echo 2 > made; cd gone"))
    sh(lab.workspace, "echo 3 > a.new; mv a.new a; rm -r gone; echo 4 > new; echo 5 >> made; echo S > .env")
    result = run("cat /tmp/t ~/h a new made; ls -A | grep -v padding; echo x$X")
    assert printed(result).split() == [*"th3425", "a", "made", "new", "x"]
    assert (result.files, result.meta["start"], result.meta["session"]) == ([], "session", "s")


@both_ways
def test_a_server_lasts_sees_the_persons_edits_and_opens_on_the_same_port(lab, is_large):
    port, run = free_port(), session(lab, "{write: [.], ports: any}", is_large)
    lab.write("site/index.html", "one")
    started = run("cd site" + SERVE.format(port))
    url = f"http://127.0.0.1:{port}"
    assert started.meta["ports"] == [{"port": port, "url": url}]
    assert url in started.summary and get(url, "/") == "one" and "404" in get(url, "/new/page")
    sh(lab.workspace, "echo two > t; mv t site/index.html; mkdir site/new; echo three > site/new/page")
    sh(lab.workspace, "echo secret > site/.env")
    assert (get(url, "/"), get(url, "/new/page")) == ("two\n", "three\n") and "404" in get(url, "/.env")
    assert printed(run("grep -c GET site/server.log")) == "5\n"
    assert (lab.workspace / "site/server.log").read_text().count("GET") == 5
    assert lab.runner.end_session("s") == 1
    with pytest.raises(ConnectionError):
        get(url, "/")


@natively
def test_only_named_ports_open_on_loopback_alone_and_a_taken_one_moves(lab):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port, other = taken.getsockname()[1], free_port()
        run = session(lab, f"{{write: [.], ports: [{port}]}}")
        assert "ports" not in run(SERVE.format(other) + "; rm /tmp/out").meta
        [opened] = run(SERVE.format(port)).meta["ports"]
        assert opened["port"] == port and not opened["url"].endswith(str(port))
        assert "server.log" in get(opened["url"], "/")
        with pytest.raises(ConnectionError):
            socket.create_connection(("127.0.0.2", int(opened["url"].rpartition(":")[2])))
        assert ok(run(f"echo > /dev/tcp/127.0.0.1/{opened['url'].rpartition(':')[2]}"))["exit_code"] == 1


@not_in_pods
@both_ways
def test_a_command_that_is_stopped_or_refused_leaves_no_trace_and_the_session_goes_on(lab, is_large):
    run, cancel = session(lab, "{write: [.], limits: {timeout: 3s, cpu_time: 1m}}", is_large), threading.Event()
    lab.write("a", "1"), lab.write("d/b", "2")
    ok(run("sleep 600 & echo $! > /tmp/pid"))
    before, spoil = tree(lab.workspace), "echo x >> a; rm -r d; touch new; "
    assert code(run(spoil + "setsid sleep 601 & sleep 602")) == "timeout"
    assert code(run(spoil + "echo; sleep 602", cancel=cancel, output=lambda *_: cancel.set())) == "cancelled"
    assert code(run(spoil + "mkdir .claude; touch .claude/settings.json")) == "path_denied"
    assert "sleep" in run(spoil + "sleep 603 &", dry_run=True).summary
    result = run("cat a d/b; ls -A | grep -v padding; kill $(cat /tmp/pid); ! grep -qs '60[123]' /proc/*/cmdline")
    assert printed(result) == "12a\nd\n" and tree(lab.workspace) == before


@natively
@both_ways
@pytest.mark.parametrize("background", ["", "sleep 600 &"])
def test_an_edit_during_a_command_is_a_conflict(lab, is_large, background):
    run = session(lab, is_large=is_large)
    ok(run(f"echo 1 > a; {background}"))
    for command in ("echo 2 >> a", "rm a"):
        edit = lambda *_: sh(lab.workspace, "echo mine >> a")  # noqa: E731
        assert code(run(f"{command}; echo", output=edit)) == "conflict"
    assert ok(run("echo 3 > b; echo", output=lambda *_: lab.write("unrelated")))
    assert printed(run("cat a b")) == "1\nmine\nmine\n3\n"


@natively
def test_a_workspace_may_grow_large_and_shrink_again(lab):
    run = session(lab)
    ok(run(f"mkdir many; cd many; touch $(seq {SMALL_FILES + 1})"))
    assert printed(run("ls many | wc -l; echo 1 > a; stat -fc %T .")) == f"{SMALL_FILES + 1}\noverlayfs\n"
    assert printed(run("rm -r many; echo 2 >> a")) == ""
    assert printed(run("ls; cat a")) == "a\n1\n2\n"


@natively
def test_a_credential_that_appears_deep_in_a_large_workspace_is_hidden_from_the_next_command(lab):
    run = session(lab, is_large=True)
    for name in ("padding/.env", "new/er/.env"):
        ok(run("touch a"))
        lab.write(name, "secret")
        assert ok(run(f"cat {name}"))["exit_code"] == 1
    sh(lab.workspace, "rm -r new")
    assert printed(run("ls")) == "a\npadding\n"


@natively
@both_ways
@pytest.mark.parametrize("background", ["", "sleep 600 &"])
def test_git_goes_on_between_the_session_and_the_person(lab, is_large, background, monkeypatch):
    be_a_person(lab.folder, monkeypatch)
    repository(lab.workspace, is_large=is_large)
    run = session(lab, "{write: [.], git: write}")
    assert printed(run(f"echo 1 >> a.txt; git commit -qam One; {background}")) == ""
    sh(lab.workspace, "echo 2 > c.txt; echo D=4 >> .env.test; git add -A; git commit -qm Two")
    assert printed(run("git status -s; echo 3 >> c.txt; git add -A; git commit -qm Three; git status -s")) == ""
    assert printed(run("git status -s; git log --format=%s")).split() == ["Three", "Two", "One", "First"]
    assert sh(lab.workspace, "git fsck; git status -s; git log --diff-filter=D; git show HEAD:c.txt") == "2\n3\n"


DATABASE_SERVER = """mkfifo /tmp/in /tmp/out; python3 -c '
import sqlite3
database = sqlite3.connect("a.db", isolation_level=None)
database.execute("pragma journal_mode=wal")
while True:
    database.executescript(open("/tmp/in").read())
    open("/tmp/out", "w").close()
' &"""


@natively
@both_ways
@pytest.mark.parametrize("is_new", [True, False])
def test_a_database_that_a_background_process_holds_open_reaches_the_host_whole(lab, is_large, is_new):
    run, path = session(lab, is_large=is_large), lab.workspace / "a.db"
    is_new or make(path, rows=0)
    ok(run(DATABASE_SERVER))
    ok(run("echo 'create table if not exists t(n, pad)' > /tmp/in; cat /tmp/out"))
    for number in range(1, 7):
        more = "pragma wal_checkpoint(truncate)" if number in (2, 5) else ""
        ok(run(f"echo 'insert into t values ({number}, zeroblob(3000)); {more}' > /tmp/in; cat /tmp/out"))
        assert not run("true").files or number < 3
        assert number < 3 or numbers(path) == [*range(1, number + 1)]
    ok(run("kill -9 $(grep -ls sqlit[e] /proc/[0-9]*/cmdline | cut -d/ -f3); sleep 0.1"))
    assert (
        printed(run('python3 -c \'import sqlite3; print(*sqlite3.connect("a.db").execute("select sum(n) from t"))\''))
        == "(21,)\n"
    )
    assert numbers(path) == [*range(1, 7)]


@natively
@both_ways
def test_a_database_is_never_swapped_under_a_process_that_has_it_open(lab, is_large):
    run, path = session(lab, is_large=is_large), make(lab.workspace / "a.db")
    ok(run(f"{DATABASE_SERVER} echo 'insert into t values (2, 0)' > /tmp/in; cat /tmp/out"))
    with held(path, *insert(3)):
        pass
    assert "database a.db" in run("echo 'insert into t values (4, 0)' > /tmp/in; cat /tmp/out").data["error"]
    assert numbers(path) == [1, 2, 3]


@not_in_pods
def test_limits_bound_background_processes_and_the_next_command_hears_of_it(lab):
    run = session(lab, "{limits: {cpu_time: 2s, timeout: 1m}}")
    ok(run("echo kept > /tmp/a; (sleep 0.3; timeout 60 sh -c 'while :; do :; done') &"))
    eventually(lambda: not lab.runner.sessions(), 60)
    ended = run("touch not-run")
    assert code(ended) == "not_found" and "cpu_limit" in ended.data["error"]
    assert printed(run("ls /tmp/a 2>/dev/null || echo new")) == "new\n"


@natively
@both_ways
def test_a_process_that_wakes_itself_cannot_lead_the_runner_through_a_link(lab, is_large):
    outside = lab.folder / "outside"
    outside.write_text("private"), outside.chmod(0)
    run = session(lab, is_large=is_large, files={"swap.py": SWAPPER})
    ok(run(f"python3 $SKILL_DIR/swap.py {outside} & until [ -e /tmp/ready ]; do sleep 0.01; done", dry_run=False))
    for _ in range(3):
        run("true")
    assert outside.stat().st_mode & 0o777 == 0
    assert b"private" not in tree(lab.workspace).values()


SWAPPER = """
    import ctypes, os, signal, struct, sys, time
    libc, timer = ctypes.CDLL("librt.so.1"), ctypes.c_void_p()
    assert libc.timer_create(1, struct.pack("qii48x", 0, signal.SIGCONT, 0), ctypes.byref(timer)) == 0
    libc.timer_settime(timer, 0, struct.pack("4q", 0, 10**5, 1, 0), None)
    open("/tmp/ready", "w").close()
    time.sleep(1)
    for _ in range(20_000):
        os.close(os.open("t", os.O_CREAT, 0)), os.rename("t", "f"), os.symlink(sys.argv[1], "t"), os.rename("t", "f")
"""


@not_in_pods
def test_a_background_process_keeps_its_connection_and_each_command_hears_of_its_own_refusals(lab, net):
    port = net.http.port
    run = session(lab, f"domains: ['api.example.test:{port}']")
    ask = rf"printf 'GET / HTTP/1.0\r\nHost: api.example.test:{port}\r\n\r\n'"
    ok(
        run(
            f"mkfifo /tmp/go /tmp/got; exec 3<>/dev/tcp/api.example.test/{port}; (cat /tmp/go; {ask} >&3; head -1 <&3 >/tmp/got) &"
        )
    )
    for _ in range(2):
        assert run("getent hosts far.example.test").denied == [{"kind": "domain", "target": "far.example.test"}]
    result = run(": > /tmp/go; cat /tmp/got")
    assert "200" in printed(result) and not result.denied


@both_ways
def test_protected_files_in_npm_packages_are_dropped_and_the_packages_arrive(lab, is_large):
    run, old = session(lab, is_large=is_large), "node_modules/old/.vscode/tasks.json"
    lab.write(old, "the host's"), lab.write("node_modules/old/index.js")
    result = run("""rm -r node_modules; mkdir -p node_modules/new/.github/workflows; cd node_modules/new
        echo a > index.js; echo b > .github/workflows/ci.yml; echo c > .npmrc""")
    assert ok(result)["exit_code"] == 0
    assert "node_modules/new/.github/workflows/" in str(result.meta["notices"])
    assert tree(lab.workspace / "node_modules") == {"new/index.js": b"a\n", "old/.vscode/tasks.json": b"the host's"}
    assert printed(run("find node_modules -type f | sort")).split() == ["node_modules/new/index.js", old]
    for folder in (".vscode/node_modules/a", "node_modules/a/.git/hooks", "node_modules_/.vscode"):
        assert code(run(f"mkdir -p {folder}; echo a > {folder}/post-checkout")) == "path_denied"


@not_in_pods
@both_ways
def test_a_gap_in_what_a_background_process_writes_is_told(lab, is_large):
    run = session(lab, is_large=is_large)
    lab.write("in")
    ok(run("mkfifo /tmp/go /tmp/done; (echo 1; cat /tmp/go; echo 2; : > /tmp/done; exec sleep 600) <in >out 2>log &"))
    ok(run(": > /tmp/go; cat /tmp/done; echo 1 | tee in other", dry_run=True))
    assert "was writing out when" in run("true").summary
    assert "writing" not in run("true").summary


def test_a_command_inherits_no_descriptor_and_no_blocked_signal(lab):
    run = session(lab, "{extends: workspace, ports: any}")
    ok(run(SERVE.format(free_port())))
    result = run("ls /proc/$$/fd; grep SigBlk /proc/self/status", stdin="")
    assert printed(result).split() == ["0", "1", "2", "SigBlk:", "0" * 16]
