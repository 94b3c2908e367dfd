"""runner validate and test: an author's checks."""

from argparse import ArgumentParser, Namespace
from functools import partial
from typing import Any

from runner.api import OneShotRunner
from runner.authoring.examples import try_examples
from runner.authoring.validate import problems_of
from runner.base.failure import Failure
from runner.fronts.cli.arguments import add_engine, add_several, add_where
from runner.fronts.cli.output import monitor_for, print_json, say, text
from runner.fronts.cli.selection import chosen, opened_host, to_review


def define_validate(parser: ArgumentParser) -> None:
    parser.add_argument("skill", metavar="SKILL", nargs="*", help="default: every skill on the search path")
    add_where(parser)


def run_validate(arguments: Namespace) -> int:
    with opened_host(arguments) as host:
        skills = to_review(host, arguments.skill)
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


def define_test(parser: ArgumentParser) -> None:
    add_several(parser)
    add_engine(parser)


def run_test(arguments: Namespace) -> int:
    with opened_host(arguments) as host:
        skills = chosen(host, arguments.names)
    runner_for = partial(OneShotRunner, host.catalog.roots, engine=arguments.engine, config=arguments.config)
    rows: list[dict[str, Any]] = []

    def add(name: str, differences: list[str], **more: Any) -> None:
        rows.append({"skill": name, "action": None, "example": None, "trace_id": None, **more, "problems": differences})
        if not arguments.json:
            what = f"{name} {more['action']}, example {more['example']}" if more else name
            say(text("failed", "red") if differences else text("passed", "green"), text(what))
            for line in [*differences, *([f"runner log {more['trace_id']}"] if more and differences else [])]:
                say(text(f"       {line}"))

    for name, _, skill in skills:
        if isinstance(skill, Failure):
            add(name, [skill.error])
        elif not any(action.examples for action in skill.actions.values()) and not arguments.all:
            add(name, ["It declares no examples. Add `examples` to an action in skill.yaml."])
        else:
            for trial in try_examples(skill, runner_for, progress=monitor_for(name).progress):
                trace_id = trial.result.meta["trace_id"]
                add(name, trial.differences, action=trial.action, example=trial.number, trace_id=trace_id)
    if not rows:
        raise Failure("not_found", "No skill declares an example.", "Add `examples` to an action in skill.yaml.")
    if arguments.json:
        print_json(rows)
    return int(any(row["problems"] for row in rows))
