"""install, update and remove, as a person uses them."""

import json
import os
import pty
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.catalog.git.repositories import Origin, Special, answering, skill
from tests.support.lab import tree, write

POLICY = """
read: [{param: file, under: data, match: "*.csv"}]
write: [.]
domains: [{host: api.example.test, methods: [GET], paths: ["/v1/**"]}]
secrets: [TOKEN]
limits: {memory: 1GB}
"""


def test_a_skill_is_pinned_until_it_is_updated_and_keeps_its_folder(operator, origin):
    first = origin.commit(answering("kit", "1", {"scripts": {"_tool": Special("100755", "#!/bin/sh\n")}}))
    installed = operator.install(origin.url)
    folder = Path(installed["skills"][0]["source"])
    assert (installed["commit"], os.access(folder / "scripts/_tool", os.X_OK)) == (first, True)
    assert operator.json("show", "kit")["warnings"] == []

    second = origin.commit(answering("kit", "2"))
    assert operator.json("exec", "kit")["data"] == 1
    [update] = operator.json("update", "kit", "--yes")["updates"]
    assert (update["commit"], update["replaces"][0]["commit"]) == (second, first)
    assert update["skills"][0]["files"] == {"main.py": "modified", "scripts/_tool": "deleted"}
    assert (operator.json("exec", "kit")["data"], operator.json("show", "kit")["source"]) == (2, str(folder))
    assert json.loads((folder.parent / ".installed.json").read_text()) == {
        "format": 1,
        "url": origin.url,
        "installs": [{"path": "", "ref": None, "commit": second}],
    }

    assert operator.json("update", "--all")["updates"] == []  # so no yes is needed
    assert operator.json("install", origin.url)["changed"] is False
    operator.json("remove", "kit", "--yes")
    assert tree(operator.installed) == tree(operator.home / "state/installing") == {}


def test_what_it_asks_for_is_shown_and_nothing_changes_without_a_yes(operator, origin):
    files = {"policy.yaml": POLICY, "requirements.txt": "left-pad>=1", "requirements.lock": "left-pad==1\nother==2"}
    origin.commit(answering("kit", "1", files))
    done = operator.cli("install", origin.url)
    assert done.returncode == 1
    assert [line[4:] for line in done.stderr.splitlines() if line.startswith("  + ")] == [
        "has the action run (write)",
        "can read any file under data that the parameter 'file' names, if it matches *.csv",
        "can write and delete the whole workspace",
        "can send GET requests to api.example.test for /v1/**",
        "can use the secret TOKEN",
        "can have limits.memory of 1 GB",
        "installs the Python package left-pad>=1",
        "installs, by its lock, left-pad==1, other==2",
    ]
    refusal = operator.refusal("install", origin.url)
    assert refusal["code"] == "confirmation_required"
    assert "can write and delete the whole workspace" in refusal["skills"][0]["asks"]
    assert operator.names() == []


@pytest.mark.parametrize(("answer", "names"), [(b"y\n", ["kit"]), (b"\n", [])])
def test_a_terminal_is_asked(operator, origin, answer, names):
    origin.commit(skill("kit"))
    ours, theirs = pty.openpty()
    with open(ours, "wb", 0) as keyboard, open(theirs) as terminal:
        keyboard.write(answer)
        assert "Install 1 skill? [y/N]" in operator.cli("install", origin.url, stdin=terminal).stderr
    assert operator.names() == names


def test_an_update_shows_what_changed(operator, origin):
    origin.commit({"a": skill("a", {"policy.yaml": "read: [data/]"}), "b": skill("b"), "c": skill("c")})
    operator.install(origin.url)
    origin.commit({"a": skill("a", {"policy.yaml": "domains: [x.test]"}), "c": skill("c"), "d": skill("d")})
    shown = operator.cli("update", origin.url).stderr
    assert "a (changed)\n  + can connect to x.test\n  - can read everything in data/" in shown
    assert all(
        words in shown for words in ("Files modified: policy.yaml.", "b (removed)", "d (added)", "Unchanged: c.")
    )
    assert operator.names() == ["a", "b", "c"]
    operator.json("update", "--all", "--yes")
    assert operator.names() == ["a", "c", "d"]


def test_refs_are_followed_and_commits_stay(operator, origin):
    first = origin.commit(skill("kit", {"n": "1"}))
    origin.git("tag", "-a", "-m", "One", "v1", first)
    second = origin.commit(skill("kit", {"n": "2"}), branch="next")
    assert operator.install(f"{origin.url}@v1")["commit"] == first
    assert operator.json("update", "kit@next", "--yes")["updates"][0]["commit"] == second
    third = origin.commit(skill("kit", {"n": "3"}), branch="next")
    assert operator.json("update", "kit", "--yes")["updates"][0]["commit"] == third
    operator.json("update", f"{origin.url}@{second}", "--yes")
    assert operator.json("update", "kit")["current"][0]["commit"] == second
    for missing in ("nope", second[:8], "1" * 40):
        assert operator.refusal("install", f"{origin.url}@{missing}", "--yes")["code"] == "not_found"


def test_folders_of_one_repository_are_installed_apart(operator, origin):
    def commit(number):
        return origin.commit({"skills": {name: answering(name, number) for name in ("a", "ab", "c")}, "README": ""})

    commit(1)
    folder = operator.install(f"{origin.url}#skills/a")["skills"][0]["source"]
    operator.install(f"{origin.url}#skills/ab")
    commit(2)
    operator.json("update", "ab", "--yes")
    assert [operator.json("exec", name)["data"] for name in ("kit/a", "ab")] == [1, 2]
    operator.json("remove", "ab", "--yes")
    assert operator.names() == ["a"]

    whole = operator.install(origin.url)
    assert ([each["path"] for each in whole["replaces"]], whole["skills"][0]["source"]) == (["skills/a"], folder)
    assert operator.refusal("install", f"{origin.url}#skills/c", "--yes")["code"] == "conflict"
    assert "as one" in operator.refusal("remove", "a", "--yes")["error"]
    assert operator.refusal("remove", origin.url)["code"] == "confirmation_required"
    assert operator.json("remove", origin.url, "--yes")["removed"][0]["skills"] == ["a", "ab", "c"]


def test_what_is_bound_to_a_url_reaches_no_namesake(operator, origin, tmp_path, monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2")
    other = Origin(tmp_path / "other" / "served" / "kit")
    files = {"a": answering("a", "[os.environ['TOKEN'], ctx.settings]", {"policy.yaml": "secrets: [TOKEN]"})}
    bound = f"{origin.url}#a"
    config = {"secrets": {"TOKEN": {"env": "TOKEN", "expose": True, "skills": [bound]}}, "settings": {bound: {"n": 1}}}
    write(operator.home / "config.yaml", json.dumps(config | {"approval": "never"}))
    origin.commit(files), other.commit(files)
    folder = operator.install(origin.url)["skills"][0]["source"]
    assert operator.json("exec", "a")["data"][1] == {"n": 1}
    assert f"is also that of {folder}" in operator.install(other.url)["notes"][0]
    assert "Several installs" in operator.refusal("remove", "a", "--yes")["error"]
    operator.json("remove", origin.url, "--yes")
    assert "has not bound" in operator.refusal("exec", "a")["error"]


def test_restricted_mode_refuses_install_and_update(operator, origin, monkeypatch):
    origin.commit(skill("kit"))
    operator.install(origin.url)
    monkeypatch.setenv("RUNNER_RESTRICTED", "1")
    for command in ("install", "update"):
        assert "restricted mode" in operator.refusal(command, origin.url, "--yes")["error"]


def test_a_repository_that_is_gone_holds_up_no_other(operator, origin, tmp_path):
    gone = Origin(tmp_path / "gone")
    for each in (gone, origin):
        each.commit(skill(each.folder.name))
        operator.install(each.url)
    gone.folder.rename(tmp_path / "moved")
    origin.commit(skill("renamed"))
    done = operator.cli("update", "--all", "--yes", "--json")
    assert (done.returncode, [each["url"] for each in json.loads(done.stdout)["failed"]]) == (1, [gone.url])
    assert operator.names() == ["gone", "renamed"]


def test_mistakes_name_their_cause(operator, origin):
    origin.commit({"good": skill("good"), "bad": {"SKILL.md": "no front matter"}, "x": {"node_modules": skill("x")}})
    for words, cause in {
        ("install", f"{origin.url}#goood"): "Did you mean 'good'?",
        ("install", f"{origin.url}#bad"): "None of its skills loads. The skill in ./bad",
        ("install", f"{origin.url}-not"): "does not appear to be a git repository",
        ("install", "./kit"): "not a Git URL",
        ("update", "good"): "No skill 'good' was installed",
        ("remove", origin.url): "was not installed",
    }.items():
        assert cause in operator.refusal(*words, "--yes")["error"]
    installed = operator.install(origin.url)
    assert [bool(each["error"]) for each in installed["skills"]] == [True, False]
    assert "x/node_modules" in installed["notes"][0]


def test_a_newer_record_is_refused(operator, origin):
    origin.commit(skill("kit"))
    operator.install(origin.url)
    [record] = operator.installed.glob("*/.installed.json")
    record.write_text('{"format": 3}')
    assert "has format 3" in operator.refusal("update", "--all")["error"]


def test_installs_at_once_all_land(operator, origin):
    origin.commit({name: skill(name) for name in "abc"})
    with ThreadPoolExecutor() as pool:
        list(pool.map(operator.install, [f"{origin.url}#{name}" for name in "abc"]))
    assert operator.names() == [*"abc"]


KILLED = """
import os, signal, sys
from runner.fronts.cli import main

from runner.staging import moves

left = int(sys.argv[1])
moves._renameat = lambda: None  # as on a file system that cannot exchange two names

def count(event, arguments):
    global left
    if event == "os.rename" and "spare" in os.path.basename(arguments[0]) + os.path.basename(arguments[1]):
        if (left := left - 1) < 0:
            os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(count)
main(["update", "--all", "--yes"])
"""


@pytest.mark.parametrize(("renames", "right_after", "in_the_end"), [(0, 1, 1), (2, 1, 1), (3, None, 1), (4, 2, 2)])
def test_a_killed_update_is_whole_or_absent_and_then_mended(operator, origin, renames, right_after, in_the_end):
    origin.commit(skill("kit", {"n": "1"}))
    operator.install(origin.url)
    states = {None: {}, 1: tree(operator.installed)}
    origin.commit(skill("kit", {"n": "2"}))
    assert subprocess.run([sys.executable, "-c", KILLED, str(renames)], cwd=operator.workspace).returncode == -9
    found = [tree(operator.installed)]
    operator.refusal("remove", "--all")
    found.append(tree(operator.installed))
    operator.json("update", "--all", "--yes")
    states[2] = tree(operator.installed)
    assert found == [states[right_after], states[in_the_end]]
    assert tree(operator.home / "state/installing") == {}


def test_an_update_is_shown_with_the_overrides_and_a_script_that_it_adds_can_be_reached(operator, origin):
    script = "import argparse\np = argparse.ArgumentParser()\np.add_argument('--word')\nprint(p.parse_args().word)"
    origin.commit(skill("kit", {"scripts": {"old.py": script}}))
    operator.install(origin.url)
    operator.json("adopt", "kit", "--yes")
    origin.commit(skill("kit", {"scripts": {"old.py": script, "new.py": script}, "policy.yaml": "extends: agent"}))
    [update] = operator.json("update", "kit", "--yes")["updates"]
    assert update["skills"][0]["newly_asks"] == ["has the action new (read)"] and "overrides" in update["notes"][0]
    assert operator.json("exec", "kit", "new", "--params", '{"args": ["--word=a"]}')["data"]["stdout"] == "a\n"
    assert operator.json("adopt", "kit", "--yes", "--replace")["actions"] == {"new": ["word"]}
    assert operator.json("exec", "kit", "new", "--params", '{"word": "b"}')["data"]["stdout"] == "b\n"
