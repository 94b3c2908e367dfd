"""Resolves the lock of a skill's Python packages."""

from functools import partial
from pathlib import Path
from platform import python_version
from typing import TYPE_CHECKING, Any, NoReturn, cast

from runner.base.progress_monitor import Monitor
from runner.call.host import Host
from runner.call.prepare import run_builder
from runner.packages.lock import lock_text
from runner.packages.model import RunInSandbox, Target
from runner.skill.model import Skill

if TYPE_CHECKING:
    from runner.engine.docker.engine import DockerEngine


class _NeedsSandbox(Exception):
    pass


def resolved_lock(skill: Skill, host: Host, monitor: Monitor) -> str:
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
