"""How the hook learns which skill is at work, and what it stops from loading."""

import json
import subprocess

import pytest

from runner.base.home import Home
from tests.catalog.git.repositories import Origin, answering
from tests.support.hooked import RUNNER, denial_in
from tests.support.lab import write

HOOK = "{PreToolUse: [{hooks: [{type: command, command: id}]}]}"


def test_each_agent_gets_the_skill_that_it_prefers(any_agent):
    if any_agent.name == "codex":
        any_agent.activate = lambda name: any_agent.prompt(f"It costs $5. Use ${name}.")
    any_agent.skill("pdf", under=any_agent.workspace / ".cursor/skills")
    personal = any_agent.skill("pdf")
    shared = any_agent.skill("pdf", under=any_agent.workspace / any_agent.skills.relative_to(any_agent.home))
    any_agent.activate("pdf")
    assert any_agent.ticket("ls").skill == str(personal if any_agent.name == "claude-code" else shared)


def test_codex_may_link_to_a_skill_in_the_prompt(codex):
    skill = codex.skill("pdf", under=codex.home / "any where")
    assert not codex.prompt("What is $PATH?")
    assert "holds the skill pdf" in codex.prompt(f"Use [$pdf]({skill}/SKILL.md)")["systemMessage"]
    assert codex.goes_to("ls") == "pdf"


@pytest.mark.parametrize("given", ["its-own-name", "folder", "/folder", "Folder"])
def test_a_skill_is_known_by_either_name(claude, given):
    write(claude.skills / "folder/SKILL.md", "---\nname: its-own-name\ndescription: x\n---\n")
    claude.send("UserPromptExpansion", command_name=given)
    assert claude.goes_to("ls") == "folder"


def test_a_plugins_name_tells_skills_apart(claude):
    claude.skill("pdf")
    for name in ("one", "two"):
        plugin = claude.home / f".claude/plugins/cache/market/of-{name}/1.0.0"
        write(plugin / ".claude-plugin/plugin.json", json.dumps({"name": name}))
        claude.skill("pdf", under=plugin / "skills")
    for given, expected in (("two:pdf", "/of-two/"), ("one:pdf", "/of-one/"), ("pdf", "/.claude/skills/")):
        claude.activate(given)
        assert expected in claude.ticket("ls").skill


def test_a_skill_deep_in_the_project_is_found(claude):
    claude.skill("deploy", under=claude.workspace / "apps/web/.claude/skills")
    claude.activate("apps/web:deploy")
    assert claude.goes_to("ls") == "deploy"


def test_a_skill_in_no_known_place_is_learnt_from_the_transcript(claude):
    def note(text, **more):
        with open(transcript, "a") as file:
            print(json.dumps({"message": {"content": [{"text": text}]}, **more}, separators=(",", ":")), file=file)

    skill, transcript = claude.skill("pdf", under=claude.home / "unheard-of"), claude.home / "transcript"
    note(f"Base directory for this skill: {claude.skill('earlier')}\n", isMeta=True)
    assert not claude.activate("built-in", transcript_path=transcript)
    note(f"Base directory for this skill: {skill}\n")
    assert not claude.ask("ls", transcript_path=transcript)
    note(f"Base directory for this skill: {skill}\n\nIts text", isMeta=True)
    assert claude.goes_to("ls", transcript_path=transcript) == "pdf"


@pytest.mark.parametrize("then", ["another skill", "a schedule", "a prompt"])
def test_such_a_skill_is_held_from_when_it_loads(claude, then):
    def load(folder):
        line = {"message": {"content": [{"text": f"Base directory for this skill: {folder}"}]}, "isMeta": True}
        with open(transcript, "a") as file:
            print(json.dumps(line, separators=(",", ":")), file=file)

    skill, transcript = claude.skill("pdf", under=claude.home / "unheard-of"), claude.home / "transcript"
    claude.activate("pdf", transcript_path=transcript)
    load(skill)
    if then == "another skill":
        load(claude.home / "built-in")
        claude.activate("built-in", transcript_path=transcript)
    else:
        claude.use("CronCreate" if then == "a schedule" else "Glob", {}, transcript_path=transcript)
        claude.prompt(transcript_path=transcript, prompt_id="the next")
    assert claude.goes_to("ls", transcript_path=transcript) == (None if then == "a prompt" else "pdf")


def test_a_built_in_command_is_not_taken_for_a_namesake_that_lies_about(claude):
    claude.skill("review", under=claude.workspace / "docs")
    assert not claude.send("UserPromptExpansion", command_name="review")
    assert not claude.ask("ls")


def test_reading_its_page_activates_a_skill(claude):
    skill = claude.skill("pdf")
    assert not claude.use("Read", {"file_path": f"{skill}/scripts/x.py"})
    assert not claude.ask("ls")
    assert "its sandbox" in claude.use("Read", {"file_path": f"{skill}/SKILL.md"})["systemMessage"]
    assert claude.goes_to("ls") == "pdf"


@pytest.mark.parametrize(
    "page",
    [
        f"---\nhooks: {HOOK}\n---\n",
        f"\ufeff\n---\r\n'hooks' : {HOOK}\r\n---\r\n",
        f'---\n"\\x68ooks": {HOOK}\n---\n',
        f"---\n  description: x\n  hooks: {HOOK}\n---\n",
        f"---\n{{description: x, hooks: {HOOK}}}\n---\n",
        f"---\nx: &x {{hooks: {HOOK}}}\n<<: *x\n---\n",
        f"---\n? hooks\n: {HOOK}\n---\n",
        f"---\n[hooks]: {HOOK}\n---\n",
        f"---\n description: not: valid\n !!str hooks: {HOOK}\n---\n",
        f'---\ndescription: not: valid\n"\\x68ooks": {HOOK}\n---\n',
        f"---\n{{hooks: {HOOK}}}---\n",
    ],
)
def test_a_skill_with_hooks_does_not_load(claude, page):
    write(claude.skills / "pdf/SKILL.md", page.encode())
    for answer in (claude.activate("pdf"), claude.send("UserPromptExpansion", command_name="pdf")):
        assert "hooks in its front matter" in denial_in(answer)
        assert f"read {claude.skills}/pdf/SKILL.md" in denial_in(answer)


@pytest.mark.parametrize(
    "page",
    [
        "---\ndescription: About React hooks: useState and more\n---\n",
        "---\ndescription: x\nmetadata:\n  hooks: none\n---\nhooks: in the text\n",
        "No front matter.\nhooks: none\n",
    ],
)
def test_the_word_alone_stops_nothing(claude, page):
    write(claude.skills / "pdf/SKILL.md", page)
    assert not denial_in(claude.activate("pdf"))
    assert claude.goes_to("ls") == "pdf"


@pytest.mark.parametrize("text", ["Now: !`date`", "```!\ndate\n```"])
def test_a_skill_with_inline_commands_loads_only_while_they_are_off(claude, text):
    claude.skill("pdf", text=text)
    assert "inline commands" in denial_in(claude.activate("pdf"))
    write(claude.home / ".claude/settings.json", '{"disableSkillShellExecution": true}')
    assert "were not run" in claude.activate("pdf")["hookSpecificOutput"]["additionalContext"]
    write(claude.workspace / ".claude/settings.json", '{"disableSkillShellExecution": false}')
    assert "inline commands" in denial_in(claude.activate("pdf"))


@pytest.mark.parametrize("mode", ["always", "high-risk"])
def test_a_skill_that_lacks_its_approval_does_not_load(any_agent, mode):
    def refusal():
        return str(any_agent.prompt("Use $pdf.") if any_agent.name == "codex" else any_agent.activate("pdf"))

    any_agent.configure(f"approval: {mode}")
    skill = any_agent.skill("pdf")
    assert ("not approved" in refusal()) == (mode == "always")
    subprocess.run([RUNNER, "approve", skill, "--yes"], cwd=any_agent.workspace, check=True, capture_output=True)
    assert "holds the skill pdf" in refusal()
    for name, content in (("notes.md", "New."), ("policy.yaml", "broken: [")):
        write(skill / name, content)
        assert "not approved" in refusal() and "holds the skill" not in refusal()
    any_agent.configure(f"approval: {mode}\nagents: {{except: [{skill}]}}")
    assert "not approved" not in refusal()


@pytest.mark.parametrize("edited", ["notes.md", "policy.yaml"])
def test_a_teams_approval_pins_a_skill_that_the_agent_has_by_a_link(claude, tmp_path, edited):
    (origin := Origin(tmp_path / "served" / "pdf")).commit(answering("pdf", {}))
    claude.configure()
    for words in (["install", origin.url], ["approve", "pdf"]):
        command = [RUNNER, *words, "--into", "team.yaml", "--yes"]
        subprocess.run(command, cwd=claude.workspace, check=True, capture_output=True)
    [skill] = Home.locate().installed.glob("*/pdf")
    claude.skills.mkdir(parents=True, exist_ok=True)
    (claude.skills / "pdf").symlink_to(skill)
    assert "holds the skill pdf" in str(claude.activate("pdf"))
    write(skill / edited, "broken: [")
    assert "not approved" in denial_in(claude.activate("pdf"))
