"""A destructive call needs a person."""

import asyncio
import os
import pty

from runner import Caller
from tests.support.actions import APPEND, with_action
from tests.support.lab import code, ok


def test_a_confirmation_is_for_those_parameters_and_one_call(desk):
    name = with_action(desk, APPEND, "write: [log]", effect="destructive")
    asked = desk.runner.run(name, {"n": 1, "confirmed": True})
    assert code(asked) == "confirmation_required" and ok(desk.runner.run(name, dry_run=True)) == 1
    assert desk.cli("confirm", asked.data["confirmation_id"], input="y\n").returncode == 1  # a pipe is no person
    assert desk.cli("confirm", asked.data["confirmation_id"], "--yes").returncode == 0
    assert code(desk.runner.run(name, {"n": 2, "confirmed": True})) == "confirmation_required"
    assert code(desk.runner.run(name, {"n": 1, "confirmed": True}, caller=Caller("other"))) == "confirmation_required"
    assert [desk.runner.run(name, {"confirmed": True, "n": 1}).status for _ in range(2)] == ["success", "error"]


def test_a_confirmation_by_callback_and_at_a_terminal(desk):
    name = with_action(desk, APPEND, "write: [log]", effect="destructive")

    async def agree(question):
        return question["params"] == {"n": 1}

    assert [asyncio.run(desk.runner.arun(name, {"n": n}, confirm=agree)).status for n in (1, 2)] == ["success", "error"]
    assert code(desk.runner.run(name, confirm=lambda _: "no")) == "confirmation_required"
    for answer, exit_code in ((b"n\n", 1), (b"y\n", 0)):
        ours, theirs = pty.openpty()
        os.write(ours, answer)
        done = desk.cli("exec", name, capture_output=False, stdin=theirs, stdout=theirs, stderr=theirs)
        assert done.returncode == exit_code and b"destructive" in os.read(ours, 10_000)
        os.close(ours), os.close(theirs)
    assert (desk.workspace / "log").read_text() == ".."
