"""runner list, search and route-test"""

import json
from argparse import ArgumentParser, Namespace
from contextlib import closing

from runner.api import OneShotRunner, Runner
from runner.base.failure import Failure
from runner.base.result import failed
from runner.base.words import clipped, listed
from runner.fronts.cli.arguments import add_where
from runner.fronts.cli.caller import add_caller, caller_of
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
    group = parser.add_argument_group("with a model")
    purpose = "have this model, at $OPENAI_BASE_URL, pick the skill and fill its parameters; nothing is run"
    group.add_argument("--model", metavar="NAME", help=purpose)
    purpose = "above this many, offer only the skills that search finds (default: as for `runner tools`)"
    group.add_argument("--max-tools", metavar="N", type=int, help=purpose)
    add_caller(parser)


def run_route_test(arguments: Namespace) -> int:
    if arguments.model is not None:
        return _route_by_model(arguments)
    if arguments.max_tools is not None or arguments.user or arguments.roles:
        raise Failure("invalid_params", "--max-tools, --user and --role have no effect on search.", "Add --model NAME.")
    return _route_by_search(arguments)


def _route_by_search(arguments: Namespace) -> int:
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


def _route_by_model(arguments: Namespace) -> int:
    from runner.authoring.with_model.endpoint import Model
    from runner.authoring.with_model.picks import Examiner, summary_of
    from runner.fronts.cli.output import print_json, say, text
    from runner.fronts.cli.selection import opened_host
    from runner.tools.menu import MAX_TOOLS

    with opened_host(arguments, unless_restricted="asking a model"):
        model, outcomes = Model(arguments.model), []
    most = MAX_TOOLS if arguments.max_tools is None else arguments.max_tools
    with closing(Runner(arguments.skills, arguments.workspace, config=arguments.config)) as runner:
        told = None
        for each in Examiner(runner, model, caller_of(arguments), most).outcomes(arguments.file):
            outcomes.append(each)
            if not (each["passed"] or arguments.json):
                style = "yellow" if each["verdict"] == "no_answer" else "red"
                say(text(each["verdict"].replace("_", " "), style), text(" ".join(each["request"].split())))
                if not told or each.get("error") != told:  # an outage is the same for all that follow
                    say(text(f"       {clipped(' '.join(each['problem'].split()), 1000)}"))
                told = each.get("error")
    counts = (summary := summary_of(outcomes))["counts"]
    if arguments.json:
        print_json({"model": model.name} | summary)
    else:
        for pair in summary["confused"]:
            say(
                text("confused", "yellow"), text(f"{pair['picked']} was picked for {pair['expected']}: {pair['count']}")
            )
        tally = (f"{name.replace('_', ' ').capitalize()}: {n}." for name, n in counts.items() if n or name == "passed")
        say(text(" ".join([f"Requests: {len(outcomes)}.", *tally])))
    has_failed = counts["passed"] + counts["no_answer"] < len(outcomes)
    return 1 if has_failed else 3 if counts["no_answer"] else 0
