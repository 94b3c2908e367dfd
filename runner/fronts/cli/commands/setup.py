"""runner setup"""

import os
import shutil
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from runner.base.failure import Failure
from runner.base.home import Home
from runner.base.words import counted, listed
from runner.config.load import load_config, restricted
from runner.engine.protocol import Check
from runner.fronts.agents.setup.agents import AGENTS, Agent, Codex
from runner.fronts.agents.setup.hook_lines import this_runner
from runner.fronts.agents.setup.plan import DEFAULT_POLICY, Plan
from runner.fronts.agents.setup.proof import prove, rows_of_default_policy, where_set_up
from runner.fronts.agents.setup.skills import default_policy, skills_found
from runner.fronts.agents.tickets import quoted
from runner.fronts.cli.output import agrees, print_json, say, show_checks, text
from runner.fronts.cli.selection import opened_host

_OF_LINES = {"+": "green", "-": "red", "@": "dim"}
_HELD = {
    "default": "with the default policy",
    "excepted": "under `agents.except`, whose commands are left as they are",
}


def define_setup(parser: ArgumentParser) -> None:
    parser.add_argument("agent", nargs="?", choices=AGENTS, help="default: each that is installed")
    parser.add_argument("--project", action="store_true", help="use this folder's settings, and not the user's")
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--check", action="store_true", help="exit with 1 unless the hook is in place and working")
    instead.add_argument("--remove", action="store_true", help="put the settings back")
    parser.add_argument("--yes", action="store_true", help="do not ask")
    parser.set_defaults(refuse=parser.error)


def run_setup(arguments: Namespace) -> int:
    if arguments.config:
        arguments.refuse("an agent's commands get the host config in the runner's home, so --config has no effect")
    project = Path.cwd() if arguments.project else None
    agents = [kind(project) for name, kind in AGENTS.items() if arguments.agent in (None, name)]
    if arguments.remove:
        return _remove(agents, arguments)
    if not (arguments.agent or (agents := [agent for agent in agents if agent.is_installed])):
        names = listed([kind.title for kind in AGENTS.values()])
        advice = "Install one, or name the one whose settings are meant, as in `runner setup claude-code`."
        raise Failure("not_found", f"None of {names} was found.", advice, fix_by="operator")
    return (_check if arguments.check else _set_up)(agents, arguments)


def _set_up(agents: list[Agent], arguments: Namespace) -> int:
    with opened_host(arguments, unless_restricted="setting up an agent") as host:
        plan, runner = Plan(host.home), this_runner()
        if agents[1:] and not shutil.which(Codex.program) and any(isinstance(each, Codex) for each in agents):
            agents = [each for each in agents if not isinstance(each, Codex)]
            plan.notes.append("Codex is NOT set up: it has settings here, but `codex` is not on PATH.")
        for agent in agents:
            plan.set_up(agent, runner)
        policy = default_policy(host, DEFAULT_POLICY if plan.choose_a_default_policy() else "")
        plan.notes += _cautions(runner, agents, arguments.project)
        told = {"agents": {agent.name: agent.effects for agent in agents}, "default_policy": policy}
        report = _report(plan) | told | {"skills": skills_found(host)}
    if not (arguments.json and arguments.yes):
        _show(report)
    _carry_out(plan, f"Set up {listed([agent.title for agent in agents])}?", arguments)
    checks = [row for agent in agents for row in prove(agent, Path.cwd(), host.home)]
    works = _conclude(report, checks, arguments.json)
    if not arguments.json:
        done = "Start the agent anew. `runner setup --remove` puts things back."
        say(text(done if plan.changes else "Nothing had to change."))
    return int(not works)


def _cautions(runner: str, agents: list[Agent], is_for_a_project: bool) -> list[str]:
    is_exempted = any(agent.exemptions or agent.own_files(runner) for agent in agents)
    cautions = {
        f"A shell needs quotes around {runner}, and an agent exempts no such program from its own sandbox. With that "
        "sandbox on, routed commands will fail. Link the runner at a plain path, and run setup through the link.": (
            is_exempted and quoted(runner) != runner
        ),
        "RUNNER_HOME is set here. The hook takes it from the agent's environment, so set it wherever the agent "
        "starts, or its commands will go by another host config.": os.environ.get("RUNNER_HOME"),
        "The project's files now name this machine's runner. Keep them out of version control, since the hook blocks "
        "every command where that is missing.": is_for_a_project,
        f"{runner} lies in a cache, and the hook blocks every command once that is cleaned. Install the runner for "
        "good, as `uv tool install` does.": "/uv/archive-v" in runner or "/pipx/.cache/" in runner,
    }
    return [caution for caution, applies in cautions.items() if applies]


def _remove(agents: list[Agent], arguments: Namespace) -> int:
    """It must work when the host config is what is broken, so it opens no host."""
    if _is_restricted(home := Home.locate()):
        raise restricted("removing an agent's hook")
    plan = Plan(home)
    plan.remove(agents)
    report = _report(plan)
    if not (arguments.json and arguments.yes):
        _show(report)
    _carry_out(plan, "Put these back, so that skills' commands run outside the runner again?", arguments)
    if arguments.json:
        print_json(report)
    else:
        say(text("Removed. Start the agent anew." if plan.changes else "There was nothing to remove."))
    return 0


def _is_restricted(home: Home) -> bool:
    try:
        return load_config(home).restricted
    except Failure:
        return False


def _check(agents: list[Agent], arguments: Namespace) -> int:
    here = Path.cwd()
    if not arguments.project:
        agents = [each for agent in agents for each in where_set_up(agent, here) or [agent]]
    with opened_host(arguments) as host:
        checks = [row for agent in agents for row in prove(agent, here, host.home)]
        checks += rows_of_default_policy(host) if any(check.state == "ok" for check in checks) else []
    return int(not _conclude({}, checks, arguments.json))


def _carry_out(plan: Plan, question: str, arguments: Namespace) -> None:
    if plan.changes and not (arguments.yes or agrees(question)):
        advice = "Answer yes at a terminal, or pass --yes."
        raise Failure("confirmation_required", "Nothing was changed.", advice, fix_by="operator")
    plan.carry_out()


def _conclude(report: dict[str, Any], checks: list[Check], wants_json: bool) -> bool:
    works = all(check.state != "failed" for check in checks)
    if wants_json:
        print_json(report | {"works": works, "checks": [check._asdict() for check in checks]})
    else:
        show_checks(checks)
    return works


def _report(plan: Plan) -> dict[str, Any]:
    changes = [
        {"path": str(each.path), "diff": each.diff(), "backup": (at := plan.backups.get(each.path)) and str(at)}
        for each in plan.changes
    ]
    return {"changes": changes, "notes": plan.notes}


def _show(report: dict[str, Any]) -> None:
    """The words come last, where the question is."""
    for change in report["changes"]:
        for line in change["diff"].removesuffix("\n").split("\n"):
            _tell(line, _OF_LINES.get(line[:1], ""))
        _tell(f"A backup goes to {change['backup']}\n" if change["backup"] else "", "dim")
    if report["changes"] and "agents" in report:
        _show_skills(report["default_policy"], report["skills"])
        for name, effects in report["agents"].items():
            _tell(f"{AGENTS[name].title} will run skills' commands in the runner's sandboxes.", "bold")
            _tell("".join(f"  {effect}\n" for effect in effects))
    for note in report["notes"]:
        _tell(note, "yellow")


def _show_skills(default: dict[str, Any], skills: list[dict[str, Any]]) -> None:
    _tell(f"A skill that brings no policy gets the default policy, {default['name']}.", "bold")
    _show_policy(default, "  ")
    _tell("  It gets no other file of yours, no host and no secret beyond that, unless you grant it.")
    if default["is_new"]:
        _tell("  This holds under `runner exec`, `mcp` and `serve` too, where such a skill had `offline` until now.")
    _tell(f"\n{counted(len(skills), 'skill')} found.", "bold")
    for kind, words in _HELD.items():
        if names := [each["name"] for each in skills if each["policy"] == kind]:
            _tell(f"  {len(names)} {words}: {listed(names, 30)}")
    for each in skills:
        for words in each.get("granted", ()):
            _tell(f"  {each['name']} has a grant to {words}.")
    for each in (each for each in skills if each["policy"] not in _HELD):
        standing = "brings its own policy" if each["policy"] == "own" else "is broken"
        _tell(f"  {each['name']} {standing} ({each['source']})")
        _show_policy(each, "    ")
    _tell(
        "  Any other folder with a SKILL.md counts too, and no command can change one. "
        "List the folders of skills that you write under `agents.except` in the host config."
    )
    _tell("")


def _show_policy(policy: dict[str, Any], indent: str) -> None:
    for words in policy.get("can", ()):
        _tell(f"{indent}It can {words}.")
    if policy["refused"]:
        _tell(f"{indent}Its commands will be refused. {policy['refused']}", "yellow")


def _tell(line: str, style: str = "") -> None:
    say(text(line, style), to_stderr=True)
