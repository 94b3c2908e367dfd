"""runner build"""

import json
import os
from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from runner.base.failure import Failure
from runner.base.presence import announce
from runner.call.host import Host
from runner.call.prepare import run_builder
from runner.config.load import restricted
from runner.config.names import registry_name
from runner.fronts.cli.arguments import add_several, checked_by
from runner.fronts.cli.output import monitor_for, say, text
from runner.fronts.cli.selection import Chosen, Row, chosen, opened_host, work_on_each
from runner.images import naming
from runner.skill.model import Skill

if TYPE_CHECKING:
    from runner.engine.docker.engine import DockerEngine


def define_build(parser: ArgumentParser) -> None:
    add_several(parser)
    parser.add_argument("--changed-since", metavar="REV", help="only skills that changed since this Git revision")
    parser.add_argument("--list", action="store_true", help="only name the images; needs no daemon")
    parser.add_argument("--locked", action="store_true", help="fail if a lock is missing or stale")
    parser.add_argument("--platform", choices=("linux/amd64", "linux/arm64"), help="default: the daemon's")
    pushing = "push each image as REGISTRY/SKILL:TAG"
    parser.add_argument("--push", metavar="REGISTRY", type=checked_by(registry_name), help=pushing)
    parser.add_argument("--sbom", metavar="DIR", help="write a CycloneDX list of each image's packages here")


def run_build(arguments: Namespace) -> int:
    with opened_host(arguments) as host:
        announce(host.home)
        if host.config.restricted and arguments.push not in (None, host.config.docker.registry):
            raise restricted("a push to another registry than the host config's")
        wanted = chosen(host, arguments.names)
        if arguments.changed_since is not None:
            wanted = _changed(wanted, arguments.changed_since, host)
        if arguments.list:
            return _list(wanted, arguments, host)
        return work_on_each(wanted, arguments, partial(_begun, arguments, host), partial(_build, arguments, host))


def _changed(wanted: list[Chosen], revision: str, host: Host) -> list[Chosen]:
    from runner.images.changes import Changes

    changes = Changes(revision, host.workspace, host.config)
    return [
        each
        for each in wanted
        if each.folder is None or changes.concern(each.folder, host.catalog.overrides_of(each.folder), each.skill)
    ]


def _list(wanted: list[Chosen], arguments: Namespace, host: Host) -> int:
    """A broken skill is listed too, so that its own job fails and the others run."""
    platform, rows = arguments.platform or naming.host_platform(), []
    for each in wanted:
        if isinstance(each.skill, Failure) and each.folder is None:
            raise each.skill
        rows.append(_described(each, platform, arguments, host))
    if arguments.json:
        print(json.dumps(rows))  # on one line, as a job's output must be
    for row in [] if arguments.json else rows:
        say(text(row["skill"], "bold"), text(row["image"] or "(broken)"))
    return 0


def _described(each: Chosen, platform: str, arguments: Namespace, host: Host) -> Row:
    tag = image = None
    if isinstance(each.skill, Skill):
        tag = naming.tag_of(each.skill, host.config.docker, platform, host.home)
        image = naming.reference(arguments.push or naming.LOCAL, each.skill, tag)
    folder = each.folder
    if folder and Path(folder).is_relative_to(host.workspace):  # so that it holds in another checkout
        folder = f"./{Path(folder).relative_to(host.workspace).as_posix()}"
    return {"skill": each.name, "folder": folder, "platform": platform, "tag": tag, "image": image}


def _docker(host: Host) -> "DockerEngine":
    return cast("DockerEngine", host.engines.named("docker"))


def _begun(arguments: Namespace, host: Host, each: Chosen) -> Row:
    """A missing daemon shows here, and so stops the whole command."""
    images = _docker(host).images
    described = _described(each, arguments.platform or images.platform(), arguments, host)
    return described | dict.fromkeys(("status", "id", "digest", "sbom", "error"))


def _build(arguments: Namespace, host: Host, skill: Skill, report: Row) -> None:
    engine, monitor, platform = _docker(host), monitor_for(skill.name), report["platform"]
    if arguments.locked:
        from runner.packages.lock import require_current

        require_current(skill.needs)
    present = engine.images.built(skill, platform)
    image = present or engine.images.build(skill, platform, monitor, partial(run_builder, engine, host, monitor))
    report |= {"status": "unchanged" if present else "built", "id": image.id}
    if arguments.sbom:
        from runner.images.sbom import bill_of_materials

        named, limits = image._replace(name=report["image"]), host.config.docker.build_limits
        document = bill_of_materials(engine.daemon, host.home, skill, named, limits, monitor)
        name = image.name.rpartition("/")[2].replace(":", "-")
        report["sbom"] = _save(document, os.path.join(arguments.sbom, f"{name}.cdx.json"))
    if arguments.push:
        from runner.images.registry import publish

        report["digest"] = publish(engine.daemon, image, report["image"], monitor)
    if not arguments.json:
        pushed = [text(f"pushed as {report['digest']}")] if report["digest"] else []
        say(text(report["status"], "green"), text(report["image"]), *pushed)


def _save(document: dict[str, Any], path: str) -> str:
    try:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(json.dumps(document, indent=2) + "\n")
    except OSError as error:
        problem = f"{path} cannot be written ({error.strerror})."
        raise Failure("invalid_params", problem, "Give --sbom a folder that you can write.") from None
    return path
