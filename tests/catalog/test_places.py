"""Skills where agents keep them."""

import json
import os
from pathlib import Path
from types import SimpleNamespace

import pytest

from runner import Failure
from runner.api import OneShotRunner
from runner.catalog import places
from tests.support.lab import code, ok, write
from tests.support.personal import hide_personal_skills
from tests.support.serving import in_process

PERSONAL = (
    ".agents/skills .claude/skills .claude/plugins/cache/market/kit/1.0.0/skills .claude/plugins/synced/me/kit/skills "
    ".codex/skills .codex/skills/.system .codex/plugins/cache/market/kit/local/skills .gemini/skills "
    ".gemini/extensions/kit/skills .cursor/skills .config/opencode/skills"
)
IN_A_PROJECT = ".agents .claude .codex .gemini .cursor .opencode .github"


def skill_in(folder, name, **files):
    write(folder / name / "SKILL.md", f"---\nname: {name}\ndescription: Brews tea.\n---\n")
    for file, content in files.items():
        write(folder / name / file, content)
    return str(folder / name)


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "person"))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    return tmp_path / "person"


@pytest.fixture
def person(desk, home):
    """The runner of a command line."""
    with OneShotRunner([desk.skills], desk.workspace, config=desk.config) as runner:
        yield runner


def sources(skills):
    return [each["source"] for each in skills if not each["source"].startswith("/etc/")]


def test_every_place_is_found_up_to_the_repositorys_root(desk, home, person):
    (desk.folder / ".git").mkdir()
    folders = [top / agent / "skills" for top in (desk.workspace, desk.folder) for agent in IN_A_PROJECT.split()]
    folders += [home / place for place in PERSONAL.split()]
    made = {f"tea-{number}": skill_in(folder, f"tea-{number}") for number, folder in enumerate(folders)}
    assert sorted(sources(json.loads(desk.cli("list", "--json").stdout))) == sorted(made.values())
    assert {name: person.describe(name)["source"] for name in made} == made
    assert sorted(sources(person.search("brew", limit=100))) == sorted(made.values())

    (desk.workspace / ".git").write_text("gitdir: elsewhere")
    assert len(sources(person.list())) == len(made) - 7
    desk.configure("agents: {places: 'off'}")
    assert sources(person.list()) == [made["tea-0"], made["tea-1"]]
    assert code(person.run("tea-20")) == "unknown_skill"


def test_no_name_changes_its_meaning(desk, home, person, monkeypatch):
    calls = "def run(ctx): return ctx.call('helper', {})"
    desk.skill({}, "tea")
    caller = skill_in(desk.folder / "apart", "caller", **{"main.py": calls, "policy.yaml": "calls: [helper]"})
    skill_in(desk.workspace, "here")
    before = person.list()[0]
    for name in ("tea", "here", "helper"):
        skill_in(home / ".claude/skills", name, **{"main.py": "def run(): pass"})
    monkeypatch.chdir(desk.workspace)
    assert person.list()[0] == before
    assert person.describe("tea")["source"] == person.describe("skills/tea")["source"] == before["source"]
    assert person.describe("here")["source"] == str(desk.workspace / "here")
    assert "no skill 'helper'" in str(person.run(caller).data)

    other = next(each for each in person.list() if each["shadowed_by"])
    assert person.describe(other["full_name"])["source"] == str(home / ".claude/skills/tea")
    with pytest.raises(Failure, match="Did you mean 'helper'"):
        person.describe("helpr")


def test_a_skill_that_is_linked_into_several_places_is_listed_once(home, person):
    source = skill_in(home / ".agents/skills", "tea")
    (home / ".claude/skills").mkdir(parents=True), (home / ".codex").mkdir()
    (home / ".claude/skills/tea").symlink_to("../../.agents/skills/tea")
    (home / ".claude/skills/gone").symlink_to("nowhere")
    (home / ".codex/skills").symlink_to(home / ".claude/skills")
    assert sources(person.list()) == [source]


def test_of_a_plugins_versions_the_installed_one_counts(desk, home, person):
    plugin = home / ".claude/plugins/cache/market/kit"
    for version in ("1.9.0", "1.10.0-rc1", "1.10.0", "0a1b2c3d4e5f"):
        skill_in(plugin / version / "skills", "tea")
    skill_in(plugin / "1.9.0/skills", "dropped")

    def chosen():
        listed = sources(person.list())
        assert sorted(listed) == sorted(sources(person.search("brew")))
        assert person.describe("tea")["source"] == person.describe("kit/tea")["source"] == listed[-1]
        return [os.path.relpath(each, plugin).replace("/skills", "") for each in listed]

    def register(installs):
        content = json.dumps({"version": 2, "plugins": {"kit@market": installs}})
        write(home / ".claude/plugins/installed_plugins.json", content.encode("utf-8-sig"))

    def install(version, **more):
        return {"installPath": str(plugin / version), **more}

    assert chosen() == ["1.10.0/tea"] and code(person.run("dropped")) == "unknown_skill"
    write(plugin / "1.10.0/.orphaned_at")
    assert chosen() == ["1.10.0-rc1/tea"]
    register([install("0a1b2c3d4e5f"), install("1.9.0", projectPath="/another")])
    assert chosen() == ["0a1b2c3d4e5f/tea"]
    register([install("1.9.0", projectPath=str(desk.workspace)), install("0a1b2c3d4e5f")])
    assert chosen() == ["1.9.0/dropped", "1.9.0/tea"]
    register(install("0a1b2c3d4e5f"))  # its first format
    assert chosen() == ["0a1b2c3d4e5f/tea"]
    for damaged in ([7], [{"installPath": None}], [install("gone")], None):
        register(damaged)
        assert chosen() == ["1.10.0-rc1/tea"]
    skill_in(plugin / "local/skills", "tea")
    assert chosen() == ["local/tea"]


def test_only_the_persons_own_commands_find_them(desk, home):
    desk.skill({}, "own")
    skill_in(home / ".claude/skills", "tea", **{"main.py": "def run(): return 7"})
    routes = write(desk.folder / "routes.yaml", "routes: [{request: brew, expect: tea}]")

    def who_finds_it():
        commands = {"tools": ["--format", "anthropic"], "validate": [], "policy": ["check"], "lock": ["--all"]}
        found = {name for name, words in commands.items() if 'tea"' in desk.cli(name, *words, "--json").stdout}
        found |= {"route-test"} if desk.cli("route-test", routes).returncode == 0 else set()
        ways = {"list": desk.runner.list(), "search": desk.runner.search("brew"), "run": desk.runner.run("tea").data}
        return found | {name for name, answer in ways.items() if answer == 7 or "Brews" in str(answer)}

    assert json.loads(desk.cli("exec", "tea").stdout)["data"] == 7
    assert desk.cli("validate", "tea").returncode == 0
    assert who_finds_it() == set()
    desk.configure("agents: {places: everywhere}")
    assert who_finds_it() == {"tools", "validate", "policy", "lock", "route-test", "list", "search", "run"}


def test_a_server_that_is_told_to_offer_them_hides_where_they_lie(desk, home):
    skill_in(home / ".claude/skills", "tea", **{"main.py": "def run(): return 7"})
    skill_in(home / ".codex/skills", "tea")
    with in_process(desk, agents={"places": "everywhere"}) as server:
        listing = server.get("/v1/skills").text
        assert listing.count("Brews") == 2 and str(home) not in listing
        assert server.call("tea").json()["data"] == 7


def test_a_skill_cannot_change_one_that_is_linked_into_an_agents_place(desk, home, person):
    source = skill_in(desk.workspace, "tea")
    (home / ".claude/skills").mkdir(parents=True)
    name = desk.function("Path(params['file']).write_text('new')", "write: [.]")
    ok(person.run(name, {"file": "tea/first"}))
    (home / ".claude/skills/tea").symlink_to(source)
    person.run(name, {"file": "tea/second"})
    assert sorted(os.listdir(source)) == ["SKILL.md", "first"]
    with OneShotRunner([desk.skills], source, config=desk.config) as its_author:
        assert [file["path"] for file in its_author.run(name, {"file": "third"}).files] == ["third"]


def test_a_strangers_folder_above_the_workspace_is_passed_over(desk, person, monkeypatch):
    (desk.folder / ".git").mkdir()
    source, lstat = skill_in(desk.folder / ".claude/skills", "tea"), os.lstat
    assert sources(person.list()) == [source]
    if os.geteuid() == 0:
        os.chown(desk.folder / ".claude", 4321, 4321)
    else:  # only root can give a folder away
        theirs = {str(desk.folder / ".claude"): SimpleNamespace(st_uid=os.geteuid() + 1)}
        seen = vars(os) | {"lstat": lambda path: theirs.get(path) or lstat(path)}
        monkeypatch.setattr(places, "os", SimpleNamespace(**seen))
    assert sources(person.list()) == []


def test_the_suite_hides_the_developers_skills_and_keeps_their_settings(home, person, monkeypatch, tmp_path_factory):
    for place in PERSONAL.split():
        skill_in(home / place, "tea")
    write(home / ".config/pip/pip.conf", "kept")
    assert sources(person.list())
    hide_personal_skills(monkeypatch, tmp_path_factory.mktemp("hidden"))
    assert sources(person.list()) == []
    assert (Path.home() / ".config/pip/pip.conf").read_text() == "kept"
