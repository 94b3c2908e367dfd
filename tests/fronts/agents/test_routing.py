"""What the hook answers."""

import json
import os
import subprocess
import sys

import pytest

from runner.fronts.agents import stored
from tests.support.hooked import RUNNER, denial_in, rewrite_in
from tests.support.lab import write


@pytest.mark.parametrize(
    ("route", "while_active", "after_a_prompt"),
    [("named", None, None), ("active", "pdf", None), ("conversation", "pdf", "pdf")],
)
def test_each_route(any_agent, route, while_active, after_a_prompt):
    any_agent.configure(f"agents: {{route: {route}}}")
    script = f"python {any_agent.skill('pdf')}/scripts/x.py"
    assert (any_agent.goes_to(script), any_agent.goes_to("ls")) == ("pdf", None)
    assert "holds the skill pdf" in any_agent.activate("pdf")["systemMessage"]
    assert any_agent.goes_to("ls") == while_active
    any_agent.prompt()
    assert any_agent.goes_to("ls") == after_a_prompt
    assert any_agent.goes_to(script) == any_agent.goes_to('python "$CLAUDE_SKILL_DIR"/scripts/x.py') == "pdf"


def test_a_command_goes_to_the_skill_that_it_names_or_else_to_the_last(any_agent):
    first = any_agent.skill("pdf")
    any_agent.skill("docx")
    for name in ("pdf", "docx"):
        any_agent.activate(name)
    assert (any_agent.goes_to(f"ls {first}"), any_agent.goes_to("ls")) == ("pdf", "docx")


def test_each_conversation_has_its_own_state_and_session(any_agent):
    skill = any_agent.skill("pdf")
    any_agent.activate("pdf")
    session, any_agent.conversation = any_agent.ticket("ls").session, "../second"
    assert not any_agent.ask("ls")
    assert any_agent.ticket(f"ls {skill}").session != session


def test_the_rest_of_a_call_is_kept_and_only_codex_is_given_leave(any_agent):
    own = any_agent.ask(f"ls {any_agent.skill('pdf')}", {"description": "é", "timeout": 1.5})["hookSpecificOutput"]
    assert {"description": "é", "timeout": 1.5}.items() < (own.get("updatedInput") or own["tool_input"]).items()
    assert own.get("permissionDecision") == ("allow" if any_agent.name == "codex" else None)


@pytest.mark.parametrize(
    "not_the_persons",
    [
        {"text": "<task-notification>\n<status>completed</status>"},
        {"source": "loop_wakeup"},
        {"agent_id": "a subagent"},
        {"prompt_id": "the activation's"},
    ],
)
def test_only_the_person_ends_a_hold(claude, not_the_persons):
    claude.skill("pdf")
    claude.activate("pdf", prompt_id="the activation's")
    claude.prompt(**not_the_persons)
    assert claude.goes_to("ls") == "pdf"


def test_a_prompt_that_a_skill_schedules_does_not_end_its_hold(claude):
    claude.skill("pdf")
    claude.use("CronCreate", {"prompt": "Go on."})
    claude.activate("pdf")
    claude.prompt()
    assert not claude.ask("ls")
    claude.activate("pdf")
    claude.use("ScheduleWakeup", {"prompt": "Go on."})
    claude.prompt()
    assert claude.goes_to("ls") == "pdf"


def test_the_model_does_not_choose_the_workspace(codex):
    codex.skill("pdf")
    codex.activate("pdf")
    assert codex.ticket("ls", cwd=codex.home).workspace == str(codex.workspace)


def test_excepted_skills_are_left_alone(any_agent):
    real = any_agent.skill("mine", under=any_agent.home / "own", front_matter="hooks: {}\n")
    any_agent.skills.mkdir(parents=True)
    (any_agent.skills / "mine").symlink_to(real)
    assert any_agent.goes_to(f"ls {real}") == "mine"
    any_agent.configure("agents: {except: [~/own]}")
    assert not any_agent.activate("mine")
    assert not any_agent.ask(f"ls {real} {any_agent.skills}/mine")
    assert not any_agent.ask("ls")


def test_to_mention_an_excepted_skill_is_no_way_out(claude):
    claude.configure("agents: {except: [~/own]}")
    mine, stranger = claude.skill("mine", under=claude.home / "own"), claude.skill("pdf")
    (mine / "out.py").symlink_to(write(claude.home / "elsewhere.py"))
    claude.activate("pdf")
    script = f"{mine}/scripts/x.py"
    for command in (
        f"python {script} 'a b' --c",
        script,
        "cat ~/own/mine/SKILL.md",
        'sh "$HOME/own/mine/scripts/x.py"',
    ):
        assert not claude.ask(command), command
    for command in (
        f"cat {script} ~/private",
        f"python {script}; cat ~/private",
        f"python {script}\ncat ~/private",
        f"python {script} $(cat ~/private)",
        f"python {script} > ~/.profile",
        f"python -c 'print(1)' {script}",
        f"PYTHONPATH=. python {script}",
        f"./python {script}",
        f"python {mine}/../../elsewhere.py",
        f"python {mine}/out.py",
        "python '~/own/mine/scripts/x.py'",
        "python '$HOME/own/mine/scripts/x.py'",
        f"python {script} {stranger}",
    ):
        assert claude.goes_to(command) == "pdf", command


def test_a_plugins_files_belong_to_its_activated_skill(claude):
    claude.configure("agents: {route: named}")
    plugin = claude.home / ".claude/plugins/cache/market/kit/1.0.0"
    write(plugin / ".claude-plugin/plugin.json", '{"name": "kit"}')
    claude.skill("pdf", under=plugin / "skills")
    claude.activate("kit:pdf")
    assert claude.goes_to(f"sh {plugin}/shared/x.sh") == "pdf"


@pytest.mark.parametrize(
    "command", ["runner grant pdf --domain a.test --yes", "python -m runner --verbose approve pdf"]
)
def test_the_model_cannot_approve_under_a_skill(any_agent, command):
    assert not any_agent.ask(command)
    any_agent.skill("pdf")
    any_agent.activate("pdf")
    assert "for the person" in denial_in(any_agent.ask(command))
    any_agent.prompt()
    assert "for the person" in denial_in(any_agent.ask(command))
    assert not any_agent.ask("runner log")


def test_the_model_cannot_use_what_is_exempted(any_agent):
    issued = rewrite_in(any_agent.ask(f"ls {any_agent.skill('pdf')}"))
    assert not any_agent.ask(issued)
    for command in (f"PYTHONPATH=. {issued}", f"{issued}; id", f"{issued} >~/x", f"{RUNNER} shell '--rou'ted a b c"):
        assert "hook alone" in denial_in(any_agent.ask(command))
    any_agent.conversation = "second"
    assert denial_in(any_agent.ask(issued))


def test_a_rewrite_that_the_agent_ignores_stops_the_conversation(any_agent):
    command, call = f"ls {any_agent.skill('pdf')}", {} if any_agent.name == "gemini" else {"tool_use_id": "one"}
    rewritten = rewrite_in(any_agent.ask(command, **call))
    assert not any_agent.ask(rewritten, event=any_agent.after, **call)
    assert not any_agent.ask("ls", event=any_agent.after)
    answer = any_agent.ask(command, event=any_agent.after, **call)
    assert answer["continue"] is False
    assert "OUTSIDE its sandbox" in answer["stopReason"]


@pytest.mark.parametrize("damage", [b"", b'{"skills": ["', b"[]", b'{"skills": 3}', None])
def test_state_that_cannot_be_read_blocks(any_agent, damage):
    any_agent.skill("pdf")
    any_agent.activate("pdf")
    [state] = os.scandir(stored.place("conversations"))
    os.unlink(state)
    os.mkdir(state) if damage is None else write(any_agent.home / state.path, damage)
    assert "runner setup --remove" in denial_in(any_agent.ask("ls"))


def test_an_activation_that_cannot_be_noted_is_refused(any_agent, monkeypatch):
    any_agent.skill("pdf")
    monkeypatch.setenv("RUNNER_HOME", str(write(any_agent.home / "a file")))
    assert denial_in(any_agent.activate("pdf"))
    assert bool(denial_in(any_agent.prompt("Use $pdf"))) == (any_agent.name == "codex")


def test_a_broken_config_stops_a_skills_commands_and_no_others(claude):
    skill = claude.skill("pdf")
    claude.configure("agents: {except: [~], rout: named}")
    assert not claude.ask("ls")
    refused = claude.run(f"touch made {skill}")
    assert (refused.returncode, os.listdir(claude.workspace)) == (125, [])
    assert "config.yaml" in refused.stderr


@pytest.mark.parametrize(
    "given", ["", "{", "[]", "{}", '{"hook_event_name": "PreToolUse", "session_id": 3}', "[" * 10**5]
)
def test_input_that_is_no_event_blocks(given):
    done = subprocess.run([RUNNER, "hook", "codex"], input=given, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "")
    assert "cannot read its input" in done.stderr


def test_a_hang_blocks(claude, monkeypatch):
    monkeypatch.setattr("runner.fronts.agents.hook.PATIENCE_SECONDS", 1)
    [state] = os.scandir(stored.place("conversations"))
    os.unlink(state)
    os.mkfifo(state)
    assert "took over 1 s" in denial_in(claude.ask("ls"))


def test_leaving_alone_and_routing_import_nothing_slow(claude):
    skill = claude.skill("pdf")
    claude.activate("pdf")
    claude.prompt()

    def imported(*words, **options):
        done = subprocess.run([sys.executable, "-X", "importtime", *words], capture_output=True, text=True, **options)
        return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}

    in_any_case = imported("-c", "")
    for command in ("ls src/*.py | head", f"ls {skill}"):
        event = json.dumps(claude.event("PreToolUse", tool_name="Bash", tool_input={"command": command}))
        more = imported(RUNNER, "hook", "claude-code", input=event) - in_any_case
        assert "runner.fronts.agents.routing" in more
        assert {name for name in more if not name.startswith(("runner", "_"))} <= {"gc", "mmap"}


def test_old_tickets_are_removed(claude):
    old, new = (rewrite_in(claude.ask(f"ls {claude.skill('pdf')}")).split()[3] for _ in range(2))
    for path in (stored.place("tickets", old), stored.place("tidied")):
        os.utime(path, (0, 0))
    claude.prompt()
    assert os.listdir(stored.place("tickets")) == [new]
