"""Finding skills below the folders of the search path."""

from tests.support.lab import code, ok, write


def skill_at(folder, name=None):
    write(folder / "SKILL.md", f"---\nname: {name or folder.name}\ndescription: d\n---")
    write(folder / "main.py", f"def run(): return {str(folder)!r}")
    return str(folder)


def test_nested_skills_are_found(desk):
    ways = ["plugins/one/skills/twin", "plugins/two/skills/twin", ".system/hidden", "outer", "outer/inner"]
    folders = [skill_at(desk.skills / way) for way in ways] + [skill_at(desk.skills / "x/folder", "renamed")]
    skill_at(desk.skills / "outer/tests/fixture"), skill_at(desk.skills / "node_modules/package")
    (desk.skills / "dangling").symlink_to("absent"), (desk.skills / "plugins/loop").symlink_to(desk.skills)
    listing = desk.runner.list()
    assert sorted(skill["source"] for skill in listing) == sorted(folders)
    assert all(ok(desk.runner.run(skill["full_name"])) == skill["source"] for skill in listing)
    names = ["twin", "two/twin", "hidden", "outer", "inner", "renamed"]
    assert [ok(desk.runner.run(name)) for name in names] == folders


def test_the_index_follows_edits(desk, monkeypatch):
    monkeypatch.setattr("runner.catalog.index.SETTLE_NS", 0)
    deep = skill_at(desk.skills / "a/b/first")
    assert ok(desk.runner.run("first")) == deep and code(desk.runner.run("second")) == "unknown_skill"
    second = skill_at(desk.skills / "a/b/second")
    assert ok(desk.runner.run("second")) == second
    skill_at(desk.skills / "a/b/first", "third")
    assert ok(desk.runner.run("third")) == deep


def test_a_linked_skill_in_the_workspace_cannot_be_written(desk):
    skill_at(desk.workspace / "mine")
    (desk.skills / "group").mkdir(), (desk.skills / "group/mine").symlink_to(desk.workspace / "mine")
    assert code(desk.run("Path('mine/main.py').touch()", "extends: workspace")) == "path_denied"
