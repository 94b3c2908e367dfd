"""A random session and a random person take turns on one tree. It must end as a plain folder does after the same."""

import mmap
import os
import random
import subprocess
from functools import partial

import pytest

from runner.staging import copies
from runner.staging.view import SMALL_FILES
from tests.support.lab import code, ok, printed, write
from tests.support.running import Running

CASES, FIRST_SEED = int(os.environ.get("TEST_CASES", 60)) // 20, int(os.environ.get("TEST_SEED", 0))
FOLDERS = [".", "d", "e", "d/f", "e/f"]
PATHS = [*FOLDERS[1:], *(f"{folder}/{name}" for folder in FOLDERS for name in "ab")]
LOOK = r"""find . -name padding -prune -o -type f -printf '%p %m ' -exec cat {} \; -printf '\n' -o -printf '%p %y %l\n' | sort"""


def steps(chance):
    def step():
        one, other, word = chance.choice(PATHS), chance.choice(PATHS), chance.randrange(1000)
        return chance.choice(
            [
                f"printf {word} > {one}",
                f"printf {word} >> {one}",
                f"mkdir -p {one}",
                f"mkdir -p {os.path.dirname(one) or '.'} && printf {word} > {one}",
                f"rm -rf {one}",
                f"rm -rf {one} && mkdir {one} && printf {word} > {one}/a",
                f"[ ! -e {other} ] && mv -T {one} {other}",
                f"[ -f {one} ] && printf {word} > t && mv t {one}",
                f"[ -f {one} ] && chmod u+x,go+x {one}",
            ]
        )

    return "{ " + "; ".join(step() for _ in range(chance.randint(1, 4))) + "; } 2>/dev/null; "


def bash(folder, command):
    return subprocess.run(["bash", "-c", command], cwd=folder, capture_output=True, text=True, umask=0o22).stdout


@pytest.mark.parametrize("is_large", [False, True], ids=["copied", "overlaid"])
@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + CASES))
def test_both_see_the_same_tree_after_each_turn(desk, is_large, seed):
    chance, plain, once, story = random.Random(seed), desk.folder / "plain", desk.shell(), []

    def shell(command, **options):
        result = once(command, session="s", **options)
        if is_large and "while a process used it" in result.summary:  # an overlay cannot follow that
            desk.runner.end_session("s"), once("true", session="s")
            return once(command, session="s", **options)
        return result

    for folder in (plain, desk.workspace):
        for name in ("a", "d/a", "d/f/b", "e/b"):
            write(folder / name, name)
    for number in range((SMALL_FILES + 1) * is_large):
        desk.write(f"padding/{number}")
    for _ in range(20):
        who, command = chance.choice(["person", "person", "session", "session", "dry", "holder"]), steps(chance)
        story.append((who, command)), print(who, command)
        if who == "person":
            bash(desk.workspace, command)
        elif who == "holder":  # which keeps the kernel's note of those names alive
            hold = f"(exec 3< {chance.choice(PATHS)}; cd {chance.choice(FOLDERS)}; exec sleep 600) 2>/dev/null &"
            story[-1] = who, (hold := hold if chance.random() < 0.8 else "kill -9 -1; sleep 0.05")
            print(hold), ok(shell(hold))
        else:
            result = shell(command, dry_run=who == "dry")
            assert result.status == "success", (result.data, story)
        if who in ("person", "session"):
            bash(plain, command)
        assert bash(desk.workspace, LOOK) == (expected := bash(plain, LOOK)), story
        if chance.random() < 0.5:
            assert (seen := shell(LOOK).data).get("stdout") == expected, (seen, story)


@pytest.mark.parametrize("is_large", [False, True], ids=["copied", "overlaid"])
@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + CASES))
def test_a_running_commands_changes_outlast_the_renewal_of_other_files(desk, is_large, seed):
    chance, plain, story = random.Random(seed), desk.folder / "plain", []
    run = desk.commands(session="s", overlaps=True)
    for folder in (plain, desk.workspace):
        for name in ("a", "d/a", "d/f/b", "e/b"):
            write(folder / name, name)
    for number in range((SMALL_FILES + 1) * is_large):
        desk.write(f"padding/{number}")
    running = Running(run, "bash", is_background=True)
    for turn in range(15):
        who, command = chance.choice(["person", "another", "running", "running"]), steps(chance)
        story.append((who, command))
        if who == "person":
            bash(desk.workspace, command)
        elif who == "another":
            ok(run(command))
        else:
            running.type(f"{command} echo done {turn}.").until(f"done {turn}.")
        bash(plain, command)
        for folder in (plain, desk.workspace):
            write(folder / "other", str(turn))
        assert run(LOOK).data.get("stdout") == bash(desk.workspace, LOOK) == bash(plain, LOOK), story
    assert running.type("exit").result().status == "success", story


def with_a_process_left(desk, is_large, first="true"):
    for number in range((SMALL_FILES + 1) * is_large):
        desk.write(f"padding/{number}")
    shell = partial(desk.shell(), session="s")
    ok(shell(f"{first}; sleep 600 &"))
    return shell


@pytest.mark.parametrize("is_large", [False, True], ids=["copied", "overlaid"])
def test_a_write_that_the_kernel_does_not_tell_of_is_seen_and_kept(desk, is_large):
    shell, mapped = with_a_process_left(desk, is_large, "echo old | tee a b"), desk.workspace / "a"
    os.link(desk.workspace / "b", desk.folder / "link")
    ok(shell("true"))
    with open(mapped, "r+b") as file, mmap.mmap(file.fileno(), 0) as memory:
        memory[:3] = b"new"
    write(desk.folder / "link", "linked\n")
    assert printed(shell("echo more >> a; cat b")) == "linked\n" and mapped.read_text() == "new\nmore\n"
    desk.write(".runner-notes", "mine")
    assert printed(shell("cat .runner-notes")) == "mine"


@pytest.mark.parametrize("is_large", [False, True], ids=["copied", "overlaid"])
def test_a_folder_that_goes_while_it_is_sent_goes_in_the_sandbox_too(desk, is_large, monkeypatch):
    def too_late(channel, copy, *rest, send=copies._send):
        if copy.path == str(folder) and folder.exists():
            folder.rmdir()
        return send(channel, copy, *rest)

    shell, folder = with_a_process_left(desk, is_large), desk.workspace / "d"
    monkeypatch.setattr(copies, "_send", too_late)
    folder.mkdir()
    ok(shell("true"))
    assert (folder.exists(), printed(shell("ls -d d || true"))) == (False, "")


@pytest.mark.parametrize("is_large", [False, True], ids=["copied", "overlaid"])
def test_a_folder_that_the_person_closes_and_opens_is_followed(desk, is_large):
    """Only a user other than root is kept out."""
    bash(desk.workspace, "mkdir d e; echo 1 | tee d/a e/a; chmod 0 d")
    shell = with_a_process_left(desk, is_large)
    bash(desk.workspace, "chmod 755 d; echo 2 > e/a; chmod 0 e")
    assert printed(shell("cat d/a")) == "1\n"
    bash(desk.workspace, "echo 3 > d/a; chmod 755 e")
    assert printed(shell("cat d/a e/a")) == "3\n2\n"


@pytest.mark.parametrize("is_large", [False, True], ids=["copied", "overlaid"])
def test_what_could_not_be_repeated_in_the_sandbox_is_not_deleted_or_replaced(desk, is_large):
    shell = with_a_process_left(desk, is_large)
    bash(desk.workspace, "mkdir d; mkfifo d/pipe; echo 1 | tee d/a d/closed; chmod 0 d/closed")
    assert not shell("chmod 700 d").files and code(shell("echo 2 > d/pipe")) == "conflict"
    assert printed(shell("mv d e; cat e/a")) == "1\n"
    assert bash(desk.workspace, "ls d/pipe; ls [de]/closed | wc -l") == "d/pipe\n1\n"


@pytest.mark.parametrize("is_large", [False, True], ids=["copied", "overlaid"])
def test_a_folder_gets_the_mode_that_the_host_gave_it(desk, is_large):
    bash(desk.workspace, "mkdir -m 700 d; mkdir e; echo 1 > e/a")
    shell = with_a_process_left(desk, is_large, "rmdir d; mkdir d; chmod 0 e .")
    look = "stat -c %a . d e; cat e/a"
    assert printed(shell(look)) == bash(desk.workspace, look)
