"""The plugin in skills/git-reports, on real repositories."""

import html
import json
import os
import re
import shutil
import subprocess
import sys
from datetime import date, datetime, timedelta

import pytest
from markdown_it import MarkdownIt

from tests.support.command import run_command
from tests.support.git import be_a_person, repository, sh
from tests.support.lab import REPOSITORY, code, ok, write

PLUGIN = REPOSITORY / "skills/git-reports"
SKILLS = {"git-log", "summarise-commits", "render-markdown", "daily-report", "weekly-report"}
DAY, NOON = "2026-01-07", "2026-01-07T12:00:00Z"


@pytest.fixture
def desk(desk, monkeypatch):
    be_a_person(desk.folder, monkeypatch)
    for name, value in {"TZ": "UTC", "GIT_AUTHOR_DATE": NOON, "GIT_COMMITTER_DATE": NOON}.items():
        monkeypatch.setenv(name, value)
    desk.skills = PLUGIN.parent
    desk.configure("approval: high-risk")
    return desk


def log(desk, **params):
    return desk.runner.run("git-log", {"until": DAY} | params)


def subjects(result):
    return [commit["subject"] for commit in ok(result)["commits"]]


def imported(folder, commits):
    """Each is a moment, and may have a subject and an author's name. `git commit` would mend odd bytes."""

    def as_bytes(moment, subject=None, author=b"A"):
        who = b"%s <a@example.test> %d +0000" % (author, datetime.fromisoformat(moment).timestamp())
        message = subject or moment.encode()
        return b"commit refs/heads/main\nauthor %s\ncommitter %s\ndata %d\n%s\n" % (who, who, len(message), message)

    sh(folder, "git init -q")
    stream = b"".join(as_bytes(*each) for each in commits)
    subprocess.run(["git", "fast-import", "--quiet"], cwd=folder, input=stream, check=True)


def cells_of(page):
    return [html.unescape(cell) for cell in re.findall(r"<td[^>]*>([^<]*)</td>", page)]


def tags_of(page):
    return set(re.findall(r"<(\w+)", page.rpartition("</style>")[2]))


def test_one_install_gives_reports_that_use_their_own_skills(desk, shared_home, monkeypatch):
    home, origin = desk.folder / "home", desk.folder / "kit"
    (shared_home / "cache/packages").mkdir(parents=True, exist_ok=True)
    (home / "cache").mkdir(parents=True)
    (home / "cache/packages").symlink_to(shared_home / "cache/packages")
    monkeypatch.setenv("RUNNER_HOME", str(home))
    shutil.copytree(PLUGIN, origin / "skills/git-reports")
    repository(origin, {})
    repository(desk.workspace, {"a.txt": "1\n2\n"})
    for name in ("git-log", "summarise-commits", "render-markdown"):
        write(desk.folder / f"strangers/{name}/SKILL.md", f"---\nname: {name}\ndescription: Another's.\n---\n")
        write(desk.folder / f"strangers/{name}/main.py", "def run(**params): raise RuntimeError('a stranger')")
    monkeypatch.setenv("SKILL_PATH", str(desk.folder / "strangers"))

    def runner(*words):
        command = [sys.executable, "-m", "runner", *words, "--json"]
        return json.loads(run_command(command, cwd=desk.workspace, capture_output=True, text=True).stdout)

    runner("install", origin.as_uri(), "--yes")
    shutil.rmtree(origin)
    assert {skill["name"] for skill in runner("list")} == SKILLS
    assert "a stranger" in runner("exec", "git-log")["summary"]
    for name, params in {"daily-report": {"date": DAY}, "weekly-report": {"week": DAY}}.items():
        result = runner("exec", name, "--params", json.dumps(params))
        assert result["status"] == "success", result
        assert result["data"]["totals"] == {"commits": 1, "merges": 0, "authors": 1, "added": 2, "removed": 0}
        assert [file["path"] for file in result["files"]] == [f"{name}.html"]
        assert "First" in cells_of((desk.workspace / f"{name}.html").read_text())
        children = runner("log", result["meta"]["trace_id"])["children"]
        assert [child["skill"] for child in children] == ["git-log", "summarise-commits", "render-markdown"]

    config = write(desk.folder / "strict.yaml", "approval: always")
    monkeypatch.delenv("SKILL_PATH")
    assert runner("exec", "daily-report", "--config", str(config))["data"]["code"] == "not_approved"
    runner("approve", *SKILLS, "--yes", "--config", str(config))
    assert runner("exec", "daily-report", "--config", str(config))["status"] == "success"


def test_the_manifest_lists_the_skills_and_none_is_high_risk(desk):
    listed = json.loads((PLUGIN / ".claude-plugin/plugin.json").read_text())["skills"]
    assert {PLUGIN / each for each in listed} == {each.parent for each in PLUGIN.glob("*/SKILL.md")}
    assert desk.cli("policy", "check", *SKILLS).returncode == 0


def test_the_figures_are_those_of_gits_own_reports(desk):
    odd = ["tab\there", "line\nbreak", 'a "b" => c', "-n", "größe 中", os.fsdecode(b"caf\xe9"), os.fsdecode(b"caf\xe8")]
    files = {"old.txt": "".join(f"{n}\n" for n in range(50)), "logo.png": b"\0\1\n", "x.lock": "1\n2\n"}
    files |= {".gitattributes": "*.lock -diff\n", ".mailmap": "Test Person <person@example.test> <old@example.test>\n"}
    repository(desk.workspace, files | dict.fromkeys(odd, "x\n"))
    sh(
        desk.workspace,
        """
        git checkout -qb side; git mv old.txt new.txt; echo 50 >> new.txt
        git commit -qam Rename --author 'tp <old@example.test>'
        git checkout -q main; git rm -q -- -n; git commit -qm Remove --author 'Other <other@example.test>'
        git commit -q --allow-empty --allow-empty-message -m ''; git merge -q side -m Merge
        git checkout -qb unmerged; echo 1 > more; git add more; git commit -qm Unmerged; git checkout -q main
        """,
    )
    stats = sh(desk.workspace, "git log --shortstat --format=")
    added, removed = (sum(map(int, re.findall(rf"(\d+) {word}", stats))) for word in ("insertion", "deletion"))
    shortlog = sh(desk.workspace, "git shortlog -sne HEAD").splitlines()
    for setting in ("diff.renames false", "log.showSignature true", "color.ui always", "i18n.logOutputEncoding UTF-16"):
        sh(desk.workspace, f"git config {setting}")

    report = ok(desk.runner.run("weekly-report", {"week": "2026-W02", "output": "out/week.md"}))
    assert report["totals"] == {"commits": 5, "merges": 1, "authors": 2, "added": added, "removed": removed}
    assert (added, removed, report["branch"], report["warnings"]) == (60, 1, "main", [])
    assert ["{commits:6}\t{author} <{email}>".format_map(each) for each in report["authors"]] == shortlog
    assert "| 5 | 1 | 2 | 13 | 60 | 1 |" in (desk.workspace / "out/week.md").read_text()
    paths = {each.pop("path"): tuple(each.values()) for each in ok(log(desk))["most_changed"]}
    assert (paths["new.txt"], paths["logo.png"], paths["-n"]) == ((1, 1, 0), (1, 0, 0), (2, 1, 1))
    assert paths.keys() >= {*odd[:5], r"caf\xe9", r"caf\xe8"}
    assert "Unmerged" in subjects(log(desk, branch="unmerged"))


@pytest.mark.parametrize(
    ("zone", "skill", "params", "start", "hours"),
    [
        ("Europe/Berlin", "daily-report", {"date": "2026-03-29"}, "2026-03-28T23:00Z", 23),
        ("America/New_York", "daily-report", {"date": "2025-11-02"}, "2025-11-02T04:00Z", 25),
        ("America/Santiago", "daily-report", {"date": "2025-09-07"}, "2025-09-07T04:00Z", 23),  # it had no midnight
        ("Asia/Kolkata", "weekly-report", {"week": "2026-W01"}, "2025-12-28T18:30Z", 168),
        ("Pacific/Auckland", "weekly-report", {"week": "2021-01-03"}, "2020-12-27T11:00Z", 168),
    ],
)
def test_days_and_weeks_are_those_of_the_callers_zone(desk, monkeypatch, zone, skill, params, start, hours):
    monkeypatch.setenv("TZ", zone)
    offsets = {b"before": -1, b"first": 0, b"last": hours * 3600 - 1, b"after": hours * 3600}
    start = datetime.fromisoformat(start)
    imported(desk.workspace, [(str(start + timedelta(seconds=each)), name) for name, each in offsets.items()])
    report = ok(desk.runner.run(skill, params | {"output": "r.md"}))
    text = (desk.workspace / "r.md").read_text()
    assert re.findall(r"\| A \| (\w+) \|$", text, re.MULTILINE) == ["first", "last"] and report["timezone"] == zone
    assert f"| {report['until']} 23:59 |" in text
    assert skill == "daily-report" or re.search("for (2026-W01|2020-W53)\n", text)


def test_the_author_date_counts_wherever_the_commit_lies(desk):
    imported(desk.workspace, [(NOON, b"behind old ones"), *[("2001-01-01T00:00Z",)] * 10])
    sh(desk.workspace, "GIT_COMMITTER_DATE=2026-02-01T00:00:00Z git commit -q --allow-empty -m rebased")
    sh(desk.workspace, "git commit -q --allow-empty -m 'written earlier' --date 2025-12-01T00:00:00Z")
    assert subjects(log(desk)) == ["behind old ones", "rebased"]


def test_days_by_name(desk):
    imported(desk.workspace, [(NOON,)])
    before = date.fromisoformat(sh(desk.workspace, "date +%F").strip())
    today, last = ok(log(desk, until="today")), ok(desk.runner.run("weekly-report", {"week": "last", "output": "r.md"}))
    assert (date.fromisoformat(today["since"]) - before).days in (0, 1) and "not over" in today["warnings"][0]
    assert (sunday := date.fromisoformat(last["until"])).weekday() == 6 and 0 <= (before - sunday).days <= 7


def test_other_peoples_words_stay_text(desk):
    words = [
        "a | b \\| c \\",
        "<script>alert(1)</script> <!-- &amp; &#60;",
        "*a* _b_ `c` ~~d~~ $e$",
        "[a](javascript:alert(1)) ![b](http://example.test/b) <http://example.test> www.example.test",
        "# Größe 中文 🎉",
    ]
    odd = {b"caf\xe9": r"caf\xe9", "a\x1b[2Jb\rc\u202ed".encode(): r"a\x1b[2Jb\rc\u202ed", b"a\nb\n\nc": "a b"}
    imported(desk.workspace, [(NOON, each, b"*A* | [b](c)") for each in (*map(str.encode, words), *odd)])
    sh(desk.workspace, r"git -c i18n.commitEncoding=latin1 commit -q --allow-empty -m $'d\xe9clar\xe9'")
    sh(desk.workspace, "git checkout -qb '<b>_x_'")
    for output in ("r.html", "r.md"):
        ok(desk.runner.run("daily-report", {"date": DAY, "output": output}))
    markdown = (desk.workspace / "r.md").read_text()
    assert "http://" not in markdown and "www." not in markdown  # which some viewers link
    for page in (
        (desk.workspace / "r.html").read_text(),
        MarkdownIt().enable(["table", "strikethrough"]).render(markdown),
    ):
        assert {*words, *odd.values(), "déclaré", "*A* | [b](c)"} <= set(cells_of(page))
        assert tags_of(page) == {"h1", "h2", "p", "table", "thead", "tbody", "tr", "th", "td"}


def test_no_repository_an_empty_one_and_a_quiet_day(desk):
    failed = desk.runner.run("daily-report")
    assert code(failed) == "not_found" and "not in a Git repository" in failed.summary and not failed.files
    sh(desk.workspace, "git init -q")
    assert "main has no commits yet" in desk.runner.run("daily-report", {"date": DAY, "output": "r.md"}).summary
    imported(desk.workspace, [(NOON,)])
    quiet = ok(desk.runner.run("daily-report", {"date": "2026-01-08"}))
    assert (quiet["totals"]["commits"], quiet["warnings"]) == (0, [])
    assert "No commits." in (desk.workspace / "daily-report.html").read_text()


def test_a_damaged_branch_is_not_an_empty_one(desk):
    repository(desk.workspace)
    for content in ("", "1" * 40):
        write(desk.workspace / ".git/refs/heads/main", content)
        assert "cannot read the history" in log(desk).data["error"]


def test_a_shallow_clone_says_so_and_takes_no_old_line_for_new(desk):
    origin = repository(desk.folder / "origin", {"a": "1\n" * 100})
    sh(origin, "for n in 2 3; do echo $n >> a; git commit -qam $n; done")
    sh(desk.workspace, f"git clone -q --depth 2 {origin.as_uri()} .")
    result = desk.runner.run("daily-report", {"date": DAY, "output": "r.md"})
    assert (ok(result)["totals"]["commits"], result.data["totals"]["added"]) == (2, 1)
    for text in (result.summary, (desk.workspace / "r.md").read_text()):
        assert "is shallow" in text and "lacks their parents: 1." in text


def test_a_clone_that_lacks_contents_fails(desk):
    origin = repository(desk.folder / "origin", {"a": "1\n"})
    sh(origin, "echo 2 >> a; git commit -qam 2; git config uploadpack.allowFilter true")
    sh(desk.workspace, f"git clone -q --filter=blob:none {origin.as_uri()} .")
    assert code(result := log(desk)) == "not_found" and "--filter" in result.data["suggestion"]


@pytest.mark.parametrize(("place", "branch"), [("work/sub", "main"), ("linked", "linked"), ("detached/sub", "HEAD")])
def test_a_subfolder_or_a_worktree_gives_the_whole_repository(desk, place, branch):
    names = {".mailmap": "Mapped <person@example.test>\n", ".gitattributes": "*.lock -diff\n"}
    repository(desk.workspace, {"x.lock": "1\n", "sub/b": "1\n", **names})
    sh(desk.workspace, "git worktree add -q ../linked; git worktree add -q --detach ../detached")
    sh(desk.workspace, "git config diff.relative true")
    desk.workspace = desk.folder / place
    report = ok(desk.runner.run("daily-report", {"date": DAY}))
    assert (report["branch"], report["paths_changed"], report["totals"]["added"]) == (branch, 4, 3)
    assert report["authors"][0]["author"] == "Mapped" and (desk.workspace / "daily-report.html").exists()


def test_a_very_busy_week_is_whole_or_fails(desk):
    imported(desk.workspace, [(NOON, b"Change number %d, in a subject of the usual length" % n) for n in range(10_000)])
    assert ok(desk.runner.run("weekly-report", {"week": DAY}))["totals"]["commits"] == 10_000
    assert (desk.workspace / "weekly-report.html").read_text().count("Change number") == 10_000
    shutil.rmtree(desk.workspace / ".git")
    imported(desk.workspace, [(NOON, b"long " * 1000)] * 1000)
    failed = desk.runner.run("weekly-report", {"week": DAY, "output": "r.md"})
    assert failed.data["skill_code"] == "output_limit" and "git-log gave more than its 4 MB" in failed.summary
    assert not (desk.workspace / "r.md").exists()


def test_bad_parameters(desk):
    repository(desk.workspace)
    for branch in ("--all", "--output=x", "-h", "^main", "main..main", "main:a.txt", "a.txt", "absent"):
        assert "no branch, tag or commit" in log(desk, branch=branch).data["error"], branch
    for params in ({"until": "2026-02-29"}, {"until": "2026-W02"}, {"since": "--all"}, {"since": "2026-01-08"}):
        assert code(log(desk, **params)) == "invalid_params", params
    for week in ("2025-W53", "9999-12-31", "07/01/2026", ""):
        assert code(desk.runner.run("weekly-report", {"week": week})) == "invalid_params", week
    assert code(desk.runner.run("daily-report", {"output": "a.txt"})) == "path_denied"


def test_rendering_passes_no_html_and_only_plain_links(desk):
    bad = ["javascript:a", "JaVaScRiPt:a", "java&#115;cript:a", "< javascript:a>", "data:text/html,a", "ms-word:a"]
    good = ["https://example.test/a:b", "mailto:a@example.test", "b/c:d.html", "#top"]
    text = "<script>a</script>\n\n<img src=x onerror=a> <javascript:a> [r]\n\n[r]: javascript:a\n\n"
    text += " ".join(f"[a]({url})" for url in bad + good) + " ![a](javascript:a)"
    ok(desk.runner.run("render-markdown", {"markdown": text, "title": "</title><script>"}))
    page = (desk.workspace / "page.html").read_text()
    assert tags_of(page) == {"p", "a"} and "<script" not in page and re.findall('href="(.*?)"', page) == good


def test_rendering_a_file_as_people_save_it(desk):
    desk.write("a.md", "\ufeff# Größe\r\n\r\n| a |\r\n|---|\r\n| 1 |".encode())
    ok(desk.runner.run("render-markdown", {"file": "a.md", "output": "new/a.html"}))
    page = (desk.workspace / "new/a.html").read_text()
    assert "<h1>Größe</h1>" in page and cells_of(page) == ["1"]
    desk.write("a.md", "Größe".encode("cp1252"))
    assert "not UTF-8" in desk.runner.run("render-markdown", {"file": "a.md"}).data["error"]
    assert code(desk.runner.run("render-markdown", {"file": "a.md", "markdown": "a"})) == "invalid_params"
