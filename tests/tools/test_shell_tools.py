"""The tools that need a shell, through `Runner.tools` and `dispatch`."""

import base64
import json
from functools import partial

import pytest

from runner.tools.shell import MAX_IMAGE_BYTES, PAGE_BYTES
from tests.support.lab import code, ok, tree

TOOLS = {"run_shell", "read_file", "write_file"}
PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256))


def with_shell(desk, name="kit", policy="extends: workspace"):
    return desk.skill({"policy.yaml": f"shell: true\n{policy}"}, name)


def use(desk, tool, caller=None, skill="kit", **arguments):
    return desk.runner.dispatch({"name": tool, "arguments": {"skill": skill, **arguments}}, caller=caller)


def offered(desk, **options):
    return {tool["name"]: tool for tool in desk.runner.tools("anthropic", **options)}


def test_they_are_offered_only_to_those_who_may_use_a_shell(desk):
    desk.function("return 1")
    desk.skill({"main.py": "def run(ctx): return 'its own'"}, "read_file")
    assert offered(desk).keys() == {"skill-1", "read_file", "describe_skill"}
    assert ok(desk.runner.dispatch({"name": "read_file"})) == "its own"
    assert code(use(desk, "run_shell", skill="skill-1", command="true")) == "not_permitted"

    desk.configure("access: [{skill: kit, action: shell, roles: [admin]}]")
    with_shell(desk)
    assert not offered(desk).keys() & TOOLS
    tools = offered(desk, caller={"roles": ["admin"]})
    assert (
        tools.keys() > TOOLS
        and tools["run_shell"]["input_schema"]["properties"]["skill"]["description"] == "One of: kit."
    )
    for tool, arguments in (
        ("run_shell", {"command": "ls"}),
        ("read_file", {"path": "a"}),
        ("write_file", {"path": "a", "content": ""}),
    ):
        assert code(use(desk, tool, **arguments)) == "not_permitted"
        assert code(use(desk, tool, {"roles": ["admin"]}, "skill-1", **arguments)) == "not_permitted"
        assert code(use(desk, tool, {"roles": ["admin"]}, str(desk.skills / "kit"), **arguments)) == "unknown_skill"
    assert "run_shell" in ok(use(desk, "describe_skill", {"roles": ["admin"]}))["instructions"]
    assert "run_shell" not in ok(use(desk, "describe_skill"))["instructions"]


def test_above_the_most_tools_the_skills_are_still_named(desk):
    few = [desk.skill({}, f"few-{number}") for number in range(31)]
    assert all(name in offered(desk)["search_skills"]["description"] for name in few)
    more = [desk.skill({}, f"{'long-' * 8}{number}") for number in range(20)]
    tools = offered(desk)
    assert len(tools) == 3 and len(tools["search_skills"]["description"]) <= 1024
    assert all(name in json.dumps(tools["describe_skill"]) for name in few + more)


@pytest.mark.parametrize("path", ["new/deep/a.txt", "-n", "it's $(touch ran) *\n.txt"])
def test_a_file_is_written_and_read_as_it_is(desk, path):
    with_shell(desk)
    text = "茶 $HOME `id`\r\n\\n" * 9000
    assert ok(use(desk, "write_file", path=path, content=text))["bytes"] == len(text.encode()) > 2 * PAGE_BYTES
    assert tree(desk.workspace) == {path: text.encode()}
    read, offset = "", 0
    while offset is not None:
        page = ok(use(desk, "read_file", path=path, offset=offset))
        read, offset = read + page["text"], page["next_offset"]
    assert read == text


def test_an_image_comes_apart_from_the_json(desk):
    with_shell(desk)
    ok(use(desk, "write_file", path="a", content=base64.b64encode(PNG).decode(), base64=True))
    result = use(desk, "read_file", path="a")
    assert (result.image, result.data) == (PNG, {"path": "a", "bytes": len(PNG), "media_type": "image/png"})
    desk.write("large.png", PNG + bytes(MAX_IMAGE_BYTES)), desk.write("binary", b"\0\xff")
    read = partial(use, desk, "read_file")
    refusals = [code(read(path=path)) for path in ("large.png", "binary", ".", "absent", "a\0")]
    assert refusals == ["output_limit", "invalid_params", "invalid_params", "not_found", "invalid_params"]


@pytest.mark.parametrize("session", ["", "s"])
def test_files_are_reached_only_within_the_grant(desk, session):
    reach = partial(use, desk, session=session)
    with_shell(desk, policy="read: [in/]\nwrite: [out/]")
    for name in ("in/open", "in/.env", "other", "out/.env", "../beside"):
        desk.write(name, "text")
    (desk.workspace / "in/link").symlink_to(desk.folder / "beside")
    before = tree(desk.folder / "work")
    assert ok(use(desk, "read_file", path="in/open"))["text"] == "text"
    for path in ("in/.env", "other", "in/link", "../beside"):
        assert code(reach("read_file", path=path)) == "not_found", path
    for path in ("in/open", "other", "new", "out/.env", "out/.git/hooks/pre-commit", "/usr/x"):
        assert code(reach("write_file", path=path, content="new")) == "path_denied", path
    for path in ("../beside", "/tmp/lost"):
        result = reach("write_file", path=path, content="new")
        assert "only in this session" in result.summary if session else code(result) == "path_denied"
    assert tree(desk.workspace) == before and (desk.folder / "beside").read_text() == "text"
    ok(reach("write_file", path="out/new", content="new"))


def test_an_exposed_secret_is_masked_in_what_is_read(desk, monkeypatch):
    monkeypatch.setenv("KEY", "0123456789abcdef")
    desk.configure(f"secrets: {{KEY: {{env: KEY, expose: true, skills: [{desk.skills}]}}}}")
    with_shell(desk, policy="extends: workspace\nsecrets: [KEY]")
    ok(use(desk, "run_shell", command='printf "%s%60000s" "$KEY" end > key'))
    first = ok(use(desk, "read_file", path="key"))
    rest = ok(use(desk, "read_file", path="key", offset=first["next_offset"]))
    assert first["text"] + rest["text"] == "[secret KEY]" + "end".rjust(60_000)


def test_a_conversation_has_a_session_of_its_own(desk):
    with_shell(desk)
    ann, bob = {"conversation": "ann"}, {"conversation": "bob"}
    assert "only in this session" in use(desk, "write_file", ann, path="~/note", content="kept").summary
    ok(use(desk, "run_shell", ann, command="while :; do echo noise; echo noise >&2; sleep 0.001; done &"))
    assert ok(use(desk, "read_file", ann, path="~/note"))["text"] == "kept"
    assert ok(use(desk, "run_shell", ann, command="cat ~/note -", stdin="!"))["stdout"] == "kept!"
    assert code(use(desk, "read_file", bob, path="~/note")) == "not_found"
    assert code(use(desk, "read_file", ann, path="~/note", session="")) == "not_found"
    assert "Name a `session`" in use(desk, "run_shell", command="true").summary
