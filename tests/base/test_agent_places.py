import subprocess
import sys

from runner.base.agent_places import in_project, personal


def test_the_users_places_follow_the_agents_variables():
    usual = personal({"HOME": "/h", "CODEX_HOME": ""})
    tails = ".agents/skills .claude/skills .claude/plugins/cache .codex/skills .gemini/skills .cursor/skills"
    assert {f"/h/{tail}" for tail in (*tails.split(), ".config/opencode/skills")} < set(usual)
    assert len(usual) == len(set(usual))

    variables = {"CLAUDE_CONFIG_DIR": "/c/", "CODEX_HOME": "~/x", "GEMINI_CLI_HOME": "/g", "XDG_CONFIG_HOME": "/o"}
    moved = personal({"HOME": "/h", **variables})
    assert set(moved) - set(usual) == {
        *("/c/skills", "/c/plugins/cache", "/c/plugins/synced", "/h/x/skills", "/h/x/plugins/cache"),
        *("/g/.agents/skills", "/g/.gemini/skills", "/g/.gemini/extensions", "/o/opencode/skills"),
    }
    assert [each for each in moved if each.startswith("/h/.")] == ["/h/.agents/skills", "/h/.cursor/skills"]


def test_a_projects_places_go_up_to_the_nearest_repositorys_root(tmp_path):
    def folders():
        return [each.removesuffix("/.codex/skills") for each in in_project(str(inner)) if "/.codex/" in each]

    (inner := tmp_path / "a/b").mkdir(parents=True)
    assert folders() == [str(inner)]
    (tmp_path / ".git").mkdir()
    assert folders() == [str(inner), str(inner.parent), str(tmp_path)]
    (inner.parent / ".git").write_text("gitdir: elsewhere\n")
    assert folders() == [str(inner), str(inner.parent)]


def test_it_imports_nothing_but_os():
    code = "import os, sys; had = set(sys.modules); import runner.base.agent_places; print(*set(sys.modules) - had)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert set(loaded.split()) == {"runner", "runner.base", "runner.base.agent_places"}
