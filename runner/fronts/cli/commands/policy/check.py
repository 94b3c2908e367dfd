"""runner policy check"""

import os
from argparse import ArgumentParser, Namespace
from typing import Any

from runner.base.failure import Failure
from runner.base.paths import shown
from runner.call.host import Host
from runner.catalog.index import index_of
from runner.fronts.cli.arguments import add_skills
from runner.fronts.cli.output import RISK_STYLES, print_json, say, text
from runner.fronts.cli.selection import opened_host, to_review
from runner.policy.model import SEVERITIES
from runner.review.findings import Verdict, judge


def define_check(parser: ArgumentParser) -> None:
    add_skills(parser)
    parser.add_argument("--fail-on", choices=SEVERITIES, default="high", help="exit 1 at or above this (default: high)")
    parser.add_argument("--format", choices=("text", "json", "sarif"), default="text")
    parser.add_argument(
        "--sarif", dest="format", action="store_const", const="sarif", help="the same as --format sarif"
    )


def run_check(arguments: Namespace) -> int:
    with opened_host(arguments) as host:
        verdicts = judge_all(host, arguments.skill)
    failing = SEVERITIES[SEVERITIES.index(arguments.fail_on) :]
    count = sum(not each.waived and each.severity in failing for verdict in verdicts for each in verdict.findings)
    if arguments.format == "sarif":
        from runner.review.sarif import as_sarif

        print_json(as_sarif(verdicts))
    elif arguments.json or arguments.format == "json":
        print_json({"passed": not count, "skills": list(map(_as_json, verdicts))})
    else:
        for verdict in verdicts:
            say(text(verdict.name, "bold"), text(f"{verdict.risk} risk; approval: {verdict.approval}"))
            show_findings(_as_json(verdict)["findings"])
        say(text(f"Skills: {len(verdicts)}. Findings at or above {arguments.fail_on}: {count}."))
    return int(bool(count))


def judge_all(host: Host, names: list[str]) -> list[Verdict]:
    names = [each for name in names for each in _skills_in(name, host)]
    skills = to_review(host, names)
    for _, _, skill in skills:
        if isinstance(skill, Failure) and skill.code == "unknown_skill":
            raise skill
    as_run = (
        each if isinstance(each.skill, Failure) else each._replace(skill=host.grants.added_to(each.skill))
        for each in skills
    )
    return [judge(*each, host.catalog, host.config, host.approvals) for each in as_run]


def _skills_in(name: str, host: Host) -> list[str]:
    """A name that stands for no skill stays as it is, and is reported."""
    try:
        if not os.path.isdir(name) or host.catalog.locate(name) != name:
            return [name]
    except Failure:
        pass
    return list(index_of(os.path.realpath(name), host.home).names) or [name]


def _as_json(verdict: Verdict) -> dict[str, Any]:
    heading = {key: getattr(verdict, key) for key in ("name", "source", "risk", "approval")}
    return heading | {"findings": [finding._asdict() for finding in verdict.findings]}


def show_findings(findings: list[dict[str, Any]], to_stderr: bool = False) -> None:
    for each in findings:
        label = (
            text("  waived", "dim") if each["waived"] else text(f"  {each['severity']}", RISK_STYLES[each["severity"]])
        )
        place = f"{shown(each['file'], os.path.realpath('.'))}:{each['line']}"
        say(label, text(each["id"], "bold"), text(place, "dim"), to_stderr=to_stderr)
        ending = f"Waived: {each['waived']}" if each["waived"] else each["fix"]
        say(text(f"    {' '.join(each['message'].split())}\n    {ending}"), to_stderr=to_stderr)
