"""runner new"""

import json
import re
import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from runner.base.failure import Failure
from runner.fronts.cli.output import show_outcome

_FILES = {
    "SKILL.md": """\
---
name: {quoted}
description: Greets someone by name. Say here what the skill does, and when a model should choose it.
---

Call the action `run` with the `name` to greet.
""",
    "skill.yaml": """\
format: 1
version: 0.1.0
actions:
  run:
    function: main:run # its parameters are read from the signature and the docstring
    examples:
      - params: {{name: sandbox}}
        expect: {{data: {{greeting: "Hello, sandbox!"}}}}
""",
    "policy.yaml": """\
# All that the skill may touch. As it stands: no host file, no network, default limits.
format: 1
# read: [{{param: file}}]
# write: [reports/]
# limits: {{timeout: 30s, memory: 512MB}}
""",
    "requirements.txt": "# One package to a line. They are installed on first use.\n",
    "main.py": '''\
def run(name: str = "world") -> dict[str, str]:
    """Greet someone.

    Args:
        name: Who to greet.
    """
    return {{"greeting": f"Hello, {{name}}!"}}
''',
}


def define_new(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="a name, which goes in ./skills, or a path")
    parser.add_argument("--skills", metavar="DIR", default="skills", help="put it here instead")


def run_new(arguments: Namespace) -> int:
    given = Path(arguments.name).expanduser()
    folder = Path(arguments.skills, given) if given.name == arguments.name else given
    if len(folder.name) > 64 or not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", folder.name):
        advice = "Use up to 64 lower-case letters, digits and single hyphens, as in csv-to-json."
        raise Failure("invalid_params", f"'{folder.name}' is not a name for a skill.", advice)
    try:
        folder.mkdir(parents=True)
        for name, template in _FILES.items():
            (folder / name).write_text(template.format(quoted=json.dumps(folder.name)), encoding="utf-8")
    except OSError as error:
        raise Failure("invalid_params", f"{folder} cannot be made: {error.strerror}.", "Choose another name.") from None
    reference = folder.name if folder.parent == Path("skills") else str(folder.resolve())
    made = {"name": folder.name, "source": str(folder.resolve()), "files": list(_FILES)}
    show_outcome(made, f"Made {folder}. Run it with: runner exec {shlex.quote(reference)}", arguments.json)
    return 0
