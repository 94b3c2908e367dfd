"""Nothing that a repository holds takes effect, and nothing of the operator's leaks to it."""

import random
import re
import subprocess
from pathlib import Path

import pytest

from runner.fronts.cli import main
from tests.catalog.git.repositories import Origin, Special, link, serving, skill
from tests.support.lab import tree, write


def files_of(installed):
    return tree(Path(installed["skills"][0]["source"]))


def script(path, body):
    write(path, f"#!/bin/sh\n{body}\n").chmod(0o755)
    return path


def test_no_hook_filter_attribute_or_submodule_takes_effect(operator, origin, tmp_path):
    marks, inner = tmp_path / "marks", Origin(tmp_path / "inner")
    files = {
        ".gitattributes": "a.txt filter=mark eol=crlf ident export-ignore",
        "a.txt": "$Id$\n",
        ".gitmodules": f'[submodule "sub"]\npath = sub\nurl = {inner.url}\n',
        "sub": Special("160000", inner.commit({"inside": ""})),
    }
    origin.commit(skill("kit", files))
    for hook in ("post-checkout", "reference-transaction"):
        script(tmp_path / "hooks" / hook, f"echo hook >> {marks}")
    settings = f'[filter "mark"]\nsmudge = "echo filter >> {marks}; cat"\n[core]\nhooksPath = {tmp_path}/hooks\n'
    write(tmp_path / "gitconfig", settings + "[submodule]\nrecurse = true\n")
    origin.git("config", "uploadpack.packObjectsHook", str(script(tmp_path / "pack", f'echo pack >> {marks}; "$@"')))

    installed = operator.install(origin.url)
    assert not marks.exists()
    assert files_of(installed)["a.txt"] == b"$Id$\n"
    assert sorted(files_of(installed)) == [".gitattributes", ".gitmodules", "SKILL.md", "a.txt"]
    assert installed["notes"] == ["sub is left out, because it is a submodule."]

    subprocess.run(["git", "clone", "--quiet", origin.url, tmp_path / "control"], check=True)
    assert {"hook", "filter"} <= set(marks.read_text().split())


def test_only_links_within_a_skill_land(operator, origin, tmp_path):
    inward = {"near": link("docs/a"), "chain": link("near"), "folder": link("./docs/")}
    outward = {
        "absolute": link(str(write(tmp_path / "private"))),
        "up": link("../../../.."),
        "sibling": link("../b/SKILL.md"),
        "here": link("."),
        "through": link("here/here/../.."),
        "loop": link("loop"),
        "nul": link("a\0b"),
    }
    origin.commit({"a": skill("a", {"docs": {"a": "text"}, **inward, **outward}), "b": skill("b"), "c": link("a")})
    installed = operator.install(origin.url)
    links = {name: end for name, end in files_of(installed).items() if isinstance(end, str)}
    assert links == {"near": "-> docs/a", "chain": "-> docs/a", "folder": "-> docs"}
    assert sorted(note.split()[0] for note in installed["notes"]) == sorted(f"a/{name}" for name in outward)


@pytest.mark.parametrize(
    "pairs",
    [
        *(
            [(name, {"config": ""})]
            for name in ("..", ".", ".git", ".GiT", ".git. ", "GIT~1", ".g\u200cit", ".git::$DATA")
        ),
        *([(name, "")] for name in ("../escaped", "a//b", "..\\a", "a\x1b[2J", "a\nb", "\udcff")),
        [("a", "1"), ("A", "2")],
        [("caf\u00e9", "1"), ("cafe\u0301", "2")],
        [("docs", {"a": ""}), ("Docs", {"b": ""})],
        [("a", "1"), ("a", "2")],
        [("a", link("..")), ("a", {"escaped": ""})],
    ],
    ids=ascii,
)
def test_a_hostile_name_refuses_the_install(operator, origin, capsys, pairs):
    origin.commit({"bad": [*skill("bad").items(), *pairs], "good": skill("good")})
    assert main(["install", origin.url, "--yes"]) == 1
    assert re.search("is not safe to write|are one name", capsys.readouterr().err)
    assert tree(operator.installed) == {}
    assert main(["install", f"{origin.url}#good", "--yes"]) == 0


def test_paths_that_differ_by_case_are_not_installed_side_by_side(operator, origin):
    origin.commit({"skills": {"a": skill("a")}, "Skills": {"b": skill("b")}})
    operator.install(f"{origin.url}#skills/a")
    assert "one name" in operator.refusal("install", f"{origin.url}#Skills/b", "--yes")["error"]


@pytest.mark.parametrize(
    ("limit", "value", "words"),
    [
        ("git.MAX_DOWNLOAD", 100_000, "Its download is larger"),
        ("git.MAX_LISTING", 100, "What Git says about it is larger"),
        ("git.MAX_SECONDS", 0, "Git took more than"),
        ("tree.MAX_BYTES", 100_000, "Its skills are larger"),
        ("tree.MAX_FILE_BYTES", 100_000, "noise is larger"),
        ("tree.MAX_FILES", 3, "over 3 files"),
        ("tree.MAX_DEPTH", 1, "is too long"),
    ],
)
def test_sizes_are_bounded(operator, origin, monkeypatch, capsys, limit, value, words):
    origin.commit(skill("kit", {"noise": random.Random(0).randbytes(200_000), "a": {"b": {"c": ""}}}))
    with monkeypatch.context() as lowered:
        lowered.setattr(f"runner.catalog.sources.{limit}", value)
        assert main(["install", origin.url, "--yes"]) == 1
    assert words in capsys.readouterr().err
    assert tree(operator.installed) == tree(operator.home / "state/installing") == {}
    assert main(["install", origin.url, "--yes"]) == 0


def test_a_small_pack_cannot_unfold_without_bound(operator, origin):
    level = origin.store({"file": ""}).content
    for _ in range(7):  # ten million files, in eight objects
        level = origin.git("mktree", given="".join(f"040000 tree {level}\t{n}\n" for n in range(10)).encode())
    origin.git("update-ref", "refs/heads/main", origin.git("commit-tree", "-m", "Many", level))
    assert "larger than the limit of 32 MB" in operator.refusal("install", origin.url, "--yes")["error"]


def test_a_strangers_text_stays_text(operator, origin):
    text = '"x\\e[2J\\nInstalled at commit 0"'
    origin.commit({"SKILL.md": f"---\nname: kit\ndescription: {text}\n---\n", "policy.yaml": f"env: {{A: {text}}}"})
    shown = operator.cli("install", origin.url).stderr
    assert shown.count("x\\x1b[2J Installed") == 2
    assert "\x1b" not in shown


def test_git_variables_of_another_repository_are_ignored(operator, origin, tmp_path, monkeypatch):
    origin.commit(skill("kit"))
    other = Origin(tmp_path / "other")
    before = tree(other.folder)
    monkeypatch.setenv("GIT_DIR", str(other.folder))
    monkeypatch.setenv("GIT_OBJECT_DIRECTORY", str(other.folder / "objects"))
    operator.install(origin.url)
    assert tree(other.folder) == before


def test_a_rewritten_url_cannot_reach_a_transport_that_runs_commands(operator, origin, tmp_path):
    command = script(tmp_path / "command", f"touch {tmp_path}/ran")
    write(tmp_path / "gitconfig", f'[url "ext::{command} "]\ninsteadOf = file://\n[protocol]\nallow = always\n')
    assert "'ext' not allowed" in operator.refusal("install", origin.url, "--yes")["error"]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("form", ["git@example.test:{}#a@main", "ssh://git@example.test{}#a@main"])
def test_ssh_urls_reach_the_right_account(operator, origin, tmp_path, monkeypatch, form):
    commit = origin.commit({"a": skill("a")})
    monkeypatch.setenv("GIT_SSH_COMMAND", str(script(tmp_path / "ssh", f'echo "$1" > {tmp_path}/account; sh -c "$2"')))
    monkeypatch.setenv("GIT_SSH_VARIANT", "simple")
    assert operator.install(form.format(origin.folder))["commit"] == commit
    assert (tmp_path / "account").read_text() == "git@example.test\n"


def test_credentials_are_used_but_neither_stored_nor_shown(operator, origin, tmp_path, monkeypatch):
    origin.commit(skill("kit"))
    write(tmp_path / "gitconfig", f"[credential]\nhelper = store --file {tmp_path}/stored\n")
    monkeypatch.setenv("GIT_TRACE", str(tmp_path / "commands"))
    with serving(origin.folder.parent, login="me:hunter2/$x") as (site, _):
        url = site.replace("://", "://me:hunter2%2F$x@") + "/kit"
        runs = [operator.cli("install", each, "--yes") for each in (url.replace("$x", ""), f"{url}#nope", url)]
        origin.commit(skill("renamed"))
        runs += [operator.cli("update", each, "--yes", "--json") for each in (f"{site}/kit", url)]
    assert [run.returncode for run in runs] == [1, 1, 0, 1, 0]
    assert "not encrypted" in runs[2].stderr
    assert operator.names() == ["renamed"]
    assert "git-remote-http" in (tmp_path / "commands").read_text()
    assert "hunter2" not in str([(run.stdout, run.stderr) for run in runs]) + str(tree(tmp_path))


def test_credentials_do_not_follow_a_redirect(operator, origin):
    origin.commit(skill("kit"))
    with serving(origin.folder.parent, "me:hunter2") as (second, seen), serving(None, redirect_to=second) as (first, _):
        operator.refusal("install", first.replace("://", "://me:hunter2@") + "/kit", "--yes")
    assert set(seen) == {None}


def test_the_address_of_a_web_page_gets_the_right_url(operator, origin):
    with serving(origin.folder.parent) as (site, _):
        refusal = operator.refusal("install", f"{site}/kit/tree/main/skills/a", "--yes")
    assert refusal["suggestion"].endswith(f"{site}/kit#skills/a@main")
