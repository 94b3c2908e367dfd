"""What the commands that work on several skills share."""

import os
from argparse import Namespace
from typing import NamedTuple

from runner.base.failure import Failure
from runner.base.home import Home
from runner.base.progress_monitor import Monitor
from runner.call.decide.operator_options import with_packages
from runner.call.host import Host, Options
from runner.fronts.cli.output import say, text
from runner.skill.model import Skill


class Chosen(NamedTuple):
    name: str
    folder: str | None
    skill: Skill | Failure


def host_for(arguments: Namespace) -> Host:
    config = arguments.config and os.path.abspath(arguments.config)
    engine = getattr(arguments, "engine", None)
    return Host(Options(arguments.skills, os.path.abspath(arguments.workspace), engine, config), Home.locate())


def chosen(host: Host, names: list[str], only_runnable: bool = True) -> list[Chosen]:
    """With no names, every skill on the search path that has an action or is broken."""
    if names:
        return [_found(host, name, name, None) for name in dict.fromkeys(names)]
    listing = [
        each
        for each in host.catalog.listing()
        if not only_runnable or isinstance(each.skill, Failure) or each.skill.actions
    ]
    return [_found(host, each.folder, each.name, each.folder) for each in listing]


def _found(host: Host, reference: str, name: str, folder: str | None) -> Chosen:
    try:
        skill = host.catalog.find(reference)
    except Failure as failure:
        return Chosen(name, folder, failure)
    return Chosen(skill.name, skill.source, with_packages(skill, host.config))


def monitor_for(name: str) -> Monitor:
    return Monitor(lambda line: say(text(f"{name}:", "dim"), text(line), to_stderr=True))


def show_failed(name: str, failure: Failure) -> None:
    say(text("failed", "red"), text(f"{name}: {failure.error}"), to_stderr=True)
    say(text(failure.suggestion), to_stderr=True)
