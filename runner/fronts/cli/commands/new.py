"""runner new"""

import json
import os
import re
import shlex
import shutil
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from runner.base.failure import Failure
from runner.fronts.cli.output import agrees, say, show_outcome, text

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
    purpose = "what it is to do, from which a model drafts descriptions, use_when and test requests"
    parser.add_argument("--describe", metavar="TEXT", help=purpose)
    parser.add_argument("--model", metavar="NAME", help="that model, at $OPENAI_BASE_URL (default: $RUNNER_MODEL)")
    parser.add_argument("--yes", action="store_true", help="accept its draft")


def run_new(arguments: Namespace) -> int:
    given = Path(arguments.name).expanduser()
    folder = Path(arguments.skills, given) if given.name == arguments.name else given
    if len(folder.name) > 64 or not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", folder.name):
        advice = "Use up to 64 lower-case letters, digits and single hyphens, as in csv-to-json."
        raise Failure("invalid_params", f"'{folder.name}' is not a name for a skill.", advice)
    files = {name: template.format(quoted=json.dumps(folder.name)) for name, template in _FILES.items()}
    drafted = (
        {} if arguments.describe is None and arguments.model is None else _accepted_draft(folder, files, arguments)
    )
    _make(folder, files | drafted)
    reference = folder.name if folder.parent == Path("skills") else str(folder.resolve())
    made = {"name": folder.name, "source": str(folder.resolve()), "files": list(files | drafted)}
    said = f"Made {folder}. Run it with: runner exec {shlex.quote(reference)}"
    if drafted:
        test = shlex.join(["runner", "route-test", str(folder / "routes.yaml"), "--skills", str(folder.parent)])
        said += f"\nIt only greets until you write main.py and the instructions. Try its requests with: {test}"
    show_outcome(made | ({"draft": drafted} if drafted else {}), said, arguments.json)
    return 0


def _accepted_draft(folder: Path, files: dict[str, str], arguments: Namespace) -> dict[str, str]:
    """The files that hold a model's words. Raises Failure."""
    from runner.authoring.with_model.drafts import for_a_new_skill
    from runner.authoring.with_model.endpoint import Model
    from runner.fronts.cli.selection import opened_host

    if not (purpose := (arguments.describe or "").strip()):
        raise Failure("invalid_params", "A model needs to be told what the skill does.", "Say it with --describe TEXT.")
    if not (name := arguments.model or os.environ.get("RUNNER_MODEL")):
        remedy = "Name one with --model or RUNNER_MODEL, and its endpoint with OPENAI_BASE_URL."
        raise Failure("invalid_params", "--describe needs a model.", remedy)
    if os.path.lexists(folder):
        raise _cannot_make(folder, "File exists")
    with opened_host(Namespace(config=arguments.config), unless_restricted="asking a model"):
        whole = for_a_new_skill(folder.name, purpose, files, Model(name))
    drafted = {file: content for file, content in whole.items() if content != files.get(file)}
    if not arguments.json or (sys.stdin.isatty() and not arguments.yes):
        for file, content in drafted.items():
            say(text(folder / file, "bold"), to_stderr=arguments.json)
            say(text(content), to_stderr=arguments.json)
    if arguments.yes or agrees(f"Make {folder}?"):
        return drafted
    error, remedy = "Nothing was written: the draft needs a yes.", "Read it, then run the command with --yes."
    raise Failure("confirmation_required", error, remedy, details={"draft": drafted})


def _make(folder: Path, files: dict[str, str]) -> None:
    try:
        folder.mkdir(parents=True)
        try:
            for name, content in files.items():
                (folder / name).write_text(content, encoding="utf-8")
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
    except OSError as error:
        raise _cannot_make(folder, error.strerror) from None


def _cannot_make(folder: Path, cause: str | None) -> Failure:
    return Failure("invalid_params", f"{folder} cannot be made: {cause}.", "Choose another name.")
