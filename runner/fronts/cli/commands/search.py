"""runner search"""

from argparse import ArgumentParser, Namespace

from runner.api import OneShotRunner
from runner.base.words import clipped
from runner.catalog.search.finder import EFFECTS
from runner.fronts.cli.arguments import add_where
from runner.fronts.cli.output import print_json, say, table, text
from runner.policy.model import SEVERITIES


def grammar(parser: ArgumentParser) -> None:
    parser.add_argument("query", metavar="QUERY", nargs="*", help="what is to be done; without it, only filter")
    add_where(parser)
    parser.add_argument("--tag", dest="tags", metavar="TAG", action="append", default=[], help="may be repeated")
    parser.add_argument("--effect", choices=EFFECTS, help="only actions that do at most this")
    parser.add_argument("--risk", choices=SEVERITIES, help="only skills whose policy is at most this risky")
    parser.add_argument("-n", "--limit", type=int, default=5, help="how many to show (default: 5)")


def run(arguments: Namespace) -> int:
    filters = {key: getattr(arguments, key) for key in ("tags", "effect", "risk", "limit")}
    with OneShotRunner(arguments.skills, arguments.workspace, config=arguments.config) as runner:
        skills = runner.search(" ".join(arguments.query), **filters)
    if arguments.json:
        print_json(skills)
        return 0
    rows = [
        (
            text(skill["full_name" if skill["shadowed_by"] else "name"], "bold"),
            text(f"{skill['score']:.1f}"),
            text(skill["risk"]),
            text(clipped(", ".join(skill["actions"]), 60) or "(instructions)"),
            text(clipped(" ".join(skill["description"].split()), 160)),
        )
        for skill in skills
    ]
    say(table(("Skill", "Score", "Risk", "Actions", "Description"), rows) if rows else text(_NONE))
    return 0


_NONE = "No skill matches. Try other words or fewer filters, or see `runner list`."
