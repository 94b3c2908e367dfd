"""The host that a command line names, and the skills that it chooses there."""

import os
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

from runner.base.failure import Failure
from runner.base.home import Home, bundled
from runner.call.decide.operator_options import with_packages
from runner.call.host import Host, Options
from runner.config.load import restricted
from runner.fronts.cli.output import print_json, say, text
from runner.policy.model import Ceiling
from runner.skill.model import Skill

Row = dict[str, Any]


class Chosen(NamedTuple):
    name: str
    folder: str | None
    skill: Skill | Failure


@contextmanager
def opened_host(arguments: Namespace, unless_restricted: str = "") -> Iterator[Host]:
    """`unless_restricted` names what the command does, if restricted mode does not allow that."""
    given = vars(arguments)
    config, workspace = arguments.config and os.path.abspath(arguments.config), given.get("workspace", ".")
    options = Options(
        given.get("skills", []), os.path.abspath(workspace), given.get("engine"), config, is_command_line=True
    )
    with closing(Host(options, Home.locate())) as host:
        if unless_restricted and host.config.restricted:
            raise restricted(unless_restricted)
        if ceiling := given.get("ceiling"):  # only commands that run nothing take one
            yield Host(options, host.home, host.services, host.config._replace(ceiling=_read_ceiling(ceiling)))
        else:
            yield host


def _read_ceiling(name: str) -> Ceiling:
    from runner.policy.file import parse_ceiling

    ours = {path.stem: path for path in sorted(bundled("policies").glob("ceilings/*.yaml"))}
    try:
        with open(ours.get(name) or os.path.expanduser(name), "rb") as file:
            return parse_ceiling(name, file.read(2**20 + 1))
    except OSError as error:
        problem = f"The ceiling {name} cannot be read: {error.strerror}."
        raise Failure("invalid_params", problem, f"Name a file, or one of {', '.join(ours)}.") from None
    except ValueError as error:
        raise Failure("invalid_params", f"The ceiling cannot be used. {error}", "Correct that file.") from None


def chosen(host: Host, names: list[str], only_runnable: bool = True, with_agents: bool = False) -> list[Chosen]:
    """With no names, every skill on the search path that has an action or is broken."""
    if names:
        return [_found(host, name, name, None) for name in dict.fromkeys(names)]
    return [
        _found(host, each.folder, each.name, each.folder)
        for each in host.catalog.listing(with_agents)
        if not only_runnable or isinstance(each.skill, Failure) or each.skill.actions
    ]


def to_review(host: Host, names: list[str]) -> list[Chosen]:
    """Never none, or a wrong path in CI would pass for ever."""
    if not (skills := chosen(host, names, only_runnable=False)):
        raise Failure("unknown_skill", "No skills were found.", "Name one, or a folder of them with --skills.")
    return skills


def _found(host: Host, reference: str, name: str, folder: str | None) -> Chosen:
    try:
        skill = host.catalog.find(reference)
    except Failure as failure:
        return Chosen(name, folder, failure)
    return Chosen(skill.name, skill.source, with_packages(skill, host.config))


def work_on_each(
    skills: list[Chosen], arguments: Namespace, begin: Callable[[Chosen], Row], work: Callable[[Skill, Row], None]
) -> int:
    """`work` fills in the row that `begin` makes. A failure in `work` does not stop the other skills."""
    rows = []
    for each in skills:
        rows.append(row := begin(each))
        try:
            if isinstance(each.skill, Failure):
                raise each.skill
            work(each.skill, row)
        except Failure as failure:
            row |= {"status": "failed", "error": failure.to_dict()}
            say(text("failed", "red"), text(f"{each.name}: {failure.error}"), to_stderr=True)
            say(text(failure.suggestion), to_stderr=True)
    if arguments.json:
        print_json(rows)
    elif not rows:
        say(text(f"There is no skill to {arguments.command}."))
    return int(any(row["status"] == "failed" for row in rows))
