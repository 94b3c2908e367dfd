"""The hook beside a plain start of Python, with 1,000 skills installed, and a routed command beside srt"""

import json
import os
import shlex
import subprocess
from collections.abc import Callable
from contextlib import suppress

from benchmarks import peers
from benchmarks.bench import PYTHON, RUNNER, Bench, Missing, medians, print_table, rounds, settle, verdict

SKILLS = 1000
LEFT_ALONE = "git status --short && grep -rn 'TODO' src/*.py ~/notes.txt | head -20"
ROUTED = ("ls", "date > now", "sort now && wc -l now")


class Agent:
    """Sends the hook what Claude Code does."""

    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self.variables = {"PATH": os.environ["PATH"], "HOME": str(bench.folder), "RUNNER_HOME": f"{bench.folder}/home"}

    def run(self, *words: str, given: str = "") -> str:
        here = {"cwd": self._bench.workspace, "env": self.variables}
        return subprocess.run(words, input=given, stdout=subprocess.PIPE, text=True, check=True, **here).stdout

    def event(self, conversation: str, tool: str, **arguments: str) -> Callable[[], str]:
        where = {"session_id": conversation, "cwd": str(self._bench.workspace), "hook_event_name": "PreToolUse"}
        event = json.dumps(where | {"tool_name": tool, "tool_input": arguments})
        return lambda: self.run(RUNNER, "hook", "claude-code", given=event)

    def shell(self, line: str) -> Callable[[], str]:
        return lambda: self.run("bash", "-c", line)

    def routed(self, command: str) -> Callable[[], str]:
        """The hook, and then what it answers."""
        ask = self.event("held", "Bash", command=command)
        return lambda: self.shell(json.loads(ask())["hookSpecificOutput"]["updatedInput"]["command"])()


def run(bench: Bench) -> None:
    for number in range(SKILLS):
        bench.skill(f".claude/skills/skill-{number}", {})
    (bench.folder / "home").mkdir()
    (bench.folder / "home/config.yaml").write_text("default_policy: agent")
    agent = Agent(bench)
    settle()
    try:
        _hook(agent)
        _commands(bench, agent)
    finally:
        agent.run(RUNNER, "daemon", "stop")


def _hook(agent: Agent) -> None:
    cases = {
        "`python -c pass`": lambda: agent.run(PYTHON, "-c", "pass"),
        "the hook leaves a command alone": agent.event("plain", "Bash", command=LEFT_ALONE),
        "the hook notes an activation": agent.event("held", "Skill", skill="skill-500"),
        "the hook routes a command": agent.event("held", "Bash", command=LEFT_ALONE),
    }
    assert [bool(case()) for case in cases.values()] == [False, False, True, True]
    plain, alone, *_ = (times := medians(dict(cases), rounds(100))).values()
    print_table(["", "ms", "× a plain start"], [(name, f"{ms:.1f}", f"{ms / plain:.2f}") for name, ms in times.items()])
    print(f"The target for a command that is left alone is 1.5: {verdict(alone <= 1.5 * plain)}.\n")


def _commands(bench: Bench, agent: Agent) -> None:
    rows = []
    for command in ROUTED:
        cases: dict[str, Callable[[], object]] = {"bash": agent.shell(command), "routed": agent.routed(command)}
        with suppress(Missing):
            cases["srt"] = agent.shell(shlex.join([*peers.srt(bench, writable=bench.workspace), "-c", command]))
        times = medians(cases, rounds(20))
        share = [f"{(ratio := times['routed'] / times['srt']):.2f}", verdict(ratio <= 0.25)] if "srt" in times else []
        rows.append((f"`{command}`", *(f"{ms:.0f}" for ms in times.values()), *share))
    headings = ["command", "`bash -c`, ms", "hook and routed command, ms", "srt, ms", "× srt", "target 0.25"]
    print_table(headings[: len(rows[0])], rows)
