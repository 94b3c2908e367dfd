"""The SDK's own `Runner` drives the executor, and the tests read what its model is sent."""

import asyncio

import agents
import pytest
from agents.testing import ScriptedModel, assistant_message
from openai.types.responses import ResponseFunctionShellToolCall

from runner.frameworks.openai_agents import SkillExecutor
from tests.support.lab import eventually, tree

STRAY = "{shell: true, read: [.], write: [out/]}"


def scripted(commands, **limits):
    action = {"commands": commands, **limits}
    call = ResponseFunctionShellToolCall(id="i", call_id="c", type="shell_call", status="completed", action=action)
    return ScriptedModel([[call], [assistant_message("Done.")]])


def executor(desk, policy="extends: agent", **options):
    return SkillExecutor(desk.runner, desk.skill({"policy.yaml": policy}), **options)


async def told(executor, *commands, **limits):
    """For each command its stdout, stderr, and exit code or `timeout`."""
    model = scripted(commands, **limits)
    agent = agents.Agent("a", model=model, tools=[agents.ShellTool(executor=executor)])
    assert (await agents.Runner.run(agent, "Go.")).final_output == "Done."
    outputs = model.calls[-1].input[-1]["output"]
    return [
        (each["stdout"], each["stderr"], each["outcome"].get("exit_code", each["outcome"]["type"])) for each in outputs
    ]


def test_the_manuals_example(example):
    model = scripted(['bash "$SKILL_DIR"/scripts/plot.sh'])
    assert example("ShellTool", model=model)["answer"] == "Done."
    assert "scripts/plot.sh" in model.calls[0].system_instructions


async def test_commands_run_in_turn_whatever_their_exit_codes(desk):
    commands = "echo a | tee a /tmp/b", "printf é >&2; exit 3", "cat a /tmp/b; printf '\\377'", "kill -9 $$"
    assert await told(executor(desk), *commands) == [
        ("a\n", "", 0),
        ("", "é", 3),
        ("a\na\n\ufffd", "", 0),
        ("", "", 137),
    ]
    assert tree(desk.workspace) == {"a": b"a\n"}


async def test_each_has_its_own_session_unless_one_is_named(desk):
    skill, look = desk.skill({}), "cat /tmp/a 2> /dev/null || echo none"
    first, second = (SkillExecutor(desk.runner, skill, policy="agent") for _ in range(2))
    await told(first, "echo kept > /tmp/a")
    third = SkillExecutor(desk.runner, skill, policy="agent", session=first.session)
    assert [(await told(each, look))[0][0] for each in (first, second, third)] == ["kept\n", "none\n", "kept\n"]
    assert desk.runner.end_session(first.session) == 1
    [(_, words, exit_code)] = await told(first, look)
    assert exit_code == 125 and "Call again" in words and await told(first, look) == [("none\n", "", 0)]


async def test_it_reads_only_what_is_granted(desk):
    (canary := desk.folder / "canary").write_text("private")
    [(stdout, _, exit_code)] = await told(executor(desk), f"cat {canary}")
    assert (stdout, exit_code) == ("", 1)
    granted = executor(desk, "shell: true", read=iter([desk.write("a", "open")]))
    assert await told(granted, "cat a", "cat a") == [("open", "", 0)] * 2


async def test_a_timeout_stops_the_command_and_those_after_it(desk):
    late, left = await told(executor(desk), "echo begun | tee a; sleep 60", "touch b", timeout_ms=2000)
    assert late[::2] == ("begun\n", "timeout") and "a longer timeout" in late[1] and "No files were changed" in late[1]
    assert "Not run" in left[1] and left[2] == 125 and not tree(desk.workspace)


@pytest.mark.parametrize("asked", [None, 0, 600_000, 10**400], ids=lambda asked: str(asked)[:7])
async def test_the_policys_timeout_cannot_be_raised(desk, asked):
    [(_, words, outcome)] = await told(
        executor(desk, "{shell: true, limits: {timeout: 0.3s}}"), "sleep 60", timeout_ms=asked
    )
    assert outcome == "timeout" and "limits.timeout" in words


async def test_a_refusal_and_a_notice_are_put_in_words(desk):
    [(_, words, exit_code)] = await told(executor(desk, "extends: workspace"), "true")
    assert exit_code == 125 and words.startswith("runner: not_permitted: ") and "`shell: true`" in words
    [(_, words, exit_code)] = await told(executor(desk, STRAY), "printf half >&2; touch out/a stray")
    assert exit_code == 0 and words.startswith("half\nrunner: path_denied: stray is outside")


async def test_a_dry_run_says_so(desk):
    desk.configure("observe_only: [skill-1]")
    [(_, words, _)] = await told(executor(desk), "touch a")
    assert "dry run" in words and not tree(desk.workspace)


async def test_short_output_keeps_each_commands_ends_and_the_runners_lines(desk):
    shell, commands = executor(desk, STRAY), ["seq 1000000", "echo short", "seq 5000 >&2; touch out/a stray"]
    long, short, last = outputs = await told(shell, *commands, max_output_length=1000)
    assert 990 < sum(len(stdout + stderr) for stdout, stderr, _ in outputs) <= 1000
    assert long[0].startswith("1\n2\n") and "cut to max_output_length" in long[0] and long[0].endswith("\n1000000\n")
    assert short == ("short\n", "", 0) and "\n5000\nrunner: path_denied: stray" in last[1]
    for most, stdout in {0: "", 1: "…", 5: "ab…ef", 6: "abcdef"}.items():
        assert await told(shell, "printf abcdef; exit 2", max_output_length=most) == [(stdout, "", 2)]


async def test_cancelling_the_run_ends_the_command_and_drops_its_changes(desk):
    shell = executor(desk)
    await told(shell, "echo kept > /tmp/a")
    listens = "touch a; python3 -m http.server --bind 127.0.0.1 0"  # its port shows that it has got that far
    running = asyncio.create_task(told(shell, listens, "touch b"))
    await asyncio.to_thread(eventually, lambda: desk.runner.sessions()[0]["ports"])
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running
    [(stdout, _, _)] = await told(shell, "cat /tmp/a; ls; grep -ls 'http[.]server' /proc/*/cmdline")
    assert stdout == "kept\n" and not tree(desk.workspace)
