"""runner publish"""

import shlex
from argparse import ArgumentParser, Namespace

from runner.base.failure import Failure
from runner.base.source_url import SourceUrl, is_version
from runner.base.words import listed
from runner.call.host import Host
from runner.catalog.catalog import Catalog
from runner.catalog.installs.choose import read_url
from runner.catalog.releases import WORKING, Releases
from runner.catalog.sources.s3.archive import Label
from runner.catalog.sources.s3.packing import Packing
from runner.catalog.sources.s3.publishing import publish
from runner.fronts.cli.arguments import add_skill
from runner.fronts.cli.output import print_json, print_line
from runner.fronts.cli.proposals import line
from runner.fronts.cli.selection import opened_host
from runner.skill.model import Skill


def define_publish(parser: ArgumentParser) -> None:
    add_skill(parser)
    parser.add_argument("--to", metavar="s3://BUCKET[/PREFIX]", required=True, help="where to put it")


def run_publish(arguments: Namespace) -> int:
    with opened_host(arguments, unless_restricted="`runner publish`") as host:
        skill = _release(host, arguments.skill)
        url, packing = _address(skill, arguments.to), Packing(skill)
        left_out, notes = packing.left_out(), _notes(skill, host)
        digest, changed = publish(url, Label(skill.name, str(url.ref), packing.skill_folder), packing.members())
    source = url._replace(ref=digest).spelt
    if arguments.json:
        release = {"name": skill.name, "version": url.ref, "digest": digest, "source": source}
        print_json(release | {"changed": changed, "left_out": left_out, "notes": notes})
    else:
        for note in [f"Left out: {listed(left_out, 50)}."] * bool(left_out) + notes:
            line(note, "yellow", to_stderr=True)
        line(f"{'Published' if changed else 'Already published'}: {skill.name} {url.ref}. Install it with:")
        print_line(f"runner install {shlex.quote(source)}")
    return 0


def _release(host: Host, reference: str) -> Skill:
    """The release of that version if there is one, and else the folder."""
    source, version = host.catalog.split(reference)
    catalog = Catalog([], host.config, host.home)  # with no workspace or approval that could cost it its plugin
    version = version or catalog.working(source).version
    if not (version and is_version(version)) or version == WORKING:
        advice = "Give it one in skill.yaml, as in `version: 1.0.0`."
        raise Failure("invalid_params", f"{reference} has no version to publish.", advice, fix_by="author")
    Releases(source, host.home).require_offered(version)
    if (skill := catalog.find(f"{source}@{version}")).plugin_note:
        raise Failure("invalid_skill", f"{skill.name} is not published. {skill.plugin_note}", "Move files out of it.")
    return skill


def _address(skill: Skill, given: str) -> SourceUrl:
    if not given.lower().startswith("s3://") or "#" in given:
        raise Failure(
            "invalid_params", "--to takes a bucket, with no #NAME.", "Give s3://BUCKET or s3://BUCKET/PREFIX."
        )
    if ":" in skill.name:
        raise Failure("invalid_skill", f"'{skill.name}' cannot be the name of a folder.", "Take the colon out of it.")
    return read_url(given)[0]._replace(path=skill.name, ref=skill.version)


def _notes(skill: Skill, host: Host) -> list[str]:
    notes = [f"The bundle has the whole plugin in {skill.plugin.source}."] if skill.plugin else []
    if skill.is_release:
        notes.append(f"It is {skill.version} as it was released, without later edits to its folder.")
    elif overridden := host.catalog.overridden_in(skill.source):
        notes.append(f"It has your overrides in place of its own files: {listed(overridden)}.")
    return notes
