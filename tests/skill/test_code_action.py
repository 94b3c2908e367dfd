"""The action that runs a model's own Python."""

from tests.support.lab import code, ok


def test_the_python_action_is_the_operators_to_switch_on(lab):
    name, params = lab.skill({"core/shapes.py": "SIDES = 3"}), {"code": "from core.shapes import SIDES; print(SIDES)"}
    assert code(lab.runner.run(name, params, action="python")) == "invalid_params"
    lab.configure(f"python_action: [skills/{name}]")
    assert ok(lab.runner.run(name, params, action="python"))["json"] == 3
    assert "action `python`" in lab.runner.describe(name)["instructions"]
