"""What needs no daemon: names, the choice of skills, locks."""

import shutil
import subprocess
import sys

import pytest

from tests.support.index import sdist, wheel
from tests.support.lab import REPOSITORY, write


def git(folder, *words):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.test"]
    subprocess.run(["git", *identity, *words], cwd=folder, check=True, capture_output=True)


def commit_all(folder):
    for words in (["init"], ["add", "."], ["commit", "-m", "Test"]):
        git(folder, *words)


def changed(shop, **options):
    return [row["skill"] for row in shop.json("build", "--changed-since", "HEAD", "--list", **options)]


def test_a_tag_follows_the_content_and_not_the_place(no_docker, monkeypatch):
    def tag(skill, *words):
        return no_docker.build(skill, "--list", *words)["tag"]

    first = tag(name := no_docker.skill({}), "--platform", "linux/amd64")
    monkeypatch.setenv("RUNNER_HOME", str(no_docker.folder / "another home"))
    copy = shutil.copytree(no_docker.skills / name, no_docker.folder / "elsewhere" / name)
    assert tag(copy, "--platform", "linux/amd64") == first
    tags = {first, tag(name, "--platform", "linux/arm64")}
    write(copy / "policy.yaml", "read: [data/]")
    tags.add(tag(copy))
    no_docker.configure("docker: {base_image: 'other:1'}")
    assert len(tags | {tag(name)}) == 4


def test_the_list_has_broken_skills_and_lacks_those_with_no_action(no_docker):
    no_docker.skill({}, "good")
    no_docker.skill({"skill.yaml": "nonsense: 1"}, "broken")
    no_docker.skill({"main.py": ""}, "words")
    rows = no_docker.json("build", "--all", "--list", cwd=no_docker.folder)
    assert [(row["folder"], bool(row["image"])) for row in rows] == [
        ("./skills/broken", False),
        ("./skills/good", True),
    ]
    assert no_docker.json("build", "absent", "--list", exit_code=1)["data"]["code"] == "unknown_skill"
    assert no_docker.json("build", "good", exit_code=1)["data"]["code"] == "engine_unavailable"


def test_changed_since_sees_edits_new_skills_and_another_base(no_docker):
    for name in ("same", "same-not", "moved-from"):
        no_docker.skill({}, name)
    commit_all(no_docker.folder)
    no_docker.configure("approval: never")
    assert changed(no_docker) == []
    git(no_docker.skills, "mv", "moved-from/unique", "same-not/other")
    no_docker.skill({}, "new")
    assert changed(no_docker) == ["moved-from", "new", "same-not"]
    no_docker.configure("docker: {base_image: 'other:1'}")
    assert "same" in changed(no_docker)


def test_a_changed_preset_changes_the_skills_that_extend_it(no_docker):
    for part in ("runner", "policies", "sandbox_images"):
        shutil.copytree(REPOSITORY / part, no_docker.folder / part, ignore=shutil.ignore_patterns("__pycache__"))
    write(no_docker.folder / ".gitignore", "__pycache__")
    no_docker.skill({}, "plain")
    no_docker.skill({"policy.yaml": "extends: workspace"}, "extending")
    commit_all(no_docker.folder)
    of_the_copy = {"cwd": no_docker.folder, "real": True}  # `python -m` takes the runner from the current folder
    before = no_docker.build("extending", "--list", **of_the_copy)
    write(no_docker.folder / "policies/workspace.yaml", "read: [data/]")
    assert changed(no_docker, **of_the_copy) == ["extending"]
    assert no_docker.build("extending", "--list", **of_the_copy)["tag"] != before["tag"]
    write(no_docker.folder / "sandbox_images/debian.sh", "")
    assert changed(no_docker, **of_the_copy) == ["extending", "plain"]


@pytest.mark.parametrize("revision", ["absent", "--output=made", ""])
def test_a_wrong_revision_is_an_error(no_docker, revision):
    no_docker.skill({})
    commit_all(no_docker.folder)
    failed = no_docker.json("build", f"--changed-since={revision}", "--list", exit_code=1)
    assert failed["data"]["code"] == "invalid_params" and not list(no_docker.folder.rglob("made*"))


@pytest.mark.parametrize(
    "words",
    [["build"], ["build", "a", "--all"], ["lock"], ["build", "a", "--push", "team"], ["build", "a", "--push=a.test/?"]],
)
def test_a_wrong_command_line_exits_with_2(no_docker, words):
    assert no_docker.cli(*words).returncode == 2


@pytest.mark.parametrize("setting", ["base_image: ../containers/x", "registry: 'https://a.test'"])
def test_a_name_that_is_none_is_refused_in_the_config(no_docker, setting):
    no_docker.configure(f"docker: {{{setting}}}")
    assert "should be" in no_docker.json("build", "--all", "--list", exit_code=1)["data"]["error"]


def test_restricted_mode_allows_no_push_elsewhere(no_docker, monkeypatch):
    monkeypatch.setenv("RUNNER_RESTRICTED", "1")
    command = [sys.executable, "-m", "runner", "build", "--all", "--list"]
    assert subprocess.run(command, cwd=no_docker.workspace).returncode == 0
    refused = subprocess.run([*command, "--push", "a.test"], cwd=no_docker.workspace, capture_output=True, text=True)
    assert "restricted mode" in refused.stderr


def test_a_lock_is_written_kept_checked_and_upgraded(no_docker, index):
    def lock(*words, **options):
        return no_docker.json("lock", name, *words, **options)[0]

    index.add(first := wheel("alpha", "1.0"), wheel("beta"))
    path = no_docker.skills / (name := no_docker.skill({"requirements.txt": "alpha"})) / "requirements.lock"
    assert "is missing" in lock("--locked", exit_code=1)["error"]["error"] and not path.exists()
    assert lock()["status"] == "locked" and first.sha256 in path.read_text()
    index.add(second := wheel("alpha", "2.0"))
    assert lock()["status"] == lock("--locked")["status"] == "unchanged"
    assert lock("--upgrade")["status"] == "locked" and second.sha256 in path.read_text()
    write(path.with_suffix(".txt"), "alpha\nbeta")
    assert "does not match" in lock("--locked", exit_code=1)["error"]["error"]


def test_a_skill_with_no_packages_needs_no_lock(no_docker):
    name = no_docker.skill({})
    assert no_docker.json("lock", name, "--locked") == no_docker.json("lock", "--all")
    assert not (no_docker.skills / name / "requirements.lock").exists()


def test_a_lock_replaces_a_link_and_leaves_its_end_alone(no_docker, index):
    index.add(wheel("alpha"))
    folder = no_docker.skills / no_docker.skill({"requirements.txt": "alpha", "notes": "mine"})
    (folder / "requirements.lock").symlink_to("notes")
    no_docker.json("lock", folder)
    assert (folder / "notes").read_text() == "mine" and "alpha==1.0" in (folder / "requirements.lock").read_text()


def test_an_overridden_skills_lock_goes_with_its_overrides(no_docker, index):
    index.add(wheel("alpha"))
    folder = no_docker.skills / no_docker.skill({})
    override = write(no_docker.folder / "overrides" / folder.relative_to("/") / "requirements.txt", "alpha")
    no_docker.configure("overrides: overrides")
    assert no_docker.json("lock", folder)[0]["lock"] == str(override.with_suffix(".lock"))
    assert no_docker.json("lock", folder, "--locked")[0]["status"] == "unchanged"


@pytest.mark.skipif(sys.platform != "linux", reason="the native engine needs Linux")
def test_a_source_package_is_locked_through_the_native_engine(no_docker, index):
    index.add(source := sdist("gamma", requires=["alpha"]), wheel("alpha"))
    name = no_docker.skill({"requirements.txt": "gamma"})
    no_docker.json("lock", name)
    lock = (no_docker.skills / name / "requirements.lock").read_text()
    assert source.sha256 in lock and "alpha==1.0" in lock


def test_build_refuses_a_stale_lock_when_told_to(shop):
    name = shop.skill({"requirements.txt": "alpha", "requirements.lock": ""})
    assert "does not match" in shop.build(name, "--locked", exit_code=1)["error"]["error"]
