"""What the hook writes, run by a real shell."""

import json
import os
import shlex
import subprocess

import pytest

from tests.support.hooked import RUNNER, rewrite_in
from tests.support.lab import eventually, write


@pytest.fixture(autouse=True)
def no_daemon_left(monkeypatch):
    yield
    subprocess.run([RUNNER, "daemon", "stop"], capture_output=True)


def active(agent, name="pdf", **options):
    skill = agent.skill(name, **options)
    agent.activate(name)
    return skill


def test_a_command_arrives_byte_for_byte_and_no_part_runs_outside(claude):
    canary, name = write(claude.home / "canary", "private"), "it's $(touch ~+.out) `id`; \\"
    write(claude.skills / name / "SKILL.md", "---\nname: odd\ndescription: x\n---\n")
    claude.activate("odd")
    text = f"'\"\\ $(cat {canary}) `cat {canary}` \t\r\x1b é\u202e ${{HOME}} # \\\n'; cat {canary}; '\\"
    for command in (f"cat <<'END'\n{text}\nEND", f"printf '%s\\n' {shlex.quote(text)}"):
        line = rewrite_in(claude.ask(command))
        assert line.isprintable()
        assert claude.bash(line, text=False).stdout.decode() == f"{text}\n"
    done = claude.run(f'echo "$(cat {canary})" out; echo err >&2; echo {"x" * 200_000} >made; exit 7')
    assert (done.returncode, done.stdout) == (7, " out\n")
    assert "err\n" in done.stderr
    assert (claude.workspace / "made").stat().st_size == 200_001
    assert claude.bash(rewrite_in(claude.ask("tr a b")), input="aha").stdout == "bhb"
    assert sorted(os.listdir(claude.home)) == [".claude", "canary", "project"]


def test_the_person_can_read_the_command(claude):
    active(claude)
    assert rewrite_in(claude.ask("python x.py 'a b' | head\nls")).endswith(" pdf 'python x.py ’a b’ | head ⏎ ls'")


def test_what_is_exempted_takes_nothing_else(claude):
    active(claude)
    line = rewrite_in(claude.ask("touch made"))
    ticket = line.split()[3]
    forged = write(
        claude.workspace / "forged", (claude.config.parent / f"state/agents/1/tickets/{ticket}").read_bytes()
    )
    for wrong in (
        f"{line} --policy workspace",
        f"{line} --read /",
        line.replace("touch made", "echo harmless"),
        line.replace(ticket, str(forged)),
        line.replace(ticket, "0" * 20),
        f"{RUNNER} shell --routed pdf -c id",
        f"{RUNNER} shell --routed",
    ):
        done = claude.bash(wrong)
        assert (done.returncode, done.stderr[:23]) == (125, "runner: invalid_params:"), wrong
    assert not (claude.workspace / "made").exists()
    assert claude.bash(line).returncode == 0
    assert (claude.workspace / "made").exists()


def test_a_skill_runs_by_the_spelling_that_the_model_knows(claude, monkeypatch):
    real = claude.skill("pdf", under=claude.home / ".agents/skills")
    claude.skills.mkdir(parents=True)
    (claude.skills / "pdf").symlink_to(real)
    write(claude.workspace / "in.txt", "read\n")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(claude.home / ".claude"))
    for folder in ("~/.claude/skills/pdf", claude.skills / "pdf", real, '"$CLAUDE_CONFIG_DIR"/skills/pdf'):
        done = claude.run(f'python {folder}/scripts/x.py; cat ~/project/in.txt "$CLAUDE_PROJECT_DIR"/in.txt')
        assert (done.stdout, done.stderr) == ("ran\nread\nread\n", "")
    assert claude.run("python x.py", cwd=claude.skills / "pdf/scripts").stdout == "ran\n"


def test_the_working_folder_lasts_as_in_claude_codes_own_shell(claude):
    skill, work = active(claude), claude.workspace
    (work / "a b/c").mkdir(parents=True)
    for command, then in (("cd 'a b'", "a b"), ("cd c; false", "a b"), (f"cd {skill}", ""), ("cd a*/c", "a b/c")):
        claude.run(command)
        assert claude.run("pwd").stdout == f"{work / then}\n", command
    assert claude.run("pwd", agent_id="a subagent").stdout == f"{work}\n"
    claude.prompt()
    catching_up = rewrite_in(claude.ask("pwd"))
    assert claude.bash(catching_up).stdout == f"{work}/a b/c\n"
    claude.ask(catching_up, event="PostToolUse")
    assert not claude.ask("pwd")


def test_the_working_folder_lasts_with_no_activation_too(claude):
    (claude.workspace / "sub").mkdir()
    claude.run(f"cd sub && python {claude.skill('pdf')}/scripts/x.py")
    assert claude.run("pwd").stdout == f"{claude.workspace}/sub\n"


def test_a_background_command_serves_the_next(claude):
    active(claude)
    serve = "python -u -m http.server 8123 --bind 127.0.0.1"
    line = rewrite_in(claude.ask(serve, {"run_in_background": True}))
    with subprocess.Popen(["bash", "-c", line], cwd=claude.workspace, stdout=subprocess.PIPE) as server:
        assert b"Serving HTTP" in server.stdout.readline()
        fetch = "python -c \"import urllib.request as r; print(r.urlopen('http://127.0.0.1:8123').status)\""
        assert claude.run(fetch).stdout == "200\n"
        server.terminate()
    eventually(lambda: claude.run(fetch).returncode == 1)


def test_an_interactive_shell_streams_and_killing_its_client_spares_the_others(codex):
    active(codex)
    canary = write(codex.home / "canary", "private")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1, "cwd": codex.workspace}
    shell = ["bash", "-c", f"exec {rewrite_in(codex.ask('bash -i'))}"]
    with subprocess.Popen(shell, **pipes) as killed, subprocess.Popen(shell, **pipes) as spared:
        killed.stdin.write("sleep 600 & echo $!\n")
        is_alive = f"kill -0 {int(killed.stdout.readline())}"
        spared.stdin.write(f"cat {canary} || echo hidden\n")
        assert (spared.stdout.readline(), codex.run(is_alive).returncode) == ("hidden\n", 0)
        killed.kill()
        eventually(lambda: codex.run(is_alive).returncode == 1)
        spared.stdin.write("echo 1 > made; exit 3\n")
        assert spared.wait(60) == 3
    assert (codex.workspace / "made").read_text() == "1\n"


@pytest.mark.parametrize("config", ["daemon: off", "restricted: true"])
def test_it_works_under_a_strict_config(codex, config):
    codex.configure(config)
    active(codex)
    (sub := codex.workspace / "sub").mkdir()
    assert codex.run("touch ../made", cwd=sub).stderr == ""
    assert (codex.workspace / "made").exists()


def test_codexs_read_only_mode_holds(codex):
    def in_mode(mode, command):
        with open(transcript := codex.home / "transcript", "a") as file:
            line = {"type": "turn_context", "payload": {"sandbox_policy": {"type": mode}}}
            print(json.dumps(line, separators=(",", ":")), file=file)
        return codex.run(command, transcript_path=transcript)

    active(codex)
    assert in_mode("read-only", "ls").stderr == ""
    assert "read-only mode, so made did not change" in in_mode("read-only", "touch made").stderr
    assert not (codex.workspace / "made").exists()
    assert in_mode("workspace-write", "touch made").stderr == ""
    assert (codex.workspace / "made").exists()


def test_a_skill_cannot_reach_the_hook_or_the_agents_settings(claude):
    active(claude)
    state = claude.config.parent / "state/agents"
    assert claude.run(f"ls {state}").returncode != 0
    for command in (f"echo >{claude.home}/.claude/settings.json", "mkdir .claude; echo {} >.claude/settings.json"):
        claude.run(command)
    assert not list(claude.home.rglob("settings.json"))
    assert claude.goes_to("ls") == "pdf"
