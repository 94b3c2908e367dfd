"""Holding a policy to the ceiling."""

import pytest

from tests.support.lab import code, ok, write


@pytest.mark.parametrize(
    ("ceiling", "policy"),
    [
        ("{}", "read: [../outside/]"),
        ("{}", "read: [link/]"),
        ("{}", "limits: {memory: 5GB}"),
        ("{write: []}", "extends: workspace"),
        ("{write: }", "write: [a]"),
        ("{read: [data], write: []}", "extends: read-workspace"),
        ("{host_facts: [disks]}", "host_facts: [processes]"),
        ("{domains: [a.test]}", "domains: [b.test]"),
    ],
)
def test_a_policy_cannot_pass_the_ceiling(desk, ceiling, policy):
    (desk.workspace / "link").symlink_to(write(desk.folder / "outside/a").parent)
    desk.configure(f"ceiling: {ceiling}")
    assert code(desk.run("pass", policy)) == "not_permitted"
    assert ok(desk.run("return 1")) == 1


def test_a_wider_ceiling_lets_a_policy_leave_the_workspace(desk):
    path = write(desk.folder / "outside/a", "text")
    desk.configure(f"ceiling: {{read: [., '{path.parent}']}}")
    assert ok(desk.run("return open(params['f']).read()", "read: [{param: f}]", {"f": str(path)})) == "text"
