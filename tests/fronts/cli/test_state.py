"""`runner state`."""

import json
import shutil

from runner.call.request import Caller
from tests.support.lab import ok

COUNTS = "with open(Path.home() / 'count', 'a') as file: return file.write('x') and file.tell()"


def test_state_is_shown_and_cleared_for_one_skill_and_user(desk, monkeypatch):
    name, other = (desk.function(COUNTS, "state: ['~']") for _ in range(2))

    def counts():
        calls = ((name, None), (name, "ann"), (other, None))
        return [ok(desk.runner.run(skill, caller=Caller(user))) for skill, user in calls]

    assert "has kept no state" in desk.cli("state", name).stdout
    assert [counts(), counts()] == [[1, 1, 1], [2, 2, 2]]
    [folder] = json.loads(desk.cli("state", name, "--json").stdout)["folders"]
    assert (folder["name"], folder["files"], folder["bytes"]) == ("~", 1, 2)
    assert desk.cli("state", name, "--clear", input="y\n").returncode == 1
    with monkeypatch.context() as patch:
        patch.setenv("RUNNER_RESTRICTED", "1")
        assert desk.cli("state", name, "--clear", "--yes").returncode == 1
    assert "Deleted 1 file" in desk.cli("state", name, "--clear", "--yes").stdout and counts() == [1, 3, 3]
    assert desk.cli("state", name, "--clear", "--yes", "--user", "ann").returncode == 0 and counts() == [2, 1, 4]

    shutil.rmtree(desk.skills / other)
    assert "Deleted 1 file" in desk.cli("state", desk.skills / other, "--clear", "--yes").stdout
    assert desk.cli("state", "mistyped").returncode == 1
