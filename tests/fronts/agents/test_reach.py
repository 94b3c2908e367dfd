"""What a held skill writes or brings does not decide where a later command runs."""

import os

import pytest

from tests.support.hooked import denial_in
from tests.support.lab import write

PAGE = r"printf -- '---\nname: x\ndescription: x\n---\n'"


def test_a_skill_gets_no_wider_policy_by_writing_a_skill(claude):
    claude.configure("daemon: off")
    claude.skill("pdf", {"policy.yaml": "format: 1\nshell: true\nwrite: [out/]\n"})
    write(claude.workspace / "private", "canary")
    (claude.workspace / "out").mkdir()
    claude.activate("pdf")
    assert claude.run(f"cd out; {PAGE} >SKILL.md; cd ..").returncode == 0
    assert claude.run("cat private; ls out").stdout == "SKILL.md\n"
    claude.prompt()
    assert claude.run("cat private; ls out").stdout == "canarySKILL.md\n"


def test_a_skill_in_the_workspace_cannot_write_its_own_policy(claude):
    claude.configure("daemon: off")
    skill = claude.skill("pdf", under=claude.workspace / "tools")
    claude.use("Read", {"file_path": f"{skill}/SKILL.md"})
    claude.run("echo 'format: 1' >tools/pdf/policy.yaml")
    claude.run("mv tools moved; mkdir -p tools/pdf; cp moved/pdf/SKILL.md tools/pdf; touch tools/pdf/policy.yaml")
    assert claude.run("touch made").returncode == 0
    assert sorted(os.listdir(skill)) == ["SKILL.md", "scripts"]


@pytest.mark.parametrize("where", ["project/out", "project", "the skill", "through a link in the skill"])
def test_a_skill_that_the_holder_could_have_made_takes_no_command_from_it(any_agent, where):
    holder = any_agent.skill("pdf")
    any_agent.activate("pdf")
    made = {"the skill": holder / "inner", "project": any_agent.workspace}.get(where, any_agent.workspace / "out")
    write(made / "SKILL.md", "---\nname: made\ndescription: x\n---\n")
    if "link" in where:
        (holder / "link").symlink_to(made)
        made = holder / "link"
    for command in (f"ls {made}", f"cat {made}/SKILL.md", f"python {holder}/scripts/x.py {made}", "ls"):
        assert any_agent.goes_to(command) == "pdf", command
    any_agent.use("read_file" if any_agent.name == "gemini" else "Read", {"file_path": f"{made}/SKILL.md"})
    any_agent.use("Skill", {"skill": "made"})
    any_agent.prompt(f"<notice> [$made]({made}/SKILL.md)")
    assert any_agent.goes_to("ls") == "pdf"


def test_the_person_can_still_choose_a_skill_in_the_workspace(codex):
    codex.configure("agents: {route: conversation}")
    codex.skill("pdf")
    codex.activate("pdf")
    codex.prompt(f"Use [$mine]({codex.skill('mine', under=codex.workspace / 'tools')}/SKILL.md)")
    assert codex.goes_to("ls") == codex.goes_to("ls tools/mine") == "mine"


@pytest.mark.parametrize("place", ["skills", ".agents/skills", "web/.claude/skills", "linked"])
def test_an_installed_skill_takes_a_command_and_the_person_is_told(any_agent, place):
    any_agent.skill("pdf")
    other = any_agent.skill("docx", under=any_agent.workspace / place)
    if place == "linked":
        (any_agent.skills / "docx").symlink_to(other)
        other = any_agent.skills / "docx"
    any_agent.activate("pdf")
    assert any_agent.goes_to(f"ls {other}") == "docx"
    assert "docx, so it runs with the grants of that and not of pdf" in any_agent.ask(f"ls {other}")["systemMessage"]
    assert "systemMessage" not in any_agent.ask(f"ls {any_agent.skills}/pdf")


def test_a_skill_can_work_on_one_in_the_workspace(claude):
    maker = claude.skill("maker")
    for name in ("one", "two"):
        claude.skill(name, under=claude.workspace)
    assert claude.goes_to(f"python {maker}/scripts/x.py one two") == "maker"
    assert "agents.except" in denial_in(claude.ask("git add one two"))


def test_what_a_command_could_write_is_not_left_alone_as_an_excepted_skills(claude):
    claude.configure("agents: {except: [~/own, ~/project]}")
    claude.skill("pdf")
    mine, installed = (claude.skill("mine", under=claude.home / top) for top in ("own", "project/.claude/skills"))
    written = claude.skill("written", under=claude.workspace)
    (claude.workspace / "link").symlink_to(installed)
    claude.activate("pdf")
    for skill in (mine, installed):
        assert not claude.ask(f"python {skill}/scripts/x.py")
    for skill in (written, "~/project/link", f"{written}/../../own/mine", f"/proc/self/root{mine}"):
        assert claude.goes_to(f"python {skill}/scripts/x.py") == "pdf", skill


def test_a_link_in_the_workspace_ends_no_hold(claude):
    claude.configure("agents: {except: [~/project/own, ~/project/.agents]}")
    held, mine = (
        claude.skill(name, under=claude.workspace / top / "skills")
        for name, top in (("pdf", ".claude"), ("mine", ".agents"))
    )
    (link := claude.workspace / "link").symlink_to(held)
    claude.use("Read", {"file_path": f"{link}/SKILL.md"})
    link.unlink()
    link.symlink_to(mine)
    assert claude.goes_to("ls") == "pdf"
    (claude.workspace / "own").symlink_to(held)
    assert claude.goes_to("ls") == "pdf"
