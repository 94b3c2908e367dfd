"""`default_policy` in the host config, and the preset `agent`."""

import json

import pytest

from runner.base.home import Home
from runner.call.host import Host, Options
from runner.config.model import DockerSettings
from runner.images.naming import tag_of
from tests.support.lab import code, ok, write

WRITER = {"main.py": "def run(path='made'):\n    open(path, 'w').close()\n", "skill.yaml": "version: 1.0.0"}


def host_of(desk, services=None):
    options = Options([str(desk.skills)], str(desk.workspace), None, str(desk.config), keeps_last_good=True)
    return Host(options, Home.locate(), services)


def test_it_needs_no_approval_and_no_repository(desk):
    name = desk.skill(WRITER)
    desk.configure("approval: high-risk")
    assert code(desk.runner.run(name)) == "path_denied"
    desk.configure("{approval: high-risk, default_policy: agent}")
    ok(desk.runner.run(name))
    assert (desk.workspace / "made").exists()
    desk.configure("{approval: always, default_policy: agent}")
    assert code(desk.runner.run(name)) == "not_approved"


def test_it_is_only_for_a_skill_that_brings_none(desk):
    desk.configure("{default_policy: agent, overrides: overrides}")
    desk.skill(WRITER, "bare"), desk.skill({"policy.yaml": ""}, "empty"), desk.skill({}, "overridden")
    write(desk.folder / "overrides" / desk.skills.resolve().relative_to("/") / "overridden/policy.yaml")
    (desk.skills / desk.skill({}, "dangling") / "policy.yaml").symlink_to("gone.yaml")
    listed = {each["name"]: (each.get("default_policy"), each.get("shell")) for each in desk.runner.list()}
    assert listed == {"bare": ("agent", True)} | dict.fromkeys(("empty", "overridden", "dangling"), (None, None))
    assert code(desk.runner.shell("empty", "true")) == "not_permitted"
    assert code(desk.runner.run("bare", policy="offline")) == "path_denied"


def test_a_skill_that_calls_one_with_the_default_is_rated_with_it(desk):
    desk.configure("{approval: high-risk, default_policy: agent}")
    desk.skill(WRITER, "bare")
    assert code(desk.runner.run(desk.function("pass", "calls: bare"))) == "not_approved"


def test_the_default_policy_stays_under_the_ceiling(desk):
    name = desk.skill(WRITER)
    desk.configure("{default_policy: agent, ceiling: {write: [out/]}}")
    assert code(result := desk.runner.run(name)) == "not_permitted" and "default_policy" in result.data["suggestion"]
    desk.configure("{default_policy: agent, ceiling: {limits: {memory: 1GB}}}")
    ok(desk.runner.run(name))
    rules = json.loads(desk.cli("policy", "explain", name, "--json").stdout)["rules"]
    origins = {rule["text"]: rule["from"] for rule in rules}
    assert origins["Its limit on memory is 1 GB."] == "the ceiling"
    assert origins["It can write and delete the whole workspace."] == "default_policy: agent, in the host config"


def test_it_changes_no_approval_release_or_image(desk):
    def digests():
        host = host_of(desk)
        skills = [host.catalog.find(each) for each in (name, caller)]
        return [
            (host.approvals.digest(each), tag_of(each, DockerSettings(), "linux/amd64", host.home)) for each in skills
        ]

    name = desk.skill(WRITER)
    caller = desk.function("pass", f"calls: {name}")
    before = digests()
    desk.configure("default_policy: agent")
    assert digests() == before and desk.cli("release", name).returncode == 0
    ok(desk.runner.run(name))
    desk.configure("")
    assert code(desk.runner.run(name, {"path": "other"})) == "path_denied"


def test_a_servers_last_good_version_does_not_keep_an_old_one(desk):
    name = desk.skill(WRITER)
    desk.configure("default_policy: agent")
    assert (first := host_of(desk)).catalog.find(name).policy.shell
    write(desk.skills / name / "skill.yaml", "broken: [")
    desk.configure("")
    assert not any(host_of(desk, first.services).catalog.find(name).policy)


def test_it_reaches_search_and_a_skill_in_a_plugin(desk):
    write(desk.skills / "kit/.claude-plugin/plugin.json", "{}")
    write(desk.skills / "kit/skills/member/SKILL.md", "---\nname: member\ndescription: For a test.\n---\n")
    write(desk.skills / "kit/skills/member/main.py", "import os\ndef run(): return 'CLAUDE_PLUGIN_ROOT' in os.environ")
    assert [each["risk"] for each in desk.runner.search("member")] == ["low"]
    desk.configure("{approval: high-risk, default_policy: agent}")
    assert [each["risk"] for each in desk.runner.search("member")] == ["high"]
    assert ok(desk.runner.run("member")) is True


def test_no_skill_can_write_the_default_policy_and_an_edit_holds_at_once(desk):
    file, name = desk.write("rules/default.yaml", "extends: workspace"), desk.skill(WRITER)
    (desk.workspace / "link").symlink_to("rules")
    desk.configure("default_policy: work/link/default.yaml")
    ok(desk.runner.run(name, {"path": "rules/other.yaml"}))
    for body in ("open('rules/default.yaml', 'w').close()", "os.remove('link')"):
        assert code(desk.run(body, "extends: workspace")) == "path_denied"
    file.write_text("read: ./")
    assert code(desk.runner.run(name)) == "path_denied"


@pytest.mark.parametrize(("named", "said"), [("agnet", "Did you mean 'agent'"), ("broken.yaml", "line 1: shell")])
def test_while_it_cannot_be_read_nothing_runs(desk, named, said):
    write(desk.folder / "broken.yaml", "shell: bash")
    desk.configure(f"default_policy: {named}")
    result = desk.runner.run(desk.function("pass"))
    assert code(result) == "not_permitted" and said in result.data["error"] + result.data["suggestion"]
