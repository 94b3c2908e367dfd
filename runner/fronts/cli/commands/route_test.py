"""runner route-test"""

from argparse import ArgumentParser, Namespace

from runner.api import OneShotRunner
from runner.base.words import listed
from runner.catalog.search.routes import try_routes
from runner.fronts.cli.arguments import add_where
from runner.fronts.cli.output import print_json, say, text


def grammar(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="YAML: `routes`, each with `request` and `expect`")
    add_where(parser)


def run(arguments: Namespace) -> int:
    with OneShotRunner(arguments.skills, arguments.workspace, config=arguments.config) as runner:
        routes = try_routes(arguments.file, runner.search)
    failed, ranks = [each for each in routes if not each["passed"]], [each["rank"] for each in routes if each["rank"]]
    first, five = (sum(rank <= top for rank in ranks) / len(routes) for top in (1, 5))
    if arguments.json:
        print_json({"passed": not failed, "top_1": round(first, 4), "top_5": round(five, 4), "routes": routes})
    else:
        for each in failed:
            where = f"is number {each['rank']}, not in the top {each['top']}" if each["rank"] else "was not found"
            say(text("failed", "red"), text(each["request"]))
            say(text(f"       {' or '.join(each['expect'])} {where}. Found: {listed(each['found']) or 'nothing'}."))
        say(text(f"Requests: {len(routes)}. Failed: {len(failed)}. Top-1: {first:.0%}. Top-5: {five:.0%}."))
    return int(bool(failed))
