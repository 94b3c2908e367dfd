import json
import os
import pty

import pytest

from tests.agents.harness.person import RUNNER
from tests.fronts.agents.setup.user import change
from tests.support.lab import write
from tests.support.programs import required


def own_runner(user, folder="bin"):
    """One that the test may take away."""
    user.runner = user.home / folder / "runner"
    user.runner.parent.mkdir()
    user.runner.symlink_to(RUNNER)
    return user.runner


def test_it_says_what_it_would_do_and_does_nothing_without_a_yes(user):
    user.skill("plain")
    closed = user.skill("closed", "domains: [a.example.test]")
    risky = user.skill("risky", "{shell: true, domains: [a.example.test]}")
    user.skill("broken", "read: [")
    write(user.config, f"agents: {{except: [{user.skill('mine')}]}}\n")
    said = user.setup(code=1, input="yes\n")
    for words in (
        f"+++ {user.claude}",
        "+default_policy: agent",
        "It can write and delete the whole workspace.",
        "1 with the default policy: plain",
        "left as they are: mine",
        "It can connect to a.example.test.\n    Its commands will be refused. The policy has no `shell`.",
        f"`runner grant {closed} --shell` gives it that.",
        f"Its commands will be refused. It needs `runner approve {risky}`.",
        "List the folders of skills that you write under `agents.except`",
        "broken is broken",
        "no longer see a command that is routed",
        "Nothing was changed.\nAnswer yes at a terminal, or pass --yes.",
    ):
        assert words in said
    assert "Gemini" not in said and "RUNNER_HOME" not in said
    assert not user.claude.exists() and "default_policy" not in user.config.read_text()


@pytest.mark.parametrize(("answer", "code"), [(b"y\n", 0), (b"\n", 1)])
def test_it_asks_at_a_terminal(user, answer, code):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, answer)
    assert "Set up Gemini CLI? [y/N]" in user.setup("gemini", stdin=terminal, code=code)
    assert user.gemini.exists() == (code == 0)
    os.close(keyboard), os.close(terminal)


def test_with_no_agent_it_says_so(user):
    assert "None of Claude Code, Codex and Gemini CLI was found." in user.setup("--yes", code=1)
    assert not {"Claude Code", "Codex", "Gemini CLI"} & set(user.doctor())


def test_codex_is_not_set_up_without_its_program(user):
    for folder in (".codex", ".gemini"):
        (user.home / folder).mkdir()
    assert "`codex` is not on PATH" in user.setup("codex", "--yes", code=1)
    assert "Codex is NOT set up" in user.setup("--yes")
    assert (os.listdir(user.home / ".codex"), user.gemini.exists()) == ([], True)


def test_variables_move_the_settings(user):
    user.variables |= {name: user.home / name for name in ("CLAUDE_CONFIG_DIR", "GEMINI_CLI_HOME", "RUNNER_HOME")}
    files = [user.home / "CLAUDE_CONFIG_DIR/settings.json", user.home / "GEMINI_CLI_HOME/.gemini/settings.json"]
    for file in files:
        file.parent.mkdir(parents=True)
    report = json.loads(user.setup("--yes", "--json"))
    assert [each["path"] for each in report["changes"]] == [*map(str, files), f"{user.home}/RUNNER_HOME/config.yaml"]
    assert report["works"] and report["notes"][0].startswith("RUNNER_HOME is set")


def test_a_project_has_settings_of_its_own(user):
    assert "out of version control" in user.setup("claude-code", "--project", "--yes")
    assert f"{user.project}/.claude/settings.json routes" in user.setup("claude-code", "--check")
    assert "not set up" in user.setup("claude-code", "--check", cwd=user.home, code=1)
    user.setup("--project", "--remove", code=1)
    user.setup("--project", "--remove", "--yes")
    assert (os.listdir(user.project), user.claude.exists(), user.config.exists()) == ([], False, False)


def test_what_it_refuses(user):
    assert "--config has no effect" in user.setup("gemini", "--yes", "--config", "other.yaml", code=2)
    write(user.config, "restricted: true\n")
    assert "restricted mode" in user.setup("gemini", "--yes", code=1)
    assert not user.gemini.exists()


def test_restricted_mode_keeps_the_hook_and_a_broken_config_does_not(user):
    user.setup("gemini", "--yes")
    write(user.config, "restricted: true\n")
    assert "restricted mode" in user.setup("--remove", "--yes", code=1)
    user.setup("gemini", "--check")
    write(user.config, "ceiling: [\n")
    user.setup("gemini", "--remove", "--yes")
    assert not user.gemini.exists()


def test_doctor_has_a_row_for_each_agent(user):
    user.gemini.parent.mkdir()
    write(user.config, "default_policy: offline\n")
    assert "The policy has no `shell`" in user.setup("claude-code", "--yes")
    rows = user.doctor()
    assert [rows[name]["state"] for name in ("Claude Code", "Gemini CLI", "default policy")] == ["ok", *["warning"] * 2]
    assert rows["Gemini CLI"]["remedy"] == "Run `runner setup gemini`."
    user.claude.write_text(user.claude.read_text() + "}")
    assert user.doctor()["Claude Code"]["state"] == "failed"
    assert not list(user.home.glob(".local/state/skill-runner/agents/*/tickets/*"))


@pytest.mark.parametrize(
    ("agent", "file", "values", "why"),
    [
        ("claude-code", "home/.claude/settings.json", {"disableAllHooks": True}, "`disableAllHooks` in"),
        ("claude-code", "project/.claude/settings.local.json", {"disableAllHooks": True}, "settings.local.json"),
        ("claude-code", "home/.claude/settings.json", {"sandbox": {}}, "not as setup would leave it"),
        ("claude-code", "home/.claude/settings.json", {"disableSkillShellExecution": 1}, "not as setup would leave it"),
        ("gemini", "project/.gemini/settings.json", {"hooksConfig": {"enabled": False}}, "`hooksConfig.enabled`"),
        ("gemini", "home/.gemini/settings.json", {"hooksConfig": {"disabled": ["skill-runner"]}}, "names the hook"),
        ("gemini", "home/.gemini/trustedFolders.json", {"/": "DO_NOT_TRUST"}, "calls no hook there"),
    ],
)
def test_the_check_notices_settings(user, agent, file, values, why):
    user.setup(agent, "--yes")
    change(user.home.parent / file, **values)
    assert why in user.setup("--check", code=1)


def test_a_runner_that_is_gone_blocks_says_how_and_is_replaced(user):
    gone = own_runner(user, "it's $here")
    user.setup("claude-code", "--yes")
    gone.unlink()
    for event, [group] in json.loads(user.claude.read_bytes())["hooks"].items():
        ended = user.run("/bin/sh", "-c", group["hooks"][0]["command"], input="{}")
        assert ended.returncode == (2 if event in ("PreToolUse", "UserPromptExpansion") else 1)
        assert f"delete the hooks that have this message from {user.claude}" in ended.stderr
    user.runner = RUNNER
    assert f"calls {gone}, which is gone" in user.setup("--check", code=1)
    user.setup("--yes")
    assert "$here" not in user.claude.read_text()


def test_a_read_only_file_is_not_replaced(user):
    write(user.claude, "{}").chmod(0o444)
    like_anybody = [required("setpriv"), "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    done = user.run(*like_anybody, user.runner, "setup", "--yes")
    assert (done.returncode, user.claude.read_text()) == (1, "{}")
    assert "cannot be written" in done.stderr


def test_the_check_really_calls_the_hook(user):
    user.setup("gemini", "--yes")
    write(user.config, "agents: {except: [/]}\n")
    assert "did not route a trial command: it left the command as it was" in user.setup("--check", code=1)


def test_the_check_knows_that_such_a_python_path_refuses_every_command(user):
    user.setup("gemini", "--yes")
    user.variables["PYTHONPATH"] = ":/opt/library"
    assert "PYTHONPATH has an empty entry" in user.setup("--check", code=1)


def test_the_check_runs_no_program_that_a_project_names(user):
    program = write(user.project / "runner", f"#!/bin/sh\n: > {user.project}/ran\n")
    program.chmod(0o755)
    user.setup("claude-code", "--project", "--yes")
    settings = user.project / ".claude/settings.json"
    good = settings.read_text()
    for line in (f"{program} hook claude-code ||", f"{RUNNER} hook claude-code && {program} ||"):
        settings.write_text(good.replace(f"{RUNNER} hook claude-code ||", line))
        user.setup("claude-code", "--check", code=1)
    assert not (user.project / "ran").exists()
