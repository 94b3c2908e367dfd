"""runner test"""

from argparse import ArgumentParser, Namespace
from contextlib import closing
from functools import partial
from typing import Any

from runner.api import OneShotRunner
from runner.authoring.examples import try_examples
from runner.base.failure import Failure
from runner.fronts.cli.arguments import add_engine, add_where
from runner.fronts.cli.output import print_json, say, text
from runner.fronts.cli.selection import chosen, host_for, monitor_for


def grammar(parser: ArgumentParser) -> None:
    parser.add_argument("names", metavar="SKILL", nargs="*", help="a name, SOURCE/NAME or a folder")
    parser.add_argument("--all", action="store_true", help="every skill on the search path that has an action")
    add_where(parser)
    add_engine(parser)


def run(arguments: Namespace) -> int:
    with closing(host_for(arguments)) as host:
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
