"""What is part of a skill decides its digest, so that must not change with the runner."""

from runner.skill.folder import Folder
from tests.support.lab import write


def test_the_same_files_are_left_out_as_in_the_first_release(tmp_path):
    kept = {
        "SKILL.md",
        ".env.example",
        ".aider.conf.yml",
        ".claude.json",
        ".local/share/gh/a",
        ".gemini/oauth_creds.json",
    }
    for name in (*kept, ".env", "a/.env.local", ".ssh/a", ".config/gh/a", ".codex/auth.json", ".cargo/credentials"):
        write(tmp_path / name)
    assert Folder(str(tmp_path)).files.keys() == kept
