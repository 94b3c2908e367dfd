"""The backend in a real agent, and under policies that refuse."""

import asyncio
import random

import pytest
from deepagents import create_deep_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage

from runner.frameworks import _files
from runner.frameworks.deepagents import SkillSandbox
from tests.support.lab import eventually, tree


class Scripted(GenericFakeChatModel):
    def bind_tools(self, tools, **_):
        return self


def scripted(*calls):
    asked = [[{"name": name, "args": args, "id": f"c{number}"}] for number, (name, args) in enumerate(calls)]
    return Scripted(messages=iter([*(AIMessage("", tool_calls=each) for each in asked), AIMessage("Done.")]))


def answers(state):
    return [message.text for message in state["messages"] if message.type == "tool"]


def sandbox(desk, policy="extends: agent", **options):
    return SkillSandbox(desk.runner, desk.skill({"policy.yaml": policy}), **options)


def test_the_manuals_example_can_set_a_long_result_aside(example):
    model = scripted(
        ("execute", {"command": 'bash "$SKILL_DIR"/scripts/plot.sh; seq 50000'}),
        ("read_file", {"file_path": "/tmp/large_tool_results/c0", "offset": 30000, "limit": 1}),
    )
    long, part = answers(example("create_deep_agent", model=model)["state"])
    assert len(long) < 5000 and "/tmp/large_tool_results/c0" in long and "30000" in part


@pytest.mark.parametrize("is_async", [False, True])
async def test_an_agent_uses_every_tool(desk, is_async):
    (canary := desk.folder / "canary").write_text("private")
    desk.write("json.py", "raise SystemExit('the workspace was imported')")
    file = str(desk.workspace / "src/a.sh")
    steps = [
        ("write_file", {"file_path": file, "content": "echo one\n"}, "src/a.sh"),
        ("write_file", {"file_path": file, "content": ""}, "already exists. Edit it"),
        ("edit_file", {"file_path": file, "old_string": "one", "new_string": "two"}, "1 instance"),
        ("execute", {"command": "echo 1; echo 2 >&2; bash src/a.sh | tee out; exit 3"}, "1\n2\ntwo\n"),
        ("read_file", {"file_path": file}, "echo two"),
        ("ls", {"path": str(desk.workspace)}, f"{desk.workspace}/out"),
        ("glob", {"pattern": "*.sh"}, file),
        ("grep", {"pattern": "echo two"}, file),
        ("delete", {"file_path": str(desk.workspace / "json.py")}, "json.py"),
        ("read_file", {"file_path": str(canary)}, "file_not_found"),
        ("write_file", {"file_path": "/notes.txt", "content": ""}, "Choose a path in the workspace"),
        ("execute", {"command": "touch late; sleep 60", "timeout": 1}, "runner: timeout: "),
    ]
    agent, asked = (
        create_deep_agent(scripted(*(step[:2] for step in steps)), backend=sandbox(desk)),
        {"messages": "Go."},
    )
    state = await agent.ainvoke(asked) if is_async else agent.invoke(asked)
    for (name, _, expected), answer in zip(steps, answers(state), strict=True):
        assert expected in answer, name
    assert "exit code 3" in answers(state)[3] and "exit code 125" in answers(state)[-1]
    assert tree(desk.workspace) == {"src/a.sh": b"echo two\n", "out": b"two\n"}


def test_files_arrive_whole_whatever_their_names(desk):
    box, large = sandbox(desk), random.Random(1).randbytes(20_000_000)
    files = {"large.bin": large, "empty": b"", "-a b/it's $(touch x)\n*\\é": b"\xef\xbb\xbf\r\n\0", "old": b"new"}
    desk.write("old", "a longer text")
    paths = [f"{desk.workspace}/{name}" for name in files]
    assert [each.error for each in box.upload_files([*zip(paths, files.values(), strict=True)])] == [None] * 4
    assert (
        tree(desk.workspace)
        == files
        == dict(zip(files, (each.content for each in box.download_files(paths)), strict=True))
    )


def test_a_file_tools_answer_may_be_longer_than_a_results(desk):
    box, text = sandbox(desk, "{extends: agent, limits: {output: 10KB}}"), "\n".join(["世界" * 50] * 1000)
    assert box.read(str(desk.write("a.txt", text))).file_data["content"] == text
    assert len(box.grep("世界").matches) == 1000 and box.execute("cat a.txt").truncated


def test_files_move_only_within_the_grant(desk):
    (canary := desk.folder / "canary").write_text("private")
    desk.write("in", "kept"), desk.write(".env", "private"), desk.write("out/a")
    (desk.workspace / "out/link").symlink_to(canary)
    box, before = sandbox(desk, "{shell: true, read: [.], write: [out/]}"), tree(desk.workspace)
    box.execute("ln -s $PWD/stray /tmp/link")
    here = [f"{desk.workspace}/{name}" for name in ("in", "stray", ".env", "out/link", "../canary")]
    for refused in box.upload_files([(path, b"x") for path in [*here[:3], "/tmp/link", "/etc/a"]]):
        assert refused.error == "permission_denied", refused
    assert [each.content for each in box.download_files(here)] == [b"kept", None, None, None, None]
    box.upload_files([(path, b"x") for path in here[3:]])  # which may land in the session's own /tmp
    assert (
        box.edit(here[0], "kept", "x").error and box.delete(here[0]).error and "stray" in box.write(here[1], "").error
    )
    assert tree(desk.workspace) == before and canary.read_text() == "private"
    assert not box.write(f"{desk.workspace}/out/b", "b").error and tree(desk.workspace) == before | {"out/b": b"b"}


def test_an_upload_that_is_reported_as_done_is_on_the_host(desk):
    box = sandbox(desk)
    for name in ("__pycache__/a.pyc", "node_modules/a", ".venv/a", ".env", ".git/config", ".claude/settings.json"):
        [answer] = box.upload_files([(f"{desk.workspace}/{name}", b"x")])
        assert (answer.error is None) == (desk.workspace / name).exists(), answer


def test_no_file_tool_takes_a_refusal_for_an_answer(desk):
    box, file, folder = sandbox(desk, "extends: workspace"), str(desk.write("a", "a")), str(desk.workspace)
    looks = [box.ls(folder), box.read(file), box.glob("*", folder), box.grep("a"), *box.download_files([file])]
    changes = [box.write(file, ""), box.edit(file, "a", "b"), box.delete(file), *box.upload_files([(file, b"")])]
    assert all("`shell: true`" in each.error for each in looks + changes)


def test_a_dry_run_is_not_reported_as_done(desk):
    desk.configure("observe_only: [skill-1]")
    box, file = sandbox(desk), str(desk.write("a", "a"))
    assert all(
        "dry run" in each.error for each in (box.write(f"{file}2", ""), box.edit(file, "a", "b"), box.delete(file))
    )
    assert box.read(file).file_data["content"] == "a" and tree(desk.workspace) == {"a": b"a"}


def test_a_download_is_no_way_around_masking(desk, monkeypatch):
    monkeypatch.setenv("HOST_TOKEN", "s3cret-value")
    desk.configure(f"secrets: {{TOKEN: {{env: HOST_TOKEN, expose: true, skills: [{desk.skills}]}}}}")
    box = sandbox(desk, "{shell: true, secrets: [TOKEN]}")
    box.execute("echo $TOKEN > /tmp/a; echo plain > /tmp/b")
    secret, plain = box.download_files(["/tmp/a", "/tmp/b"])
    assert (secret.content, plain.content) == (None, b"plain\n") and "holds a secret" in secret.error


def test_what_is_too_large_or_no_file_fails_alone(desk, monkeypatch):
    monkeypatch.setattr(_files, "MOST_DOWNLOAD_BYTES", 1000)
    box, file = sandbox(desk, "{extends: agent, limits: {disk: 1MB}}"), str(desk.write("a", "kept"))
    box.execute("mkfifo /tmp/pipe; seq 1000 > /tmp/long")
    odd = ["/tmp/pipe", "/dev/zero", "/tmp/a\0", f"{file}/below", "", "/tmp/" + "a" * 300]
    assert [each.error for each in box.download_files([*odd, file])] == ["invalid_path"] * 6 + [None]
    assert {each.error for each in box.upload_files([(path, b"") for path in odd])} == {"invalid_path"}
    assert "larger than" in box.download_files(["/tmp/long"])[0].error
    assert box.write("/tmp/b", "\ud800").error and box.glob("../*").error and box.glob("*", "/none").error
    assert "limits.disk" in box.upload_files([(file, b"x" * 5_000_000)])[0].error
    assert tree(desk.workspace) == {"a": b"kept"}


async def test_cancelling_the_agent_ends_the_command_and_drops_its_changes(desk):
    box, listens = sandbox(desk), "touch a; python3 -m http.server --bind 127.0.0.1 0"
    agent = create_deep_agent(scripted(("execute", {"command": listens})), backend=box)
    running = asyncio.create_task(agent.ainvoke({"messages": "Go."}))
    await asyncio.to_thread(eventually, lambda: any(each["ports"] for each in desk.runner.sessions()))
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running
    assert (await box.aexecute("ls; grep -ls 'http[.]server' /proc/*/cmdline; true")).output == ""
