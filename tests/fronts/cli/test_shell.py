"""Each test runs twice: in the command's own process, and in the daemon that holds a session."""

import fcntl
import json
import os
import pty
import shlex
import signal
import socket
import subprocess
import termios
import tty
from contextlib import suppress

import pytest

from runner.base.home import Home
from runner.fronts.daemon.control import ask_each
from tests.support.shells import Shell, lab_with_own_home


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    with lab_with_own_home(tmp_path_factory) as lab:
        yield lab


@pytest.fixture(params=[(), ("--session", "one")], ids=["alone", "session"])
def shell(place, request):
    yield Shell(place, *request.param)
    ask_each(Home.locate(), "end", "one", str(place.workspace), None)


def test_bytes_and_the_exit_code_pass_through(shell):
    given = bytes(range(256)) * 1000
    assert shell(r"cat; printf '\033[1m\377' >&2; exit 3", input=given, text=False) == (3, given, b"\x1b[1m\xff")


def test_a_programs_arguments_arrive_byte_for_byte(shell):
    words = ["", "a b", "$(touch x)", "'\"\\", "one\ntwo", "--", "--json", "*", "é", os.fsdecode(b"\xff")]
    printed = b"".join(os.fsencode(word) + b"\0" for word in words)
    assert shell.words("--", "printf", r"%s\0", *words, text=False) == (0, printed, b"")
    assert shell.words("--", "A=1", "true")[0] == 127


def test_bytes_pass_as_they_come_and_an_open_stdin_is_not_waited_for(shell):
    with shell.started("read a; echo $a; read b; echo $b >&2", bufsize=0) as process:
        process.stdin.write(b"one\n")
        assert process.stdout.readline() == b"one\n"
        process.stdin.write(b"two\n")
        assert (process.wait(60), process.stderr.read()) == (0, b"two\n")


def test_two_streams_with_one_reader_keep_their_order(shell):
    together = {"capture_output": False, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    assert shell("for n in 1 2 3; do echo -n $n; echo -n - >&2; done", **together)[:2] == (0, "1-2-3-")


def test_a_reader_that_has_had_enough_ends_it(shell):
    with shell.started("yes") as process:
        assert process.stdout.readline() == b"y\n"
        process.stdout.close()
        assert (process.wait(60), process.stderr.read()) == (128 + signal.SIGPIPE, b"")


def test_closed_full_and_unblocked_streams(shell):
    def in_bash(command, redirection):
        line = f"{shlex.join(shell.line(command))} {redirection}"
        done = subprocess.run(["bash", "-c", line], cwd=shell.lab.workspace, capture_output=True, timeout=60)
        return done.returncode, done.stderr

    assert in_bash("cat; echo a; echo b >&2", "<&- >&-") == (0, b"b\n")
    code, said = in_bash("echo a", "</dev/null >/dev/full")
    assert code == 125 and said.startswith(b"runner: disk_limit: ")
    (its_input, feed), (drain, its_output) = os.pipe(), os.pipe()
    for descriptor in (its_input, its_output):
        os.set_blocking(descriptor, False)
    with shell.started("echo; read n; head -c $n /dev/zero", stdin=its_input, stdout=its_output) as process:
        os.close(its_input), os.close(its_output)
        with open(drain, "rb") as output, open(feed, "wb", 0) as typed:
            assert output.readline() and typed.write(b"1000000\n")
            assert (len(output.read()), process.wait()) == (1000000, 0)


def test_much_data_takes_little_memory(shell):
    def peak(process):
        with open(f"/proc/{process}/status") as status:
            return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) * 1024

    with shell.started("cat", real=True, stdout=subprocess.DEVNULL) as process:
        for _ in range(90):
            process.stdin.write(bytes(2**20))
        peaks = [peak(process.pid), *(peak(each["pid"]) for each in shell.daemons())]
        process.stdin.close()
        assert process.wait(60) == 0 and max(peaks) < 80 * 2**20


def test_a_terminal_gets_text_and_is_not_the_skills(shell):
    ours, its = pty.openpty()
    tty.setraw(its)
    command = r"""
        read typed; printf '%s \033]0;x\007\303' $typed; read more; printf '\251\233\r\n'
        for n in 0 1 2; do test -t $n && echo terminal; done; (: </dev/tty) 2>/dev/null && echo terminal
        printf '\033[2J' >&2"""
    streams = {"stdin": its, "stdout": its, "stderr": its, "start_new_session": True}
    with shell.started(command, real=True, preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0), **streams) as run:
        os.close(its)
        os.write(ours, b"hello\n")
        shown = os.read(ours, 1000)
        os.write(ours, b"\n")
        with suppress(OSError):
            while more := os.read(ours, 1000):
                shown += more
        assert run.wait(60) == 0
    os.close(ours)
    assert b"\x1b" not in shown and shown.replace(rb"\x1b[2J", b"", 1).decode() == "hello \\x1b]0;x\\x07é\\x9b\n"


@pytest.mark.parametrize(
    ("words", "code"),
    [
        ((), "invalid_params"),
        (("--wrong\n\x1b", "-c", "true"), "invalid_params"),
        (("-c", "true", "--", "true"), "invalid_params"),
        (("-c", "true", "--session", "a b"), "invalid_params"),
        (("-c", "true", "--cwd", "/etc"), "path_denied"),
        (("-c", "true", "--policy", "workspace"), "not_permitted"),
    ],
)
def test_a_refusal_is_125_and_one_line(shell, words, code):
    exit_code, printed, said = shell.words(*words)
    assert (exit_code, printed, said.count("\n")) == (125, "", 1)
    assert said.startswith(f"runner: {code}: ") and "\x1b" not in said


def test_json_gives_a_result_instead(shell):
    (shell.lab.workspace / "below").mkdir(exist_ok=True)
    code, printed, said = shell("basename $PWD; cat >&2; exit 4", "--json", "--cwd", "below", input="in")
    assert (code, said) == (4, "")
    assert json.loads(printed)["data"] == {"exit_code": 4, "stdout": "below\n", "stderr": "in", "truncated": False}
    code, printed, _ = shell.words("--json", "--wrong")
    assert (code, json.loads(printed)["data"]["code"]) == (125, "invalid_params")


def test_what_it_met_on_its_way_is_a_line_of_its_own(shell):
    code, _, said = shell("printf half >&2; getent hosts nowhere.test; touch tried", "--dry-run")
    first, *lines = said.splitlines()
    assert (code, first) == (0, "half") and not (shell.lab.workspace / "tried").exists()
    assert any(line.startswith("runner: domain_denied: ") and "nowhere.test" in line for line in lines)
    assert any(line.startswith("runner: note: ") and "tried" in line for line in lines)


def test_a_repeated_key_prints_the_first_output(shell):
    first = shell("echo $RANDOM$RANDOM; exit 2", "--idempotency-key", shell.skill)
    assert first[1] and shell("echo $RANDOM$RANDOM; exit 2", "--idempotency-key", shell.skill) == first


def test_a_signal_cancels_even_while_nobody_reads(shell):
    number = signal.SIGINT if shell.flags else signal.SIGTERM
    with shell.started("touch cancelled; yes") as process:
        assert process.stdout.readline()
        process.send_signal(number)
        assert process.wait(60) == 125 and process.stderr.read().startswith(b"runner: cancelled: ")
    assert not (shell.lab.workspace / "cancelled").exists()


def test_input_that_breaks_off_is_not_taken_for_its_end(shell):
    ours, its = socket.socketpair()
    with ours, its:
        ours.sendall(b"half")
        its.sendall(b"unread, so that closing resets the connection")
        ours.close()
        code, _, said = shell("cat > half", stdin=its)
    assert code == 125 and "stdin could not be read" in said and not (shell.lab.workspace / "half").exists()
