"""runner lock"""

import os
from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path
from platform import python_version
from typing import TYPE_CHECKING, Any, NoReturn, cast

from runner.base.failure import Failure
from runner.base.nofollow import replace_file
from runner.base.presence import announce
from runner.base.progress_monitor import Monitor
from runner.call.host import Host
from runner.call.prepare import run_builder
from runner.fronts.cli.arguments import add_engine, add_several
from runner.fronts.cli.output import monitor_for, say, text
from runner.fronts.cli.selection import Chosen, Row, chosen, opened_host, work_on_each
from runner.packages.lock import lock_text, require_current
from runner.packages.lockfile import NAME, is_current
from runner.packages.model import RunInSandbox, Target
from runner.packages.requirements import declared
from runner.skill.model import Skill

if TYPE_CHECKING:
    from runner.engine.docker.engine import DockerEngine


class _NeedsSandbox(Exception):
    pass


def define_lock(parser: ArgumentParser) -> None:
    add_several(parser)
    add_engine(parser)
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--locked", action="store_true", help="write nothing, and fail if a lock is missing or stale")
    either.add_argument("--upgrade", action="store_true", help="resolve again even if the lock is current")


def run_lock(arguments: Namespace) -> int:
    def begin(each: Chosen) -> Row:
        return {"skill": each.name, "status": None, "lock": None, "error": None}

    def work(skill: Skill, row: Row) -> None:
        status, path = _lock(skill, arguments, host)
        row |= {"status": status, "lock": path and str(path)}
        if not arguments.json:
            say(text(status, "green"), text(path or f"{skill.name} needs no packages"))

    with opened_host(arguments) as host:
        announce(host.home)
        return work_on_each(chosen(host, arguments.names), arguments, begin, work)


def _lock(skill: Skill, arguments: Namespace, host: Host) -> tuple[str, Path | None]:
    if skill.needs.lock is None and not declared(skill.needs):
        return "unchanged", None
    overrides = host.catalog.overrides_of(skill.source)
    path = Path(overrides if overrides and os.path.isdir(overrides) else skill.source, NAME)
    if arguments.locked:
        require_current(skill.needs)
    if not arguments.upgrade and is_current(skill.needs):
        return "unchanged", path
    content = _resolved(skill, host, monitor_for(skill.name)).encode()
    if content == skill.needs.lock:
        return "unchanged", path
    try:
        replace_file(path, content)
    except OSError as error:
        remedy = "For a skill that you cannot change, make its folder under `overrides`, and the lock goes there."
        raise Failure("not_permitted", f"{path} cannot be written ({error.strerror}).", remedy) from None
    return "locked", path


def _resolved(skill: Skill, host: Host, monitor: Monitor) -> str:
    """An engine is needed only to learn what a source package requires."""

    def no_sandbox(*_: object) -> NoReturn:
        raise _NeedsSandbox

    try:
        return lock_text(skill.needs, Target(python_version()), host.home, monitor, no_sandbox, skill.python)
    except _NeedsSandbox:
        target, sandbox = _sandbox(skill, host, monitor)
        return lock_text(skill.needs, target, host.home, monitor, sandbox, skill.python)


def _sandbox(skill: Skill, host: Host, monitor: Monitor) -> tuple[Target, RunInSandbox]:
    engine, _ = host.engines.for_skill(skill, host.outside)
    if engine.name == "kubernetes":  # its images are built on Docker
        engine = host.engines.named("docker")
    build = partial(run_builder, engine, host, monitor)
    if engine.name == "docker":
        from runner.images.layers import target_of

        images = cast("DockerEngine", engine).images
        layers = images.layers(images.platform(), monitor)
        system = layers.system_for(skill)
        return target_of(system), layers.sandbox(system, build)

    def natively(folder: Path, workspace: Path, packages: Path | None, params: dict[str, Any]) -> Any:
        return build(folder, workspace, params, lambda _: str(packages or ""))

    return Target(python_version()), natively
