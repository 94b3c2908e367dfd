"""runner publish"""

import re
import shlex
from argparse import ArgumentParser, Namespace

from runner.base.failure import Failure
from runner.base.source_url import SourceUrl
from runner.base.words import clipped, listed
from runner.catalog.installs.choose import read_url
from runner.catalog.sources.s3.archive import Label
from runner.catalog.sources.s3.offer import offer_of
from runner.catalog.sources.s3.publishing import publish
from runner.fronts.cli.arguments import add_skill
from runner.fronts.cli.output import print_json, print_line
from runner.fronts.cli.proposals import line
from runner.fronts.cli.selection import opened_host


def define_publish(parser: ArgumentParser) -> None:
    add_skill(parser)
    parser.add_argument("--to", metavar="s3://BUCKET[/PREFIX]", required=True, help="where to put it")


def run_publish(arguments: Namespace) -> int:
    with opened_host(arguments, unless_restricted="`runner publish`") as host:
        label, packing, notes = offer_of(arguments.skill, host.catalog, host.config)
        url, left_out = _address(label, arguments.to), packing.left_out()
        digest, changed = publish(url, label, packing.members())
    source = url._replace(ref=digest).spelt
    if arguments.json:
        release = {"name": label.name, "version": label.version, "digest": digest, "source": source}
        print_json(release | {"changed": changed, "left_out": left_out, "notes": notes})
    else:
        for note in [f"Left out: {listed(left_out, 50)}."] * bool(left_out) + notes:
            line(note, "yellow", to_stderr=True)
        line(f"{'Published' if changed else 'Already published'}: {label.name} {label.version}. Install it with:")
        print_line(f"runner install {shlex.quote(source)}")
    return 0


def _address(label: Label, given: str) -> SourceUrl:
    if not given.lower().startswith("s3://") or "#" in given:
        raise Failure(
            "invalid_params", "--to takes a bucket, with no #NAME.", "Give s3://BUCKET or s3://BUCKET/PREFIX."
        )
    if not (label.name.isprintable() and re.fullmatch(r"\w[^:/\\]{0,127}", label.name)):
        advice = "Start it with a letter or a digit, use no colon or slash, and at most 128 characters."
        raise Failure("invalid_skill", f"{clipped(label.name)!r} cannot be the name of a folder.", advice)
    return read_url(given)[0]._replace(path=label.name, ref=label.version)
