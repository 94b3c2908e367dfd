"""runner list, search and route-test"""

from argparse import ArgumentParser, Namespace
from typing import Any

from rich.text import Text

from runner.api import OneShotRunner
from runner.base.words import clipped, listed
from runner.fronts.cli.arguments import add_where
from runner.fronts.cli.output import print_json, say, table, text
from runner.policy.model import SEVERITIES
from runner.skill.model import EFFECTS

_NO_SKILLS = "No skills were found. Make one with `runner new NAME`, or name a folder of them with --skills."
_NO_MATCH = "No skill matches. Try other words or fewer filters, or see `runner list`."

define_list = add_where


def run_list(arguments: Namespace) -> int:
    with OneShotRunner(arguments.skills, arguments.workspace, config=arguments.config) as runner:
        skills = runner.list()
    if arguments.json:
        print_json(skills)
        return 0
    rows = [_row(skill, skill["version"] or "") for skill in skills if not skill["error"]]
    say(table(("Skill", "Version", "Actions", "Description"), rows) if rows else text(_NO_SKILLS))
    if bare := [skill for skill in skills if "default_policy" in skill]:
        names = listed([skill["name"] for skill in bare])
        say(text(f"default_policy: {bare[0]['default_policy']} holds for {names}.", "dim"))
    for skill in skills:
        if skill["error"]:
            say(text("broken", "red"), text(skill["error"]), to_stderr=True)
        elif skill["shadowed_by"]:
            clash = f"'{skill['name']}' means {skill['shadowed_by']}. Call the other one as {skill['full_name']}."
            say(text("name clash", "yellow"), text(clash), to_stderr=True)
    return 0


def define_search(parser: ArgumentParser) -> None:
    parser.add_argument("query", metavar="QUERY", nargs="*", help="what is to be done; without it, only filter")
    add_where(parser)
    parser.add_argument("--tag", dest="tags", metavar="TAG", action="append", default=[], help="may be repeated")
    parser.add_argument("--effect", choices=EFFECTS, help="only actions that do at most this")
    parser.add_argument("--risk", choices=SEVERITIES, help="only skills whose policy is at most this risky")
    parser.add_argument("-n", "--limit", type=int, default=5, help="how many to show (default: 5)")


def run_search(arguments: Namespace) -> int:
    filters = {key: getattr(arguments, key) for key in ("tags", "effect", "risk", "limit")}
    with OneShotRunner(arguments.skills, arguments.workspace, config=arguments.config) as runner:
        skills = runner.search(" ".join(arguments.query), **filters)
    if arguments.json:
        print_json(skills)
        return 0
    rows = [_row(skill, f"{skill['score']:.1f}", skill["risk"]) for skill in skills]
    say(table(("Skill", "Score", "Risk", "Actions", "Description"), rows) if rows else text(_NO_MATCH))
    return 0


def _row(skill: dict[str, Any], *middle: str) -> list[Text]:
    ways = (clipped(", ".join(skill["actions"]), 60), "(shell)" * ("shell" in skill))
    actions = " ".join(filter(None, ways)) or "(instructions)"
    description = clipped(" ".join(skill["description"].split()), 160)
    name = skill["full_name" if skill["shadowed_by"] else "name"]
    return [text(name, "bold"), *map(text, (*middle, actions, description))]


def define_route_test(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="YAML: `routes`, each with `request` and `expect`")
    add_where(parser)


def run_route_test(arguments: Namespace) -> int:
    from runner.catalog.search.routes import try_routes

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
