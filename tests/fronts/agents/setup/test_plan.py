"""The files, without the command around them. Codex must be asked for its hashes, so tests/agents has its part."""

import json
import os
import shutil

import pytest

from runner import Failure
from runner.base.home import Home
from runner.fronts.agents.setup.agents import ClaudeCode, Gemini
from runner.fronts.agents.setup.plan import Plan
from tests.support.lab import tree, write

SWITCH = "disableSkillShellExecution"
THEIRS = {"matcher": "Bash", "hooks": [{"type": "command", "command": "lint hook claude-code"}]}
SAVED = {
    "empty": b"",
    "blank": b" \n",
    "one line": b'{"model":"a"}',
    "BOM and CRLF": b'\xef\xbb\xbf{\r\n\t"model": "\xc3\xa9"\r\n}\r\n',
    "empty holders": b'{\n  "hooks": {"PreToolUse": [], "BeforeTool": []},\n  "sandbox": {}\n}',
    "own hooks": json.dumps({"hooks": {"PreToolUse": [THEIRS], "BeforeTool": [THEIRS]}, SWITCH: False}).encode(),
}
each_agent = pytest.mark.parametrize("kind", [ClaudeCode, Gemini])


def planned(*agents, runner="/opt/bin/runner"):
    plan = Plan(Home.locate())
    for agent in agents:
        plan.set_up(agent, runner)
    plan.choose_a_default_policy()
    return plan


def set_up(*agents, **options):
    (plan := planned(*agents, **options)).carry_out()
    return plan


def remove(*agents):
    (plan := Plan(Home.locate())).remove(agents)
    plan.carry_out()
    return plan


def edit(path, change):
    change(values := json.loads(path.read_bytes()))
    path.write_text(json.dumps(values, indent=2, sort_keys=True))


@pytest.fixture
def config(home):
    return Home.locate().config / "config.yaml"


@each_agent
@pytest.mark.parametrize("saved", SAVED)
def test_a_file_is_backed_up_changed_once_and_put_back(home, kind, saved):
    file = write((agent := kind()).settings, SAVED[saved])
    assert set_up(agent).backups[file].read_bytes() == SAVED[saved]
    content = file.read_bytes()
    values, before = json.loads(content), json.loads(SAVED[saved].strip() or "{}")
    assert values.get("model") == before.get("model")
    for hooked in agent.events:
        *theirs, ours = values["hooks"][hooked.event]
        assert theirs == before.get("hooks", {}).get(hooked.event, [])
        assert ours["hooks"][0]["command"].startswith(f"/opt/bin/runner hook {agent.name} || ")
    assert content.count(b"\r\n") == (content.count(b"\n") if b"\r" in SAVED[saved] else 0)
    assert content.startswith(b"\xef") == (SAVED[saved].startswith(b"\xef") and kind is ClaudeCode)
    assert set_up(agent).changes == []
    remove(agent)
    assert file.read_bytes() == SAVED[saved]
    assert remove(agent).changes == []


def test_what_it_made_is_gone_afterwards(home, config):
    set_up(ClaudeCode(), Gemini())
    assert config.read_text() == "default_policy: agent\n"
    remove(ClaudeCode(), Gemini())
    assert (os.listdir(home), config.exists(), os.listdir(Home.locate().state / "setup")) == ([], False, [])


def test_claude_code_gets_an_exemption_and_no_allow_rule(home):
    set_up(agent := ClaudeCode())
    values = json.loads(agent.settings.read_bytes())
    del values["hooks"]
    assert values == {"sandbox": {"excludedCommands": ["/opt/bin/runner shell --routed *"]}, SWITCH: True}


def test_what_the_person_changed_since_is_kept(home):
    before = {"hooks": {"PreToolUse": [THEIRS]}, "sandbox": {}, SWITCH: False}
    file = write((agent := ClaudeCode()).settings, json.dumps(before))
    set_up(agent)
    edit(file, lambda values: values.update(model="b"))
    assert set_up(agent).changes == []  # though its keys are now in another order
    edit(file, lambda values: values["hooks"]["PostToolUse"][0]["hooks"].extend(THEIRS["hooks"]))
    remove(agent)
    before["hooks"]["PostToolUse"] = [THEIRS | {"matcher": "Bash|Monitor|PowerShell"}]
    assert json.loads(file.read_bytes()) == before | {"model": "b"}


def test_comments_outlast_a_later_change(home):
    before = '// top\n{\n  /* a */ "ui": {"theme": "a"} // why\n  // end\n}\n'
    file = write((agent := Gemini()).settings, before.encode())
    set_up(agent)
    file.write_text(file.read_text().replace('"a"', '"b"'))
    remove(agent)
    assert file.read_text() == before.replace('"a"', '"b"')


@each_agent
@pytest.mark.parametrize("is_edited", [False, True])
def test_a_runner_that_has_moved_is_replaced(home, kind, is_edited):
    file = write((agent := kind()).settings, '{"model": "a"}')
    set_up(agent)
    file.write_text(file.read_text().replace('"a"', '"b"' if is_edited else '"a"'))
    set_up(agent, runner="/new 'place'/run")
    assert "/opt/bin" not in file.read_text()
    assert file.read_text().count(f"hook {agent.name}") == len(agent.events)
    remove(agent)
    assert file.read_text() == ('{"model": "b"}' if is_edited else '{"model": "a"}')


@pytest.mark.parametrize("is_set_up_again", [False, True])
def test_the_hook_is_removed_without_its_receipts(home, is_set_up_again):
    file = write((agent := ClaudeCode()).settings, '{"model": "a"}')
    set_up(agent)
    shutil.rmtree(Home.locate().state)
    if is_set_up_again:
        set_up(agent, runner="/new/runner")
    remove(agent)
    assert json.loads(file.read_bytes()) == {"model": "a", SWITCH: True}


def test_a_lost_backup_costs_no_settings(home):
    file = write((agent := ClaudeCode()).settings, '{"model": "a"}')
    set_up(agent).backups[file].unlink()
    remove(agent)
    assert file.read_text() == '{"model": "a"}'


def test_a_receipt_of_a_later_format_is_refused(home):
    write((agent := ClaudeCode()).settings, "{}")
    receipt = set_up(agent).backups[agent.settings].with_name("receipt.json")
    edit(receipt, lambda values: values.update(format=2))
    with pytest.raises(Failure, match="newer runner"):
        remove(agent)


@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
def test_a_link_and_a_mode_stay(home, link):
    (real := write(home / "dotfiles/claude.json", "{}")).chmod(0o640)
    (agent := ClaudeCode()).folder.mkdir()
    getattr(agent.settings, link)(real)
    backup = set_up(agent).backups[agent.settings]
    assert "hook claude-code" in real.read_text()
    assert (real.stat().st_mode & 0o777, backup.stat().st_mode & 0o777) == (0o640, 0o600)
    remove(agent)
    assert (real.read_text(), agent.settings.samefile(real), real.stat().st_mode & 0o777) == ("{}", True, 0o640)


@pytest.mark.parametrize("content", ["{", '{"hooks": []}', '{"hooks": {"BeforeTool": {}}}', '{"hooks": null}'])
def test_one_bad_file_stops_all(home, content):
    file = write(Gemini().settings, content)
    with pytest.raises(Failure, match=str(file)):
        set_up(ClaudeCode(), Gemini())
    assert tree(home.parent) == {"home/.gemini/settings.json": content.encode()}


def test_a_bad_file_stops_a_removal_only_if_it_has_the_hook(home):
    set_up(agent := ClaudeCode())
    write(Gemini().settings, "{")
    good = agent.settings.read_bytes()
    write(agent.settings, good + b"}")
    with pytest.raises(Failure, match="cannot be read as JSON"):
        remove(agent, Gemini())
    write(agent.settings, good)
    remove(agent, Gemini())
    assert tree(home) == {".gemini/settings.json": b"{"}


def test_a_file_that_cannot_be_written_undoes_the_others(home):
    write(ClaudeCode().settings, "{}")
    Gemini().folder.symlink_to("/proc/self/nowhere")
    before = tree(home)
    with pytest.raises(Failure, match="cannot be written"):
        set_up(ClaudeCode(), Gemini())
    assert (tree(home), os.listdir(Home.locate().state / "setup")) == (before, [])


def test_a_file_that_changed_while_the_person_read_is_not_overwritten(home):
    plan = planned(agent := ClaudeCode())
    write(agent.settings, '{"model": "a"}')
    with pytest.raises(Failure, match="changed meanwhile"):
        plan.carry_out()
    assert agent.settings.read_text() == '{"model": "a"}'


def test_a_diff_shows_no_neighbouring_line(home):
    write(ClaudeCode().settings, '{\n  "env": {"KEY": "private"},\n  "model": "a"\n}')
    diff = planned(ClaudeCode()).changes[0].diff()
    assert '+  "model": "a",\n' in diff and "private" not in diff


def test_a_chosen_default_policy_stays(home, config):
    write(config, "default_policy: offline\n")
    set_up(ClaudeCode())
    assert config.read_text() == "default_policy: offline\n"
    remove(ClaudeCode())
    assert config.read_text() == "default_policy: offline\n"


def test_the_default_policy_goes_with_the_last_agent(home, config):
    write(config, "# mine\n")
    set_up(ClaudeCode(), in_a_project := Gemini(home / "project"))
    config.write_text(config.read_text() + "daemon: off\n")
    assert remove(ClaudeCode()).notes == [f"The hook is still in {in_a_project.settings}."]
    assert config.read_text() == "# mine\ndefault_policy: agent\ndaemon: off\n"
    remove(in_a_project)
    assert config.read_text() == "# mine\ndaemon: off\n"


@pytest.mark.parametrize("content", ["default_policy: workspace\n", "default_policy: [\n"])
def test_a_host_config_that_was_changed_or_broken_stays_and_the_hook_goes(home, config, content):
    set_up(agent := ClaudeCode())
    config.write_text(content)
    assert bool(remove(agent).notes) == ("[" in content)
    assert (config.read_text(), agent.settings.exists()) == (content, False)
