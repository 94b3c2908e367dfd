"""What a runner makes of its arguments, and of edits while it lives."""

from runner import Runner
from runner.api import ServingRunner
from tests.support.lab import code, ok, write


def test_a_server_reloads_and_keeps_the_last_good_version(desk):
    name, events = desk.function("return ctx.settings"), []
    with ServingRunner([desk.skills], desk.workspace, config=desk.config) as runner:
        runner.subscribe(events.append)
        assert ok(runner.run(name)) == ok(desk.runner.run(name)) == {}
        write(desk.config, f"settings: {{skills/{name}: {{a: 1}}}}")
        assert ok(runner.run(name)) == ok(desk.runner.run(name)) == {"a": 1}
        write(desk.config, "setings: {}"), write(desk.skills / name / "policy.yaml", "reed: []")
        result = runner.run(name)
        assert (
            ok(result) == {"a": 1} and "reed" in result.meta["stale"] and code(desk.runner.run(name)) == "not_permitted"
        )
        assert [each["place"] for each in events if each["event"] == "problem"] == [
            str(desk.config),
            str(desk.skills / name),
        ]
        write(desk.config), write(desk.skills / name / "policy.yaml")
        assert ok(runner.run(name)) == {} and not runner.services.last_good.problems


def test_a_wrong_workspace_or_engine_is_a_result(desk):
    name = desk.function("pass")
    with Runner([desk.skills], desk.folder / "absent") as lost, Runner([desk.skills], engine="natve") as misspelt:
        assert (code(lost.run(name)), code(misspelt.run(name))) == ("not_found", "engine_unavailable")
