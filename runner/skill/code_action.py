"""The action `python`, for skills that are libraries for code that a model writes. Only the operator can add it."""

from runner.guest.layout import SKILL
from runner.skill.model import Action, Skill

_PROGRAM = f"""
import json, sys
code = compile(json.load(sys.stdin)["code"], "<code>", "exec")
sys.path[:1], sys.argv[1:] = ["{SKILL}", "{SKILL}/scripts"], []
exec(code, {{"__name__": "__main__"}})
"""
_CODE = {"type": "string", "description": "A Python program. What it prints is the result."}


def with_python_action(skill: Skill) -> Skill:
    action = Action(
        name="python",
        description="Run Python code in this skill's sandbox, where its modules and packages can be imported.",
        kind="script",
        target="SKILL.md",
        params={"type": "object", "properties": {"code": _CODE}, "required": ["code"], "additionalProperties": False},
        effect="write" if skill.policy.changes_things else "read",
        interpreter=("python3", "-c", _PROGRAM),
        runs_any_code=True,
    )
    own = {name: each for name, each in skill.actions.items() if not (each.at_root and name == action.name)}
    return skill._replace(actions={action.name: action} | own)
