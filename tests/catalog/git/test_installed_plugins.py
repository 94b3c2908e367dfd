"""`runner install` brings the plugin around a skill."""

from tests.catalog.git.repositories import answering, link, skill

WORD = "open(os.environ['CLAUDE_PLUGIN_ROOT'] + '/word').read() + open(os.path.dirname(__file__) + '/linked').read()"


def kit(word, **more):
    skills = {name: answering(name, WORD, {"linked": link("../../word")}) for name in ("one", "two")}
    plugin = {".claude-plugin": {"plugin.json": "{}"}, "word": word, "skills": skills, **more}
    return {"plugins": {"kit": plugin}, "plain": skill("plain")}


def test_an_update_shows_and_brings_a_change_to_the_plugin(operator, origin):
    origin.commit(kit("a"))
    operator.install(origin.url)
    assert operator.names() == ["one", "plain", "two"] and operator.json("exec", "one")["data"] == "aa"
    origin.commit(kit("b"))
    [update] = operator.json("update", "--all", "--yes")["updates"]
    assert [each["files"] for each in update["skills"]] == [{}, *[{"../../word": "modified"}] * 2]
    assert operator.json("exec", "one")["data"] == "bb"


def test_each_install_has_the_plugin_of_its_own_commit_and_no_other_skill(operator, origin):
    origin.commit(kit("a"))
    operator.install(f"{origin.url}#plugins/kit/skills/one")
    assert operator.names() == ["one"]
    origin.commit(kit("b"))
    operator.install(f"{origin.url}#plugins/kit/skills/two")
    assert [operator.json("exec", name)["data"] for name in ("one", "two")] == ["aa", "bb"]


def test_a_plugin_that_cannot_be_written_does_not_stop_the_install(operator, origin):
    origin.commit(kit("a", Word="clashes"))
    assert any("plugins/kit is left out" in note for note in operator.install(origin.url)["notes"])
    assert operator.names() == ["one", "plain", "two"]
