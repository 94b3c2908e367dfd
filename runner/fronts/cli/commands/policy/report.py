"""runner policy report: what `check` and `explain` say of each skill, as one page."""

import sys
import time
from argparse import ArgumentParser, Namespace
from pathlib import Path

from runner import __version__
from runner.base.failure import Failure
from runner.call.host import Host
from runner.fronts.cli.arguments import add_skills
from runner.fronts.cli.commands.policy.check import judge_all
from runner.fronts.cli.commands.policy.explain import sentences_about
from runner.fronts.cli.output import show_outcome
from runner.fronts.cli.selection import opened_host
from runner.review.findings import Verdict
from runner.review.page import Entry, as_page
from runner.review.reach import rights_of

USUAL_REPORT = "policy-report.html"


def define_report(parser: ArgumentParser) -> None:
    add_skills(parser)
    purpose = f"default: stdout if that is a pipe, else {USUAL_REPORT}"
    parser.add_argument("-o", "--output", metavar="FILE", help=purpose)


def run_report(arguments: Namespace) -> int:
    with opened_host(arguments) as host:
        entries = [_entry(each, host) for each in judge_all(host, arguments.skill)]
    made = (
        f"Made on {time.strftime('%Y-%m-%d at %H:%M UTC', time.gmtime())} by Skill Runner {__version__}, "
        f"under {arguments.ceiling or 'the ceiling of the host config'}, with approval: {host.config.approval}."
    )
    page = as_page(entries, host.config, made).encode()
    if not (arguments.output or arguments.json or sys.stdout.isatty()):
        sys.stdout.buffer.write(page)
        return 0
    path = Path(arguments.output or USUAL_REPORT)
    try:
        path.write_bytes(page)
    except OSError as error:
        raise Failure("invalid_params", f"{path} cannot be written: {error.strerror}.", "Name another file.") from None
    show_outcome({"path": str(path), "skills": len(entries)}, f"Wrote {path}.", arguments.json)
    return 0


def _entry(verdict: Verdict, host: Host) -> Entry:
    if not (skill := verdict.skill):
        return Entry(verdict, [], [])
    sentences = [words for _, words, _ in sentences_about(skill, host)]
    return Entry(verdict, rights_of(skill, skill.policy, host.catalog.callee), sentences)
