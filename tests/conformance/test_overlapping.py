"""An agent's commands run side by side in one session, and each is its own."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from runner.staging.view import SMALL_FILES
from tests.conformance.test_sessions import both_ways, free_port, get
from tests.support.git import sh
from tests.support.lab import code, eventually, ok, printed, tree
from tests.support.marks import cold_only, natively, not_in_pods
from tests.support.running import Running

pytestmark = cold_only
WAIT = "echo waiting; read -r _"
PATIENT = "{write: [.], limits: {timeout: 2m}}"


@pytest.fixture
def session(lab):
    started = []

    def make(policy=PATIENT, is_large=False):
        for number in range((SMALL_FILES + 1) * is_large):
            lab.write(f"padding/{number}")
        run = lab.commands(policy, session="s", overlaps=True, reports_cwd=True)

        def start(text, until="waiting", **fields):
            started.append(Running(run, text, **fields))
            return started[-1].until(until)

        return run, start

    yield make
    for each in started:
        each.stop()


def files(lab):
    return {name: content.decode() for name, content in tree(lab.workspace).items() if "padding" not in name}


def test_each_has_its_own_streams_exit_code_and_folder(lab, session):
    run, start = session()
    lab.write("0/a"), lab.write("1/a"), lab.write("2/a")
    all_three = [start(f"cd {n}; {WAIT}; head -1; echo err{n} >&2; exit {n}") for n in range(3)]
    assert printed(run("echo between")) == "between\n"
    for n in (1, 2, 0):
        result = all_three[n].type("").type(f"in{n}").result()
        assert ok(result) == {"exit_code": n, "stdout": f"waiting\nin{n}\n", "stderr": f"err{n}\n", "truncated": False}
        assert result.meta["cwd"] == str(lab.workspace / str(n))


@both_ways
def test_a_server_in_the_background_serves_later_commands_and_the_host_until_it_is_cancelled(lab, session, is_large):
    (run, start), port = session("{write: [.], ports: any, limits: {timeout: 2m}}", is_large), free_port()
    server = start(f"python3 -um http.server {port}", "Serving", is_background=True)
    fetch = f"python3 -c 'from urllib.request import *; print(urlopen(\"http://127.0.0.1:{port}/a\").read().decode())'"
    result = run(f"printf one > a; {fetch}")
    assert printed(result) == "one\n" and files(lab) == {"a": "one"}
    lab.write("a", "two")
    assert get(result.meta["ports"][0]["url"], "/a") == "two" and printed(run(fetch)) == "two\n"
    server.until("GET /a")
    assert code(server.stop()) == "cancelled"
    assert "refused" in ok(run(fetch))["stderr"] and files(lab) == {"a": "two"}


@not_in_pods
@pytest.mark.parametrize("ending", ["cancelled", "timeout"])
def test_stopping_one_ends_its_processes_alone_and_changes_no_file(lab, session, ending):
    run, start = session()
    before = start(f"{WAIT}; (setsid sleep 700 &); echo again; read -r _; echo 1 > before")
    stray = "(setsid env -i sleep 601 &); echo 1 > spoilt"
    stopped = start(f"{stray}; echo waiting; sleep 602", timeout=5 if ending == "timeout" else None)
    after = start(f"(setsid sleep 701 &); {WAIT}; echo 1 > after")
    before.type("").until("again")
    result = stopped.result() if ending == "timeout" else stopped.stop()
    assert code(result) == ending and "No files were changed" in result.data["error"]
    left = printed(run(r"cat /proc/[0-9]*/cmdline | tr '\0' '\n' | grep -x '[67]0[0-9]' | sort; ls"))
    assert left.split() == ["700", "701"] and files(lab) == {}
    assert [before.finish().data["exit_code"], after.finish().data["exit_code"]] == [0, 0]


@both_ways
def test_what_each_writes_reaches_the_host_whatever_happens_in_between(lab, session, is_large):
    run, start = session(is_large=is_large)
    lab.write("old", "0"), lab.write("theirs", "0")
    first = start(f"printf 1 > a; rm old; {WAIT}; printf 2 >> a; cat theirs > seen")
    lab.write("theirs", "new")
    second = start(f"printf 1 > b; {WAIT}; printf 2 >> b")
    assert files(lab) == {"old": "0", "theirs": "new"}
    assert printed(run("printf 1 > c; cat a b")) == "11"
    assert files(lab) == {"a": "1", "b": "1", "c": "1", "theirs": "new"}
    ok(first.finish()), ok(second.finish())
    assert files(lab) == {"a": "12", "b": "12", "c": "1", "seen": "new", "theirs": "new"}


MAPS = "import mmap; f = open('a', 'r+b'); m = mmap.mmap(f.fileno(), 0); f.close()"


@both_ways
@pytest.mark.parametrize(
    "command",
    [
        f"exec 3> a; chmod 666 a; printf 1 >&3; {WAIT}; printf 2 >&3",
        f"python3 -uc \"{MAPS}; m[0] = ord('1'); input('waiting'); m[1] = ord('2')\"",
        f'printf 10 > a; {WAIT}; python3 -c "{MAPS}; m[1] += 2"',
    ],
    ids=["another mode", "still mapped", "mapped later"],
)
def test_what_is_written_to_a_file_that_anothers_end_has_applied_is_not_lost(lab, session, is_large, command):
    run, start = session(is_large=is_large)
    lab.write("a", "00")
    running = start(command)
    assert [file["path"] for file in run("true").files] == ["a"] and run("cat a").files == []
    ok(running.finish())
    assert files(lab) == {"a": "12"}


@both_ways
@pytest.mark.parametrize("has_company", [False, True])
def test_a_write_through_a_memory_map_is_applied_each_time(lab, session, is_large, has_company):
    run, start = session(is_large=is_large)
    lab.write("a", "0"), lab.write("read")
    if has_company:
        start(WAIT, is_background=True)
    for expected in "1267":
        if expected == "6":
            lab.write("a", "5")
        result = run(f'cat read; python3 -c "{MAPS}; m[0] += 1"')
        assert files(lab)["a"] == expected and [file["path"] for file in result.files] == ["a"]


@not_in_pods
@both_ways
def test_many_at_once_lose_nothing(lab, session, is_large):
    run, _ = session(is_large=is_large)

    def work(n):
        command = f"for i in $(seq 10); do echo $i >> {n}; echo {n} >> all; echo {n}; sleep 0.0{n % 7}; done"
        lab.write(f"host/{n}")
        return printed(run(command))

    with ThreadPoolExecutor(6) as threads:
        assert list(threads.map(work, range(18))) == [f"{n}\n" * 10 for n in range(18)]
    written = files(lab)
    assert sorted(map(int, written["all"].split())) == sorted([*range(18)] * 10)
    assert {written[str(n)] for n in range(18)} == {"".join(f"{i}\n" for i in range(1, 11))}


@not_in_pods
@both_ways
@pytest.mark.parametrize(
    "command",
    [
        f"echo 2 >> d/a; {WAIT}",
        f"rm d/a; {WAIT}",
        f"rm -r d; {WAIT}",
        f'read -r old < d/a; {WAIT}; echo "$old 2" > d/a',
    ],
)
def test_a_persons_edit_during_a_command_is_a_conflict(lab, session, is_large, command):
    run, start = session(is_large=is_large)
    lab.write("d/a", "1\n")
    running = start(command)
    lab.write("d/a", "mine\n")
    assert printed(run("cat d/a")) == "mine\n"
    result = running.finish()
    assert code(result) == "conflict" and "d/a" in result.data["error"]
    assert printed(run("cat d/a")) == "mine\n" and files(lab) == {"d/a": "mine\n"}


@not_in_pods
@both_ways
def test_a_later_command_may_change_the_persons_edit_but_takes_no_stale_write_to_the_host(lab, session, is_large):
    run, start = session(is_large=is_large)
    lab.write("a", "1\n"), lab.write("b", "1\n")
    running = start(f'read -r old < a; {WAIT}; echo "$old 2" > a; echo written; read -r _')
    sh(lab.workspace, "echo mine | tee a b")
    ok(run("echo more >> b"))
    running.type("").until("written")
    assert code(run("true")) == "conflict" and printed(run("cat a")) == "mine\n"
    assert code(running.finish()) == "conflict" and files(lab) == {"a": "mine\n", "b": "mine\nmore\n"}


@natively
def test_a_command_is_told_when_a_later_one_may_have_applied_its_stale_write(lab, session):
    _, start = session()
    lab.write("a", "1\n")
    stale = start(f'read -r old < a; {WAIT}; echo "$old 2" > a; echo written; read -r _')
    lab.write("a", "mine\n")
    later = start(WAIT)
    stale.type("").until("written")
    assert "notices" not in later.finish().meta
    assert "a was changed on the host and then in the session" in str(stale.finish().meta["notices"])


@not_in_pods
@both_ways
@pytest.mark.parametrize("other", ["stopped", "refused", "dry"])
def test_a_command_whose_changes_went_with_anothers_does_not_pass_for_a_success(lab, session, is_large, other):
    run, start = session(is_large=is_large)
    victim = start(f"echo 1 > a; {WAIT}; echo 2 >> a")
    if other == "stopped":
        assert code(start(f"touch b; {WAIT}").stop()) == "cancelled"
    elif other == "refused":
        assert code(run("mkdir .claude; touch b .claude/settings.json")) == "path_denied"
    else:
        ok(run("touch b", dry_run=True))
    result = victim.finish()
    assert code(result) == "conflict" and "the changes to" in result.data["error"]
    assert printed(run("ls -A | grep -v padding; true")) == "" and files(lab) == {}


@natively
def test_stopping_one_while_nothing_is_written_leaves_the_others_whole(lab, session):
    _, start = session()
    other = start(f"{WAIT}; echo 1 > a")
    assert code(start(WAIT).stop()) == "cancelled"
    assert printed(other.finish()) == "waiting\n" and files(lab) == {"a": "1\n"}


@natively
def test_a_stopped_command_says_so_if_anothers_end_applied_some_of_its_changes(lab, session):
    run, start = session()
    running = start(f"echo 1 > a; {WAIT}; echo 2 >> a; echo written; read -r _")
    ok(run("true"))
    error = running.type("").until("written").stop().data["error"]
    assert "before another command ended was applied" in error and "No files" not in error
    assert printed(run("cat a")) == "1\n" and files(lab) == {"a": "1\n"}


@natively
def test_a_dropped_file_is_told_to_all_that_may_have_written_it(lab, session):
    lab.write("granted")
    run, start = session("{write: [granted], limits: {timeout: 2m}}")
    running = start(f"echo 1 | tee granted stray; {WAIT}")
    assert "stray" in str(run("true").meta["notices"]) and "stray" in str(running.finish().meta["notices"])
    assert files(lab) == {"granted": "1\n"}


@not_in_pods
def test_the_timeout_spares_only_a_command_in_the_background_that_names_none(session):
    run, start = session("limits: {timeout: 1s, cpu_time: 1m}")
    background = start(WAIT, is_background=True)
    assert code(run("sleep 60")) == code(run("sleep 60", is_background=True, timeout=0.5)) == "timeout"
    assert code(run("sleep 60", is_background=True, overlaps=False)) == "timeout"
    assert code(run("sleep 60", is_background=True, session=None)) == "timeout"
    assert printed(background.finish()) == "waiting\n"


@natively
def test_a_command_in_the_background_does_not_keep_a_session_from_ending_when_idle(lab, session):
    lab.configure("sessions: {idle: 1s}")
    run, start = session()
    assert printed(run("sleep 3; echo 1")) == "1\n"
    result = start("touch a; echo waiting; sleep 60", is_background=True).result()
    assert code(result) == "cancelled" and "sessions.idle" in result.data["error"] and files(lab) == {}


@not_in_pods
@pytest.mark.parametrize(
    ("limit", "greed", "ending"),
    [
        ("cpu_time: 2s", "timeout 60 sh -c 'while :; do :; done'", "cpu_limit"),
        ("disk: 5MB", "head -c 50M /dev/zero > big; sleep 60", "disk_limit"),
    ],
)
def test_the_sessions_limits_stop_all_of_them(lab, session, limit, greed, ending):
    _, start = session(f"{{write: [.], limits: {{timeout: 2m, {limit}}}}}")
    other, greedy = start(f"touch a; {WAIT}"), start(f"{WAIT}; {greed}", is_background=True)
    assert code(greedy.finish()) == code(other.result()) == ending and files(lab) == {}


@not_in_pods
def test_ending_the_session_stops_all_of_them(lab, session):
    _, start = session()
    both = [start(f"touch a; {WAIT}"), start(WAIT, is_background=True)]
    assert lab.runner.end_session("s") == 1
    assert [code(each.result()) for each in both] == ["cancelled"] * 2 and files(lab) == {}


@not_in_pods
def test_a_reader_that_stalls_holds_up_no_other_command_and_loses_nothing(session):
    (run, start), sizes, may_read = session(), [], threading.Event()

    def stall(_stream, data):
        sizes.append(len(data)), may_read.wait(120)

    stalled = start("head -c 50000000 /dev/zero", "", output=stall)
    eventually(lambda: sizes, 120)
    assert printed(run("echo 1")) == "1\n" and len(sizes) == 1
    may_read.set()
    assert ok(stalled.result())["truncated"] and sum(sizes) == 50_000_000


@not_in_pods
@pytest.mark.parametrize(
    ("program", "read", "write", "leave"),
    [
        ("bash -i", "cat {}", "echo $((6 * 7)) | tee a", "exit 3"),
        ("python3 -i", "open('{}').read()", "print(6 * 7, file=open('a', 'w'), flush=True); 6 * 7", "exit(3)"),
    ],
)
def test_an_interactive_shell_answers_line_by_line_inside_the_sandbox(lab, session, program, read, write, leave):
    (run, start), canary = session(), lab.folder / "canary"
    canary.write_text("private")
    shell = start(program, "")
    shell.type(read.format(canary)).until("No such file")
    assert printed(run("echo beside")) == "beside\n"
    shell.type(write).until("42\n")
    assert ok(shell.type(leave).result())["exit_code"] == 3
    assert "private" not in shell.heard and files(lab) == {"a": "42\n"}
