"""runner policy report"""

import sys
import time
from argparse import ArgumentParser, Namespace
from contextlib import closing
from pathlib import Path

from runner import __version__
from runner.base.failure import Failure
from runner.fronts.cli.commands.policy import add_skills, reviewing_host
from runner.fronts.cli.commands.policy.check import judge_all
from runner.fronts.cli.output import print_json, say, text
from runner.review.page import as_page

USUAL_NAME = "policy-report.html"


def grammar(parser: ArgumentParser) -> None:
    add_skills(parser)
    parser.add_argument("-o", "--output", metavar="FILE", help=f"default: stdout if that is a pipe, else {USUAL_NAME}")


def run(arguments: Namespace) -> int:
    with closing(reviewing_host(arguments)) as host:
        verdicts = judge_all(host, arguments.skill)
    made = (
        f"Made on {time.strftime('%Y-%m-%d at %H:%M UTC', time.gmtime())} by Skill Runner {__version__}, "
        f"under {arguments.ceiling or 'the ceiling of the host config'}, with approval: {host.config.approval}."
    )
    page = as_page(verdicts, host.config.ceiling, made).encode()
    if not (arguments.output or arguments.json or sys.stdout.isatty()):
        sys.stdout.buffer.write(page)
        return 0
    path = Path(arguments.output or USUAL_NAME)
    try:
        path.write_bytes(page)
    except OSError as error:
        raise Failure("invalid_params", f"{path} cannot be written: {error.strerror}.", "Name another file.") from None
    print_json({"path": str(path), "skills": len(verdicts)}) if arguments.json else say(text(f"Wrote {path}."))
    return 0
