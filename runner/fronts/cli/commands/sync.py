"""runner sync"""

from argparse import ArgumentParser, Namespace

from runner.base.presence import announce
from runner.base.words import counted
from runner.catalog.installs.installed import InstalledSkills, open_installed
from runner.fronts.cli.arguments import add_engine
from runner.fronts.cli.output import monitor_for, print_json
from runner.fronts.cli.proposals import WAITING, confirm, line, will_be_read
from runner.fronts.cli.selection import opened_host
from runner.fronts.cli.team import show_plan, show_standing
from runner.team.drift import differences
from runner.team.file import TeamFile
from runner.team.plan import Plan, plan_for
from runner.team.readiness import install_ahead, skills_of, standing_of


def define_sync(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the team file")
    parser.add_argument("--check", action="store_true", help="change nothing, and exit with 1 if this machine differs")
    parser.add_argument("--yes", action="store_true", help="do not ask")
    add_engine(parser)


def run_sync(arguments: Namespace) -> int:
    with opened_host(arguments, unless_restricted="`runner sync`") as host:
        team = TeamFile(arguments.file, host.home)
        if arguments.check:
            return _check(team, InstalledSkills(host.config, host.home), arguments.json)
        announce(host.home)
        with open_installed(host.config, host.home, WAITING) as installed:
            plan = Plan(installed, [], [], [], [])
            if found := differences(team, installed):
                plan = plan_for(team, found, installed, host.catalog.listing())
            if plan.drift:
                if will_be_read(arguments):
                    show_plan(plan, arguments)
                confirm(arguments, f"Make this machine as {team.given} says?", plan.to_dict())
            skills = skills_of(team, host, plan.draft if found else None)
            notes = install_ahead(skills, host, monitor_for)
            if found:
                installed.become(plan.draft)
                skills = skills_of(team, host)
            waiting, more = standing_of(skills, host)
    notes += more
    if arguments.json:
        outcome = {"changed": bool(plan.drift), "needs_approval": waiting, "notes": plan.notes + notes}
        print_json(plan.to_dict() | outcome)
    else:
        line(f"{'Synced' if plan.drift else 'In sync already'}: {counted(len(team.entries), 'skill')} of {team.given}.")
        show_standing(team, waiting, notes)
    return 0


def _check(team: TeamFile, installed: InstalledSkills, wants_json: bool) -> int:
    drift = [each.to_dict() for each in differences(team, installed) if each.kind != "claim"]
    if wants_json:
        print_json({"in_sync": not drift, "drift": drift})
    else:
        for each in drift:
            line(each["message"])
        line(f"This machine {'differs from' if drift else 'is in sync with'} {team.given}.")
    return int(bool(drift))
