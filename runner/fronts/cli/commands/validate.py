"""runner validate"""

from argparse import ArgumentParser, Namespace
from contextlib import closing

from runner.authoring.validate import problems_of
from runner.base.failure import Failure
from runner.fronts.cli.arguments import add_where
from runner.fronts.cli.output import print_json, say, text
from runner.fronts.cli.selection import chosen, host_for


def grammar(parser: ArgumentParser) -> None:
    parser.add_argument("skill", metavar="SKILL", nargs="*", help="default: every skill on the search path")
    add_where(parser)


def run(arguments: Namespace) -> int:
    with closing(host_for(arguments)) as host:
        skills = chosen(host, arguments.skill, only_runnable=False)
    if not skills:
        raise Failure("unknown_skill", "No skills were found.", "Name one, or a folder of them with --skills.")
    found = [
        (each, [each.skill.error] if isinstance(each.skill, Failure) else problems_of(each.skill)) for each in skills
    ]
    if arguments.json:
        print_json([{"name": each.name, "source": each.folder, "problems": problems} for each, problems in found])
    for each, problems in [] if arguments.json else found:
        say(text("invalid", "red") if problems else text("valid  ", "green"), text(each.name))
        for problem in problems:
            say(text(f"        {problem}"))
    return int(any(problems for _, problems in found))
