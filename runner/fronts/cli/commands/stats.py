"""runner stats"""

from argparse import ArgumentParser, Namespace

from runner.fronts.cli.commands.log import add_filters, filter_of, opened_log
from runner.fronts.cli.output import print_json, say, table, text


def grammar(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="SKILL", nargs="?", help="the same as --skill")
    add_filters(parser)


def run(arguments: Namespace) -> int:
    with opened_log() as log:
        found = log.statistics(filter_of(arguments)._replace(skill=arguments.name or arguments.skill))
    if arguments.json:
        print_json(found)
        return 0
    rows = (
        (
            *(each["skill"], each["version"] or "-", each["calls"], f"{each['error_rate']:.1%}"),
            *(each["p50_ms"], each["p95_ms"], each["p99_ms"]),
            ", ".join(f"{code} {count}" for code, count in each["codes"].items()),
        )
        for each in found
    )
    headings = ("Skill", "Version", "Calls", "Errors", "P50 ms", "P95 ms", "P99 ms", "Codes")
    say(table(headings, (map(text, row) for row in rows)) if found else text("No call matches."))
    return 0
