"""Folders that persist between calls."""

import pytest

from tests.support.lab import code, ok, tree
from tests.support.marks import case, natively, not_in_pods, on_the_host

COUNT = """
    note = Path(params['folder'].replace('SKILL', os.path.dirname(__file__)), 'count').expanduser()
    note.parent.mkdir(parents=True, exist_ok=True)
    note.write_text(str(count := int(note.read_text()) + 1 if note.exists() else 1))
    return count / params.get('by', 1)
"""


@pytest.mark.parametrize(
    ("state", "folder"),
    [case(not_in_pods, "~", "~/.ssh"), case(natively, "~/.config/tool/", "~/.config/tool"), ("a/b", "SKILL/a/b")],
)
def test_it_persists_and_is_staged(lab, state, folder):
    name, params = lab.function(COUNT, f"state: ['{state}']"), {"folder": folder}
    assert ok(first := lab.runner.run(name, params)) == 1 and first.files == [] and tree(lab.workspace) == {}
    assert code(lab.runner.run(name, params | {"by": 0})) == "skill_error"
    assert ok(lab.runner.run(name, params, dry_run=True)) == ok(lab.runner.run(name, params)) == 2
    assert not (lab.skills / name / "a").exists()


def test_it_is_private_to_the_skill_and_the_workspace(lab):
    name, params = lab.function(COUNT, "state: ['~']"), {"folder": "~"}
    assert [ok(lab.runner.run(name, params)) for _ in range(2)] == [1, 2]
    (twin := lab.folder / "elsewhere" / name).parent.mkdir()
    (lab.skills / name).rename(twin)
    assert ok(lab.runner.run(twin, params)) == 1
    twin.rename(lab.skills / name)
    assert ok(lab.runner.run(name, params)) == 3
    lab.workspace = twin.parent
    lab.configure("")
    assert ok(lab.runner.run(name, params)) == 1


@not_in_pods
def test_only_the_named_folder_persists(lab):
    name = lab.function(COUNT, "state: [~/kept]")
    assert [ok(lab.runner.run(name, {"folder": "~/other"})) for _ in range(2)] == [1, 1]


@not_in_pods
def test_it_starts_as_the_skill_brings_it(lab):
    name = lab.function(COUNT, "state: [data]", files={"data/count": "41"})
    assert [ok(lab.runner.run(name, {"folder": "SKILL/data"})) for _ in range(2)] == [42, 43]


@not_in_pods
def test_it_replaces_what_the_imports_wrote(lab):
    name = lab.function(COUNT, "state: ['~']", imports="(Path.home() / 'count').write_text('5')")
    assert [ok(lab.runner.run(name, {"folder": "~"})) for _ in range(2)] == [6, 7]


@not_in_pods
def test_it_stays_within_the_disk_limit_and_takes_no_outward_link(lab):
    name = lab.function(
        "(Path.home() / params['n']).write_bytes(bytes(2**20))", "{state: ['~'], limits: {disk: 2.5MB}}"
    )
    assert [lab.runner.run(name, {"n": n}).status for n in "abca"] == ["success", "success", "error", "success"]
    assert code(lab.run("(Path.home() / 'out').symlink_to('../../..')", "state: ['~']")) == "path_denied"


@on_the_host
@pytest.mark.parametrize("state", ["..", "/etc", "~/../x", "~root", ".", "main.py"])
def test_what_cannot_be_state(lab, state):
    assert code(lab.run("pass", f"state: ['{state}']")) == "invalid_skill"


@not_in_pods
def test_a_write_to_the_skills_own_folder_names_the_remedy(lab):
    function = lab.function(COUNT, files={"cache/note": ""})
    script = lab.skill({"scripts/a.sh": 'echo > "$(dirname "$0")/log"'})
    assert "`state: [cache]`" in lab.runner.run(function, {"folder": "SKILL/cache"}).data["suggestion"]
    assert "`state: [scripts]`" in lab.runner.run(script).data["suggestion"]
