"""runner list"""

from argparse import ArgumentParser, Namespace

from runner.api import OneShotRunner
from runner.base.words import clipped
from runner.fronts.cli.arguments import add_where
from runner.fronts.cli.output import print_json, say, table, text


def grammar(parser: ArgumentParser) -> None:
    add_where(parser)


def run(arguments: Namespace) -> int:
    with OneShotRunner(arguments.skills, arguments.workspace, config=arguments.config) as runner:
        skills = runner.list()
    if arguments.json:
        print_json(skills)
        return 0
    rows = [
        (
            text(skill["full_name" if skill["shadowed_by"] else "name"], "bold"),
            text(skill["version"] or ""),
            text(clipped(", ".join(skill["actions"]), 60) or "(instructions)"),
            text(clipped(" ".join(skill["description"].split()), 160)),
        )
        for skill in skills
        if not skill["error"]
    ]
    say(table(("Skill", "Version", "Actions", "Description"), rows) if rows else text(_NONE))
    for skill in skills:
        if skill["error"]:
            say(text("broken", "red"), text(skill["error"]), to_stderr=True)
        elif skill["shadowed_by"]:
            clash = f"'{skill['name']}' means {skill['shadowed_by']}. Call the other one as {skill['full_name']}."
            say(text("name clash", "yellow"), text(clash), to_stderr=True)
    return 0


_NONE = "No skills were found. Make one with `runner new NAME`, or name a folder of them with --skills."
