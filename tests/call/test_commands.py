"""What the host decides about a command and about sessions, on any engine."""

import asyncio
import io
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from runner import Runner
from runner.call.run.sessions import session as sessions
from tests.support.lab import code, eventually, ok, printed, tree, write


def test_without_the_key_it_is_refused_with_the_remedy(desk):
    result = desk.runner.shell(desk.skill({"policy.yaml": "extends: workspace"}), "touch a")
    assert code(result) == "not_permitted" and not tree(desk.workspace)
    assert "shell: true" in result.data["suggestion"]
    assert "default_policy: agent" in desk.runner.shell(desk.skill({}), "touch a").data["suggestion"]
    desk.configure("default_policy: agent")
    assert printed(desk.runner.shell(desk.skill({}), "touch a; echo done")) == "done\n"
    desk.configure("{default_policy: agent, ceiling: {shell: false}}")
    assert code(desk.runner.shell(desk.skill({}), "true")) == "not_permitted"


@pytest.mark.parametrize(
    ("command", "options", "expected"),
    [
        ("#" * (2**20 + 1), {}, "invalid_params"),
        ("é" * 2**20, {}, "invalid_params"),
        ("echo \0", {}, "invalid_params"),
        ("\ud800", {}, "invalid_params"),
        (["ls"], {}, "invalid_params"),
        ("true", {"stdin": 3}, "invalid_params"),
        *(
            ("true", {"session": name}, "invalid_params")
            for name in ("", "../a", "a b", "-a", "a\n", "é", "a" * 129, 1)
        ),
        *(("true", {"cwd": cwd}, "path_denied") for cwd in ("..", "/", "/etc", "link", ".ssh", "/no/such")),
        *(("true", {"cwd": cwd}, "not_found") for cwd in ("missing", "file")),
        ("true", {"cwd": "a\0"}, "invalid_params"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_bad_input_is_refused_before_any_sandbox(desk, command, options, expected):
    desk.write("file"), desk.write(".ssh/key"), (desk.workspace / "link").symlink_to("/usr")
    result = desk.shell()(command, **options)
    assert code(result) == expected and "start" not in result.meta


@pytest.mark.parametrize(
    ("rules", "allowed"),
    [
        ("{skill: tool, roles: [admin]}", {"admin"}),
        ("{skill: tool, action: [run], roles: [admin]}", {"admin"}),
        ("{skill: tool, action: [run], params: {a: [1]}, except_roles: [admin]}", {"admin"}),
        ("{skill: tool, action: [run], roles: [admin]}, {skill: tool, action: [shell], roles: [dev]}", {"dev"}),
    ],
)
def test_it_is_no_way_around_a_rule_on_an_action(desk, rules, allowed):
    desk.configure(f"access: [{rules}]")
    desk.skill({"policy.yaml": "shell: true", "main.py": "def run(a=1): pass"}, "tool")
    results = {role: desk.runner.shell("tool", "true", caller={"roles": [role]}) for role in ("admin", "dev", "guest")}
    assert {role for role, result in results.items() if result.status == "success"} == allowed, results


def test_observe_only_idempotency_spares_and_no_breaker(desk):
    desk.configure("{observe_only: [skill-2], breaker: {failures: 1}}")
    shell, observed = desk.shell(), desk.shell()
    assert observed("touch a").meta["observe_only"] and not tree(desk.workspace)
    results = [
        shell("echo 1 >> a; python3 -c 1/0", idempotency_key=key, caller={"conversation": "c"}) for key in "xxyz"
    ]
    assert [ok(each)["exit_code"] for each in results] == [1] * 4 and tree(desk.workspace) == {"a": b"1\n" * 3}
    assert eventually(lambda: shell("true").meta["start"] == "warm")
    assert printed(asyncio.run(desk.runner.ashell(shell.args[0], "cat", "in"))) == "in"


def test_a_session_serves_one_skill_caller_and_workspace(desk):
    shell, other = desk.shell(), desk.shell()
    look, alice = "cat /tmp/mine 2>/dev/null; true", {"user": "alice"}
    ok(shell("echo 1 > /tmp/mine", session="s", caller=alice))
    assert printed(shell(look, session="s", caller=alice)) == "1\n"
    assert printed(other(look, session="s", caller=alice)) == printed(shell(look, session="t", caller=alice)) == ""
    for caller in (None, {"user": "bob"}, alice | {"conversation": "c"}, alice | {"roles": ["admin"]}):
        assert printed(shell(look, session="s", caller=caller)) == ""
    assert [each["commands"] for each in desk.runner.sessions(caller=alice)] == [2, 1, 1]
    assert desk.runner.end_session("s", caller={"user": "eve"}) == 0


def background_process(shell):
    mark = str(int.from_bytes(os.urandom(3)) + 10**8)
    ok(shell(f"sleep {mark} &", session="s"))
    return eventually(
        lambda: [each for each in psutil.process_iter(["cmdline"]) if each.info["cmdline"] == ["sleep", mark]]
    )[0]


@pytest.mark.parametrize("change", ["policy", "code", "config", "told", "idle"])
def test_it_ends_by_itself_with_its_processes_and_says_so_once(desk, change):
    shell = desk.shell()
    process, folder = background_process(shell), desk.skills / shell.args[0]
    {
        "policy": lambda: write(folder / "policy.yaml", "shell: true"),
        "code": lambda: write(folder / "notes.md", "more"),
        "config": lambda: write(desk.config, "{approval: never, ceiling: {limits: {memory: 256MB}}}"),
        "told": lambda: desk.runner.end_session("s"),
        "idle": lambda: (write(desk.config, "{approval: never, sessions: {idle: 1s}}"), desk.runner.list()),
    }[change]()
    eventually(lambda: not process.is_running())
    assert code(ended := shell("echo", session="s")) == "not_found" and "has ended, because" in ended.data["error"]
    assert shell("echo", session="s").meta["start"] == "cold"


def test_it_outlasts_a_change_of_the_host_programs_folder(desk, monkeypatch):
    name = desk.skill({})
    write(desk.skills / "own.yaml", "shell: true")
    monkeypatch.chdir(desk.skills)
    ok(desk.runner.shell(f"./{name}", "true", session="s", policy="own.yaml"))
    monkeypatch.chdir("/")
    assert code(desk.runner.shell("nobody", "true", session="s")) == "unknown_skill"  # which has it checked again
    assert desk.runner.sessions()


def test_revoking_the_approval_ends_it(desk, monkeypatch):
    monkeypatch.setenv("RUNNER_HOME", str(desk.folder / "home"))
    desk.configure("approval: always")
    shell = desk.shell()
    assert code(shell("true", session="s")) == "not_approved"
    assert desk.cli("approve", shell.args[0], "--yes").returncode == 0
    process = background_process(shell)
    assert desk.cli("revoke", shell.args[0]).returncode == 0
    assert code(shell("true", session="s")) == "not_approved"
    assert not desk.runner.sessions()
    eventually(lambda: not process.is_running())


def test_the_least_lately_used_of_the_greediest_user_makes_room(desk):
    desk.configure("sessions: {most: 3}")
    shell = desk.shell()
    for user, name in ("bx", "aa", "ab", "aa", "ac"):
        ok(shell("true", session=name, caller={"user": user}))
    assert {each["name"] for each in desk.runner.sessions()} == set("xac")
    assert "sessions.most" in shell("true", session="b", caller={"user": "a"}).data["error"]


def test_all_sessions_together_are_bounded_in_memory(desk):
    desk.configure("sessions: {memory: 60MB}")
    shell = desk.shell()
    ok(shell("python3 -c 'a = b\"x\" * 80_000_000; import time; time.sleep(0.3)'", session="s"))
    eventually(lambda: not desk.runner.sessions())
    assert "sessions.memory" in shell("true", session="s").data["error"]


def test_commands_that_race_take_turns_in_one_session(desk):
    shell = desk.shell()
    with ThreadPoolExecutor(6) as threads:
        results = [*threads.map(lambda n: shell(f"sleep 9 & echo {n} | tee -a all", session="s"), range(6))]
    assert [printed(each) for each in results] == [f"{n}\n" for n in range(6)]
    assert len((desk.workspace / "all").read_text().split()) == 6 and len(desk.runner.sessions()) == 1


def test_ending_one_stops_its_command_and_closing_leaves_nothing(desk):
    name = desk.shell().args[0]
    with Runner([desk.skills], desk.workspace, config=desk.config) as runner:
        ending = threading.Thread(target=runner.end_session, args=["s"])
        result = runner.shell(name, "touch a; echo; sleep 60", session="s", output=lambda *_: ending.start())
        ending.join()
        assert code(result) == "cancelled" and "told to" in result.data["error"] and not tree(desk.workspace)
        process = background_process(lambda *command, **_: runner.shell(name, *command, session="t"))
    assert not process.is_running()


def test_many_commands_leave_no_descriptors_or_mounts_behind(desk):
    for number in range(301):
        desk.write(f"padding/{number}")
    shell, count = desk.shell(), "touch a; wc -l < /proc/self/mountinfo"
    first = [printed(shell(count, stdin="x", session="s")) for _ in range(2)][1], psutil.Process().num_fds()
    assert {printed(shell(count, stdin="x", session="s")) for _ in range(20)} == {first[0]}
    assert psutil.Process().num_fds() <= first[1]


@pytest.mark.parametrize("session", [None, "s"])
def test_input_that_breaks_off_is_not_taken_for_the_whole(desk, session):
    class Failing(io.BytesIO):
        def read1(self, most):
            return super().read1(most) or os.read(-1, most)

    shell = desk.shell()
    for stdin in (Failing(b"half"), io.StringIO("text")):
        assert code(shell("cat > a", stdin, session)) == "invalid_params" and not tree(desk.workspace)
    assert printed(shell("cat; ls", io.BytesIO(b"whole"), session)) == "whole"


def test_one_that_is_ended_while_it_starts_runs_nothing(desk, monkeypatch):
    shell, recipe_for = desk.shell(), sessions.recipe_for
    ending = threading.Thread(target=desk.runner.end_session, args=["s"])

    def once_it_has_ended(*arguments):
        ending.start(), eventually(lambda: not desk.runner.sessions())
        return recipe_for(*arguments)

    monkeypatch.setattr(sessions, "recipe_for", once_it_has_ended)
    assert code(shell("touch a", session="s")) == "cancelled" and not tree(desk.workspace)
    ending.join()


def test_observing_a_skill_ends_the_sessions_that_may_still_send(desk):
    shell = desk.shell("domains: [api.example.test]")
    process = background_process(shell)
    write(desk.config, f"{{approval: never, observe_only: [{shell.args[0]}]}}")
    assert shell("true", session="s").meta["observe_only"]
    eventually(lambda: not process.is_running(), 10)
