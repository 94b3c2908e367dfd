"""Agents' credentials are hidden and their settings protected, in small and in large workspaces."""

import pytest

from runner.policy.sensitive import Sensitive
from tests.support.lab import code, ok

CREDENTIALS = [
    ".claude.json",
    ".claude/backups/.claude.json.backup.1763100000000",
    ".gemini/oauth_creds.json",
    ".qwen/oauth_creds.json",
    ".copilot/mcp-secrets/server.json",
    ".cline/data/settings/providers.json",
    ".factory/auth.v2.key",
    ".local/share/opencode/auth.json",
    ".config/Code/User/globalStorage/state.vscdb",
    "Library/Application Support/Claude/claude_desktop_config.json",
    "AppData/Roaming/Block/goose/config/secrets.yaml",
]
SETTINGS = [
    ".opencode/plugins/a.js",
    "opencode.json",
    "opencode.jsonc",
    ".github/hooks/a.json",
    ".github/copilot/settings.json",
    ".clinerules/hooks/PreToolUse",
    ".windsurf/hooks.json",
    ".kiro/settings/mcp.json",
    ".zed/settings.json",
    ".crushrc",
    ".cursorignore",
    "team.code-workspace",
    ".config/opencode/plugins/a.js",
    "AppData/Roaming/Code/User/mcp.json",
]
ORDINARY = [
    "AGENTS.md",
    "CLAUDE.md",
    ".clinerules/style.md",
    ".github/copilot-instructions.md",
    "src/hooks/auth.json",
    "src/opencode/auth.json",
    "code/user/model.py",
    ".local/share/opencode/worktree/a/main.py",
]


@pytest.mark.parametrize("spelt", [str, str.upper])
@pytest.mark.parametrize("folder", ["/work", "/work/a/b/c", "/home/me/.windsurf/worktrees/task"])
def test_each_kind_of_file_is_told_apart(folder, spelt):
    sensitive = Sensitive(folder, (), (), ())
    paths = {name: f"{folder}/{spelt(name)}" for name in CREDENTIALS + SETTINGS + ORDINARY}
    assert [name for name, path in paths.items() if sensitive.hides(path)] == CREDENTIALS
    assert [name for name, path in paths.items() if sensitive.protects(path)] == CREDENTIALS + SETTINGS


@pytest.mark.parametrize("others", [0, 301], ids=["copied", "large"])
def test_agents_credentials_are_absent_from_a_sandbox(desk, others):
    names = [top + name for top in ("", "a/b/") for name in CREDENTIALS + ORDINARY if "backups" not in name or not top]
    for name in [*names, *map(str, range(others))]:
        desk.write(name)
    seen = ok(desk.run(f"return [name for name in {names} if os.path.exists(name)]", "extends: workspace"))
    assert seen == [top + name for top in ("", "a/b/") for name in ORDINARY]


def test_agents_settings_cannot_be_written_or_stood_in_for(desk):
    body = """
        for name in params["files"]:
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).touch()
        for name in params["links"]:
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            os.symlink("../src", name)
    """
    call = desk.callable(body, "extends: workspace")
    ok(call({"files": ORDINARY, "links": ["docs/share"]}))
    assert code(call({"files": [".github/hooks/a.json"], "links": []})) == "path_denied"
    assert code(call({"files": [], "links": ["AppData/Roaming"]})) == "path_denied"
