"""A policy that the operator names: a preset, or a file."""

from pathlib import Path

from runner.base.failure import Failure
from runner.base.home import Home
from runner.base.store import remembered
from runner.base.words import clipped, did_you_mean
from runner.policy.model import Policy
from runner.policy.presets import preset_names, preset_path


def named_policy(name: str, home: Home) -> Policy:
    def parse() -> Policy:
        from runner.policy.file import parse_policy

        return parse_policy(name, content)

    try:
        with (preset_path(name) or Path(name)).open("rb") as file:
            content = file.read(2**20 + 1)
        return remembered(home, ("policy", content), parse)
    except OSError as error:
        problem = f"'{clipped(name, 200)}' is no preset, and no file that can be read ({error.strerror})."
        remedy = f"Name a file, or one of {', '.join(preset_names())}.{did_you_mean(Path(name).name, preset_names())}"
    except ValueError as error:
        problem, remedy = f"The policy cannot be used. {error}", "Correct the policy file."
    raise Failure("invalid_params", problem, remedy, fix_by="operator")
