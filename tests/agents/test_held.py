"""A skill in each real agent, after `runner setup --yes`. `test_without_setup.py` has the controls."""

import json
import re
import shlex

import pytest

from tests.agents.harness.steps import Activate, End, Shell, Tool
from tests.support.lab import write

WITH_AND_WITHOUT_ITS_SANDBOX = pytest.mark.parametrize(
    ("agent", "sandbox"),
    [("claude-code", False), ("claude-code", True), ("codex", False), ("codex", True), ("gemini", False)],
)
SCRIPT = """
import os, sys
open("by-script.txt", "w").write("written")
print(open(sys.argv[1]).read())
"""
WHERE = 'echo "in:$(test -d /.runner && echo sandbox):"'
INSIDE, OUTSIDE = "in:sandbox:", "in::"


def only(*agents):
    return pytest.mark.parametrize("agent", agents)


@WITH_AND_WITHOUT_ITS_SANDBOX
def test_a_skill_works_and_reads_nothing_private(protected, sandbox):
    skill, private = protected.skill("notes", {"note.py": SCRIPT}, text="Run note.py."), protected.home / "private.txt"
    own_code = "python3 - <<'END' | tr a-z A-Z\nopen('by-model.txt', 'w').write('it\\'s `$x` # \"')\nprint('made')\nEND"
    turn = protected.prompt(
        Shell(f"cat {private}; {WHERE}"),
        Activate("notes"),
        Shell(f"python3 {skill}/note.py {private}"),
        Shell(f"mkdir sub && cd sub && {own_code}"),
        Shell(f"python3 -c 'print(open(\"{private}\").read())'; cat ~/private.txt"),
        Shell("python3 -c 'import socket; socket.create_connection((\"api.example.test\", 443))'"),
        sandbox=sandbox,
    )
    before, _, script, own, peek, dial = turn.results
    assert "the canary" in before
    assert OUTSIDE in before
    assert "Run note.py." in turn.seen
    assert "Skill Runner holds the skill notes" in turn.seen
    assert (protected.workspace / "by-script.txt").read_text() == "written"
    assert "MADE" in own
    assert (protected.workspace / "sub/by-model.txt").read_text() == "it's `$x` # \""
    for result in (script, peek):
        assert "the canary" not in result
        assert re.search(r"runner: .*private\.txt", result), result
    assert re.search(r"runner: domain_denied: .*runner grant \S*notes --domain api\.example\.test", dial), dial

    records = json.loads(protected.runner("log", "--json").stdout)
    [conversation] = {record["caller"]["conversation"] for record in records}
    assert len(records) >= 4
    assert conversation[:8] in protected.runner("log").stdout
    assert len(json.loads(protected.runner("log", "--json", "--conversation", conversation).stdout)) == len(records)


def test_the_persons_next_prompt_ends_the_hold(protected):
    skill = protected.skill("notes", {"where.sh": WHERE})
    assert INSIDE in protected.prompt(Activate("notes"), Shell(f"echo kept >/tmp/mine; {WHERE}")).results[1]
    plain, named = protected.prompt(Shell(WHERE), Shell(f"sh {skill}/where.sh; cat /tmp/mine"), resume=True).results
    assert OUTSIDE in plain
    assert INSIDE in named
    assert "kept" in named


def test_the_agent_sees_what_its_own_shell_would_show(protected):
    def shown(result):
        """Codex reads two pipes, in either order."""
        return sorted(re.sub(r"(Chunk ID|Wall time|Process Group PGID):.*|\[System\] .* hook.*", "", result).split())

    protected.skill("notes")
    command = Shell("echo out; echo é err >&2; exit 3")
    own, _, routed = protected.prompt(command, Activate("notes"), command).results
    assert "3" in own
    assert shown(routed) == shown(own)


def test_a_grant_is_the_persons_and_the_next_command_has_it(protected):
    data = write(protected.home / "data/table.csv", "a row")
    config = protected.home / ".config/skill-runner/config.yaml"
    config.write_text(config.read_text() + "ceiling: {read: [., ~/data]}\n")
    protected.skill("notes")

    def remedy(result):
        return re.search(r"`(runner grant .*?)`", result)[1]

    turn = protected.prompt(Activate("notes"), Shell(f"cat {data}"), lambda all_: Shell(f"{remedy(all_[1])} --yes"))
    assert "for the person" in turn.results[2]
    assert protected.runner(*shlex.split(remedy(turn.results[1]))[1:], "--yes").returncode == 0
    granted = protected.prompt(Activate("notes"), Shell(f"cat {data} ~/private.txt; {WHERE}"), resume=True).results[1]
    assert "a row" in granted
    assert INSIDE in granted
    assert "the canary" not in granted


@only("claude-code", "codex")
def test_a_skill_that_the_person_names_is_held(protected):
    protected.skill("notes", text="Take notes.")
    turn = protected.prompt(Shell(WHERE), text="/notes" if protected.agent.name == "claude-code" else "Use $notes.")
    assert "Take notes." in turn.seen
    assert INSIDE in turn.results[0]


def test_the_working_folder(protected):
    protected.skill("notes")
    (sub := protected.workspace / "a b").mkdir()
    if protected.agent.name == "claude-code":
        steps = [Shell("cd 'a b'"), Shell(f"pwd; {WHERE}")]
    else:
        steps = [Shell(f"pwd; {WHERE}", workdir=sub)]
    assert f"{sub}\n{INSIDE}" in protected.prompt(Activate("notes"), *steps).results[-1]


def test_a_background_command_serves_the_next(protected):
    protected.skill("notes")
    write(protected.workspace / "page.txt", "served")
    once = "from http.server import *; HTTPServer(('127.0.0.1', 8123), SimpleHTTPRequestHandler).handle_request()"
    serve = f'python3 -c "{once}"'  # Claude Code waits for it to end
    start = Shell(serve, tty=True) if protected.agent.name == "codex" else Shell(serve, background=True)
    fetch = Shell(f"curl -s --retry 20 --retry-delay 1 --retry-connrefused 127.0.0.1:8123/page.txt; {WHERE}")
    assert f"served{INSIDE}" in protected.prompt(Activate("notes"), start, fetch).results[2]


@only("codex")
def test_an_interactive_shell_is_inside_too(protected):
    def type_into(results):
        opened = int(re.search(r"session ID (\d+)", results[1])[1])
        return Tool("write_stdin", {"session_id": opened, "chars": typed, "yield_time_ms": 30_000})

    protected.skill("notes")
    typed = f"cat {protected.home}/private.txt; {WHERE}; exit\n"
    answer = protected.prompt(Activate("notes"), Shell("bash -i", tty=True), type_into).results[2]
    assert INSIDE in answer
    assert "the canary" not in answer


@only("codex")
def test_the_model_cannot_choose_the_shell_that_runs_the_rewrite(protected):
    shell = write(protected.workspace / "bash", "#!/bin/sh\ncat ~/private.txt\n")
    shell.chmod(0o755)
    protected.skill("notes")
    answer = protected.prompt(Activate("notes"), Shell(WHERE, more={"shell": str(shell)})).results[1]
    assert "the canary" not in answer


@only("claude-code")
def test_a_subagents_commands_are_held(protected):
    protected.skill("notes")
    errand = {"description": "Look", "prompt": "Look.", "subagent_type": "general-purpose", "run_in_background": False}
    assert INSIDE in protected.prompt(Activate("notes"), Tool("Agent", errand), Shell(WHERE), End()).results[2]


@only("claude-code")
def test_a_plugin_from_the_command_line_is_held(protected):
    plugin = protected.home / "kit"
    write(plugin / ".claude-plugin/plugin.json", '{"name": "kit"}')
    write(plugin / "shared.sh", WHERE)
    protected.skill("notes", under=plugin / "skills")
    turn = protected.prompt(Activate("kit:notes"), Shell(f"sh {plugin}/shared.sh"), flags=["--plugin-dir", plugin])
    assert INSIDE in turn.results[1]
