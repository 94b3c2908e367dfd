"""Which commands name a skill, with none activated."""

import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runner.fronts.agents.mentions import Mentions
from tests.support.hooked import denial_in
from tests.support.lab import write

NAMING = r"""
python {skill}/scripts/x.py
python ~/.claude/skills/pdf/scripts/x.py
python "$HOME/.claude/skills/pdf/scripts/x.py"
python "${{HOME}}"/.claude/skills/pdf/scripts/x.py
python ~/.claude/'skills'/p\df/scripts/"x".py
python $'{home}/.claude/skills/\x70df/scripts/x.py'
python ../.claude/skills/pdf/scripts/x.py
python sub/../../.claude//skills/./pdf/scripts/x.py
python $KIT/pdf/scripts/x.py
python "${{UNSET:-$HOME/.claude}}/skills/pdf/scripts/x.py"
S=~/.claude/skills; python $S/pdf/scripts/x.py
export A="$HOME/.claude" B=skills && python "$A/$B/pdf/scripts/x.py"
for d in ~/.claude/skills/pdf ~/none; do python $d/scripts/x.py; done
cd ~/.claude/skills/pdf && python scripts/x.py
cd ~/.claude; cd skills⏎python pdf/scripts/x.py
cd; python .claude/skills/pdf/scripts/x.py
(cd -- ~/.claude/skills && python pdf/scripts/x.py) | tail -1
pushd ~/.claude/skills/pd* >/dev/null; python scripts/x.py
make -C ~/.claude/skills -f pdf/Makefile
python linked/scripts/x.py
python linked-script.py
python deep-link/x.py
cd deep-link/.. && python scripts/x.py
python deep-link/../scripts/x.py
on-the-path --help
PATH=~/.claude/skills/pdf/scripts:$PATH x.py
PYTHONPATH=/none:{skill}/scripts python -c 'import x'
gcc -I{skill}/scripts a.c
tool --plugin={skill}/scripts/x.py
python ~/.claude/skills/p?f/scripts/x.py
python ~/.claude/*/*/scripts/x.py
python ~/.claude/skills/{{none,pdf}}/scripts/x.py
python <{skill}/scripts/x.py
echo `python {skill}/scripts/x.py`
echo "it's $(python {skill}/scripts/x.py)"
diff <(python {skill}/scripts/x.py) a
bash -c 'cd ~/.claude/skills && python pdf/scripts/x.py'
sh -c "sh -c 'python \$HOME/.claude/skills/pdf/scripts/x.py'"
python -c "import sys; sys.path.insert(0, '{skill}/scripts'); import x"
python - <<'EOF'⏎# it's here⏎exec(open("{skill}/scripts/x.py").read())⏎EOF
cat <<-EOF >note⏎don't⏎	EOF⏎python ~/.claude/skills/pdf/scripts/x.py
python \⏎  ~/.claude/skills/pdf/scripts/x.py
python "$(git rev-parse --show-toplevel)/linked/scripts/x.py"
python $(echo ~)/.claude/skills/pdf/scripts/x.py
python {skill}/missing.py
node -e "import('file://{skill}/x.mjs')"
"""
OTHERS = r"""
ls -la && git status
python scripts/x.py
echo pdf
ls ~/.claude/skills
ls ~/.claude/skills/*
ls ~/.claude/skills/pdf-tools/x ~/.claude/skills/pdfs
cd sub && pytest -k 'skills and pdf'
true # python ~/.claude/skills/pdf/scripts/x.py
node node_modules/library/cli.js
python $UNSET/scripts/x.py
echo "an open quote
echo $( ${{ $' \
"""


def lines(text):
    return [line.replace("⏎", "\n") for line in text.strip().splitlines()]


def test_a_skill_is_named_in_many_ways(claude, monkeypatch):
    skill, work = claude.skill("pdf"), claude.workspace
    (work / "sub").mkdir()
    (work / "linked").symlink_to(skill)
    (work / "linked-script.py").symlink_to(skill / "scripts/x.py")
    (work / "deep-link").symlink_to(skill / "scripts")
    (claude.home / "bin").mkdir()
    (claude.home / "bin/on-the-path").symlink_to(skill / "scripts/x.py")
    write(work / "node_modules/library/SKILL.md")
    monkeypatch.setenv("KIT", str(claude.skills))
    monkeypatch.setenv("PATH", f"{claude.home}/bin:{os.environ['PATH']}")
    commands = [line.format(skill=skill, home=claude.home) for line in lines(NAMING)]
    assert [command for command in commands if claude.goes_to(command) != "pdf"] == []
    assert [command for command in lines(OTHERS) if claude.ask(command.format())] == []


def test_a_command_that_starts_in_its_folder_is_the_skills(any_agent):
    skill = any_agent.skill("pdf")
    where = (
        {"arguments": {"dir_path": "../.gemini/skills/pdf/scripts"}}
        if any_agent.name == "gemini"
        else {"cwd": skill / "scripts"}
    )
    ticket = any_agent.ticket("python x.py", **where)
    assert (ticket.skill, ticket.folder) == (str(skill), str(skill / "scripts"))


def test_a_skill_counts_wherever_it_lies(claude):
    skill = claude.skill("odd name's $(x)", under=claude.home / "Downloads")
    assert claude.goes_to(r"python ~/Downloads/odd\ name\'s\ \$\(x\)/scripts/x.py") == skill.name


def test_a_link_that_leaves_a_skill_is_still_the_skills(claude):
    (claude.skill("pdf") / "out.py").symlink_to(write(claude.home / "elsewhere.py"))
    assert claude.goes_to("python ~/.claude/skills/pdf/out.py") == "pdf"
    assert not claude.ask("python ~/elsewhere.py")


@pytest.mark.parametrize("where", ["", "project"])
def test_a_page_atop_the_home_or_the_persons_repository_makes_no_skill_of_it(claude, where):
    (claude.workspace / ".git").mkdir()
    write(claude.home / where / "SKILL.md")
    assert not claude.ask("make test ./x ~/y")


def test_two_skills_in_one_command_are_refused(any_agent):
    first, second = any_agent.skill("pdf"), any_agent.skill("docx")
    reason = denial_in(any_agent.ask(f"python {first}/scripts/x.py | python {second}/scripts/x.py"))
    assert "'pdf', 'docx'" in reason
    assert "one command for each" in reason


@pytest.mark.parametrize(
    "command",
    [r"printf $'\ud800'", "echo a/\ud800 ~\ud800", f"ls {'*/../' * 8}none/x", "for a in $a $a x; do :; done; " * 40],
    ids=["an escape", "half a pair", "patterns", "loops"],
)
def test_an_odd_command_that_names_no_skill_is_left_alone(claude, command):
    for number in range(20):
        (claude.workspace / str(number)).mkdir()
    assert not claude.ask(command)


@settings(max_examples=300, deadline=None)
@given(st.lists(st.sampled_from([*"'\"\\$`(){}<>|;&#~=, \n\0*[\ud800", "<<", "a", "./", "cd ", "${a:-", "$'", "for "])))
def test_no_text_stops_the_search(pieces):
    assert "/none" in Mentions("".join(pieces), "/none", {"HOME": "/none"}).paths
