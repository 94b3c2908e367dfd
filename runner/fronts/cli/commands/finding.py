"""runner list, search and route-test"""

import json
from argparse import ArgumentParser, Namespace
from contextlib import closing

from runner.api import OneShotRunner, Runner
from runner.base.failure import Failure
from runner.base.result import failed
from runner.base.words import listed
from runner.fronts.cli.arguments import add_where
from runner.fronts.cli.console import Console, OwnConsole
from runner.policy.model import SEVERITIES
from runner.skill.model import EFFECTS

define_list = add_where


def define_search(parser: ArgumentParser) -> None:
    parser.add_argument("query", metavar="QUERY", nargs="*", help="what is to be done; without it, only filter")
    add_where(parser)
    parser.add_argument("--tag", dest="tags", metavar="TAG", action="append", default=[], help="may be repeated")
    parser.add_argument("--effect", choices=EFFECTS, help="only actions that do at most this")
    parser.add_argument("--risk", choices=SEVERITIES, help="only skills whose policy is at most this risky")
    parser.add_argument("-n", "--limit", type=int, default=5, help="how many to show (default: 5)")


def run_list(arguments: Namespace) -> int:
    console = OwnConsole()
    with OneShotRunner(arguments.skills, arguments.workspace, config=arguments.config) as runner:
        return console.exit_code_of_answer(answer(runner, arguments, console))


run_search = run_list


def answer(runner: Runner, arguments: Namespace, console: Console) -> int:
    try:
        if arguments.command == "list":
            view, skills = "skills", runner.list()
        else:
            filters = {key: getattr(arguments, key) for key in ("tags", "effect", "risk", "limit")}
            view, skills = "matches", runner.search(" ".join(arguments.query), **filters)
    except Failure as failure:
        whole = failed(failure).to_dict()
        console.print(json.dumps(whole, indent=2)) if arguments.json else console.show("failure", whole["data"])
        return 1
    console.print(json.dumps(skills, indent=2)) if arguments.json else console.show(view, skills)
    return 0


def define_route_test(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="YAML: `routes`, each with `request` and `expect`")
    add_where(parser)


def run_route_test(arguments: Namespace) -> int:
    from runner.catalog.search.routes import try_routes
    from runner.fronts.cli.output import print_json, say, text

    # As a program searches, so that the outcome does not depend on the skills of whoever runs it.
    with closing(Runner(arguments.skills, arguments.workspace, config=arguments.config)) as runner:
        routes = try_routes(arguments.file, runner.search)
    missed, ranks = [each for each in routes if not each["passed"]], [each["rank"] for each in routes if each["rank"]]
    first, five = (sum(rank <= top for rank in ranks) / len(routes) for top in (1, 5))
    if arguments.json:
        print_json({"passed": not missed, "top_1": round(first, 4), "top_5": round(five, 4), "routes": routes})
    else:
        for each in missed:
            where = f"is number {each['rank']}, not in the top {each['top']}" if each["rank"] else "was not found"
            say(text("failed", "red"), text(each["request"]))
            say(text(f"       {' or '.join(each['expect'])} {where}. Found: {listed(each['found']) or 'nothing'}."))
        say(text(f"Requests: {len(routes)}. Failed: {len(missed)}. Top-1: {first:.0%}. Top-5: {five:.0%}."))
    return int(bool(missed))
