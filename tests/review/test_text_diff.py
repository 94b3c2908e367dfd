"""What changed in instructions and code."""

import json
import shutil
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from runner.review.text_diff import MOST_IN_ALL, as_lines, as_markdown, changes_between, spelt_out, version_in
from runner.skill.folder import Folder
from tests.support.lab import write
from tests.support.programs import commit_all


@pytest.fixture
def changes(tmp_path):
    def between(old, new):
        for side, files in (("old", old), ("new", new)):
            (tmp_path / side).mkdir()
            for name, content in files.items():
                (tmp_path / side / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return changes_between(*(version_in(Folder(str(tmp_path / side))) for side in ("old", "new")))

    return between


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("a\x1b[2K\rb\x9b", "a<U+001B>[2K<U+000D>b<U+009B>"),
        ("a\u200b\u202e\u2028\xa0\ufe0f\u3164", "a<U+200B><U+202E><U+2028><U+00A0><U+FE0F><U+3164>"),
        ("ok" + "".join(chr(0xE0000 + ord(each)) for each in "do it") + "\U000e007f", "ok<hidden: do it><U+E007F>"),
        ("\tcafé 日本 🙂", "\tcafé 日本 🙂"),
    ],
)
def test_nothing_is_invisible(given, shown):
    assert spelt_out(given) == shown


def test_a_stray_byte_hides_no_script_and_other_files_are_named(changes):
    new = {"a.py": b"caf\xe9\n", "b.sh": b"run\0\n", "c.png": b"\x89PNG\0", "d.txt": "x" * 300_000, "e\n=== f": ""}
    assert list(as_lines(changes({}, new))) == [
        *("=== a.py (created)", "@@ -0,0 +1 @@", "+caf<byte E9>"),
        *("=== b.sh (created)", "@@ -0,0 +1 @@", "+run<U+0000>"),
        "=== c.png (created; binary, 5 bytes)",
        "=== d.txt (created; too large to compare, 292.97 KB)",
        "=== e<U+000A>=== f (created)",
    ]


def test_line_ends_are_no_noise(changes):
    same, edited = changes({"a": "1\n2\n", "b": "1\n2\n"}, {"a": "\ufeff1\r\n2", "b": "1\r\n3\r\n"})
    assert (same.lines, "line ends" in same.note, edited.lines[1:]) == ([], True, [" 1", "-2", "+3"])


def test_it_is_bounded_and_says_what_it_cut(changes):
    new = {f"{number}.py": "line\n" * 300 for number in range(80)} | {"SKILL.md": "\u200b" * 1000}
    shown = "\n".join(as_lines(changes({}, new)))
    assert shown.startswith("=== SKILL.md") and len(shown) < MOST_IN_ALL and shown.count("\n") < 650
    assert all(each in shown for each in ("6001 more characters", "101 more lines", "diff is full", "and 21 more"))


def test_nothing_leaves_the_block_in_markdown(changes):
    page = "```\n````\n~~~\n" + "`" * 300 + "\r```\n@someone <img src=x>\n"
    tokens = MarkdownIt().parse(as_markdown(changes({"a": "```\n"}, {"a": page, "b\n```\n# c": "x"})))
    assert [each.type for each in tokens] == ["fence"] and "@someone" in tokens[0].content


def test_policy_diff_shows_the_text_and_keeps_its_verdict(desk):
    desk.skill({"main.py": "def run(): return 1\n", "notes.md": "Same.\n"}, "a")
    commit_all(desk.folder)
    write(desk.skills / "a/main.py", "def run(): return 2  # [red]\x1b[8m\n")
    for form in ("text", "markdown"):
        done = desk.cli("policy", "diff", "HEAD", "skills", "--format", form, cwd=desk.folder)
        assert done.returncode == 0 and "\n+def run(): return 2  # [red]<U+001B>[8m\n" in done.stdout
    told = json.loads(desk.cli("policy", "diff", "HEAD", "skills", "--json", cwd=desk.folder).stdout)
    assert (told["verdict"], told["changes"], [each["path"] for each in told["files"]]) == ("same", [], ["a/main.py"])


@pytest.fixture
def kept(desk, monkeypatch):
    """Lists the approved texts, in a home of the test's own."""
    monkeypatch.setenv("RUNNER_HOME", str(desk.folder / "home"))
    desk.configure("approvals: approved.json")
    desk.skill({"main.py": "def run(): return 1\n", "notes.md": "Same.\n"}, "a")
    assert desk.cli("approve", "a", "--yes", "--by", "first").returncode == 0
    write(desk.skills / "a/main.py", "def run(): return 2\n")
    return lambda: list((desk.folder / "home/state/approved-text").rglob("*.json"))


def test_approve_shows_the_change_and_text_is_kept_only_while_it_is_needed(desk, kept):
    shutil.rmtree(desk.folder / "home/cache")
    hunk = "=== main.py (modified)\n@@ -1 +1 @@\n-def run(): return 1\n+def run(): return 2\n"
    assert hunk in desk.cli("approve", "--all", "--detail", "a").stderr
    shown = desk.cli("approve", "a", "--yes").stderr
    assert hunk in shown and "notes.md" not in shown
    [text] = kept()
    assert "return 2" in text.read_text()
    desk.cli("revoke", "a")
    assert kept() == []


@pytest.mark.parametrize(
    "damage", [Path.unlink, lambda file: file.write_text("[1"), lambda file: file.write_text("{}")]
)
def test_without_the_approved_text_the_files_are_named(desk, kept, damage):
    damage(*kept())
    write(desk.skills / "a/new.md", "New.\n")
    shown = desk.cli("approve", "a").stderr
    assert "=== main.py (modified; its approved text was not kept on this machine)" in shown
    assert "+New." in shown and "notes.md" not in shown
