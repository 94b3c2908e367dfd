"""runner build"""

import json
import os
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from runner.base.failure import Failure
from runner.base.presence import announce
from runner.call.host import Host
from runner.call.preparing import run_own
from runner.config.load import restricted
from runner.config.references import registry_name
from runner.fronts.cli.arguments import add_several
from runner.fronts.cli.output import print_json, say, text
from runner.fronts.cli.selection import Chosen, chosen, host_for, monitor_for, show_failed
from runner.images import naming
from runner.skill.model import Skill

if TYPE_CHECKING:
    from runner.engine.docker.engine import DockerEngine


def grammar(parser: ArgumentParser) -> None:
    add_several(parser)
    parser.add_argument("--changed-since", metavar="REV", help="only skills that changed since this Git revision")
    parser.add_argument("--list", action="store_true", help="only name the images; needs no daemon")
    parser.add_argument("--locked", action="store_true", help="fail if a lock is missing or stale")
    parser.add_argument("--platform", choices=("linux/amd64", "linux/arm64"), help="default: the daemon's")
    parser.add_argument("--push", metavar="REGISTRY", type=_registry, help="push each image as REGISTRY/SKILL:TAG")
    parser.add_argument("--sbom", metavar="DIR", help="write a CycloneDX list of each image's packages here")


def _registry(text: str) -> str:
    try:
        return registry_name(text)
    except ValueError as error:
        raise ArgumentTypeError(error) from None


def run(arguments: Namespace) -> int:
    with closing(host_for(arguments)) as host:
        announce(host.home)
        if host.config.restricted and arguments.push not in (None, host.config.docker.registry):
            raise restricted("a push to another registry than the host config's")
        wanted = chosen(host, arguments.names)
        if arguments.changed_since is not None:
            wanted = _changed(wanted, arguments.changed_since, host)
        if arguments.list:
            return _list(wanted, arguments, host)
        reports = [_attempt(each, arguments, host) for each in wanted]
    if arguments.json:
        print_json(reports)
    elif not reports:
        say(text("There is no skill to build."))
    return int(any(report["status"] == "failed" for report in reports))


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
    for name, folder, skill in wanted:
        if isinstance(skill, Failure) and folder is None:
            raise skill
        rows.append(_described(Chosen(name, folder, skill), platform, arguments, host))
    if arguments.json:
        print(json.dumps(rows))  # on one line, as a job's output must be
    for row in [] if arguments.json else rows:
        say(text(row["skill"], "bold"), text(row["image"] or "(broken)"))
    return 0


def _described(each: Chosen, platform: str | None, arguments: Namespace, host: Host) -> dict[str, Any]:
    tag = image = None
    if isinstance(each.skill, Skill) and platform:
        tag = naming.tag_of(each.skill, host.config.docker, platform, host.home)
        image = naming.reference(arguments.push or naming.LOCAL, each.skill, tag)
    folder = each.folder
    if folder and Path(folder).is_relative_to(host.workspace):  # so that it holds in another checkout
        folder = f"./{Path(folder).relative_to(host.workspace).as_posix()}"
    return {"skill": each.name, "folder": folder, "platform": platform, "tag": tag, "image": image}


def _attempt(each: Chosen, arguments: Namespace, host: Host) -> dict[str, Any]:
    """One skill's failure does not stop the rest. A missing daemon does."""
    engine = cast("DockerEngine", host.engines.named("docker"))
    platform = arguments.platform or engine.images.platform()
    report = _described(each, platform, arguments, host) | dict.fromkeys(("status", "id", "digest", "sbom", "error"))
    try:
        if isinstance(each.skill, Failure):
            raise each.skill
        _build(each.skill, report, arguments, host, engine)
    except Failure as failure:
        report |= {"status": "failed", "error": failure.to_dict()}
        show_failed(each.name, failure)
    else:
        if not arguments.json:
            pushed = [text(f"pushed as {report['digest']}")] if report["digest"] else []
            say(text(report["status"], "green"), text(report["image"]), *pushed)
    return report


def _build(skill: Skill, report: dict[str, Any], arguments: Namespace, host: Host, engine: "DockerEngine") -> None:
    monitor, platform = monitor_for(skill.name), report["platform"]
    if arguments.locked:
        from runner.packages.lock import require_current

        require_current(skill.needs)
    present = engine.images.built(skill, platform)
    image = present or engine.images.build(skill, platform, monitor, partial(run_own, engine, host, monitor))
    report |= {"status": "unchanged" if present else "built", "id": image.id}
    if arguments.sbom:
        from runner.images.sbom import bill_of_materials

        document = bill_of_materials(engine.daemon, host.home, skill, image._replace(name=report["image"]), monitor)
        name = image.name.rpartition("/")[2].replace(":", "-")
        report["sbom"] = _save(document, os.path.join(arguments.sbom, f"{name}.cdx.json"))
    if arguments.push:
        from runner.images.registry import publish

        report["digest"] = publish(engine.daemon, image, report["image"], monitor)


def _save(document: dict[str, Any], path: str) -> str:
    try:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(json.dumps(document, indent=2) + "\n")
    except OSError as error:
        problem = f"{path} cannot be written ({error.strerror})."
        raise Failure("invalid_params", problem, "Give --sbom a folder that you can write.") from None
    return path
