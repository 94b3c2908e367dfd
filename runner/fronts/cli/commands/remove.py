"""runner remove"""

from argparse import ArgumentParser, Namespace
from typing import Any

from runner.base.failure import Failure
from runner.base.words import listed
from runner.catalog.git.choose import Choice, choose
from runner.catalog.git.installed import InstalledSkills
from runner.catalog.git.proposal import as_json
from runner.fronts.cli.install_dialog import confirm, counted, line, opened, will_be_read
from runner.fronts.cli.output import print_json


def grammar(parser: ArgumentParser) -> None:
    parser.add_argument("names", metavar="SKILL|GIT_URL", nargs="*", help="an installed skill or GIT_URL[#PATH]")
    parser.add_argument("--all", action="store_true", help="everything that is installed")
    parser.add_argument("--yes", action="store_true", help="do not ask")


def run(arguments: Namespace) -> int:
    with opened(arguments, fetches=False) as (installed, _):
        choices = choose(installed, arguments.names)
        removed = [_described(installed, choice) for choice in choices]
        skills = counted(sum(len(each["skills"]) for each in removed), "skill")
        if choices:
            for choice, each in zip(choices, removed, strict=True) if will_be_read(arguments) else ():
                line(f"{choice.install.url}: {listed(each['skills'], 30)}", to_stderr=True)
            confirm(arguments, f"Remove {skills}?", {"removed": removed})
        for install in (choice.install for choice in choices):
            kept = [other for other in installed.installs_from(install.url) if other != install]
            installed.replace(install.url, installed.new_folder(), kept, [])
    if arguments.json:
        print_json({"removed": removed})
    else:
        line(f"Removed {skills}.")
    return 0


def _described(installed: InstalledSkills, choice: Choice) -> dict[str, Any]:
    names = [skill.name for skill in installed.skills(choice.install.url).values()]
    if choice.by_skill and len(names) > 1:  # --yes to one name must not take the rest with it
        url = choice.install.url._replace(ref=None)
        error = f"{listed(names)} were installed as one, and can only be removed as one."
        raise Failure("invalid_params", error, f"Remove {url}, and install those that you keep by their #PATH.")
    return as_json(choice.install) | {"skills": names}
