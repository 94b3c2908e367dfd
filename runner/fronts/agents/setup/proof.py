"""Whether an agent's hook is in place, trusted and working."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from runner.base.failure import Failure
from runner.base.home import Home
from runner.base.words import clipped
from runner.call.host import Host
from runner.engine.protocol import Check
from runner.fronts.agents import stored
from runner.fronts.agents.hook import PATIENCE_SECONDS
from runner.fronts.agents.python_path import refuse_imports_from
from runner.fronts.agents.setup import entries
from runner.fronts.agents.setup.agents import AGENTS, Agent, Obstacle
from runner.fronts.agents.setup.changes import content_of
from runner.fronts.agents.setup.documents import Document
from runner.fronts.agents.setup.hook_lines import routed_prefix, runner_in, this_runner
from runner.fronts.agents.setup.skills import default_policy
from runner.fronts.agents.tickets import quoted
from runner.policy.grant import is_too_broad


def rows_for_doctor(host: Host) -> list[Check]:
    rows, folder = [], Path(host.workspace)
    for agent in (kind() for kind in AGENTS.values()):
        if in_use := where_set_up(agent, folder):
            rows += [row for each in in_use for row in prove(each, folder, host.home)]
        elif agent.is_installed:
            rows += [row._replace(state="warning") for row in prove(agent, folder, host.home)]
    return rows + (rows_of_default_policy(host) if any(row.state == "ok" for row in rows) else [])


def rows_of_default_policy(host: Host) -> list[Check]:
    if not (policy := default_policy(host))["refused"]:
        return []
    found = f"under {policy['name']}, the commands of a skill that brings no policy are refused. {policy['refused']}"
    return [Check("default policy", "warning", found, f"See `default_policy` in {host.config.path}.")]


def where_set_up(agent: Agent, folder: Path) -> list[Agent]:
    """Of the user's settings and those of the project in `folder`."""
    both = {os.path.realpath(each.settings): each for each in (type(agent)(folder), type(agent)())}
    return [each for each in reversed(both.values()) if entries.has_the_hook(each)]


def prove(agent: Agent, folder: Path, home: Home) -> list[Check]:
    """For the agent as it would start in `folder`."""
    try:
        obstacles = list(_obstacles(agent, folder, home))
    except Failure as failure:
        obstacles = [Obstacle(failure.error, failure.suggestion.removeprefix("Nothing was changed. "))]
    failed = [Check(agent.title, "failed", *each) for each in obstacles]
    return failed or [Check(agent.title, "ok", f"the hook in {agent.settings} routes a skill's commands")]


def _obstacles(agent: Agent, folder: Path, home: Home) -> Iterator[Obstacle]:
    document, again = agent.document(), f"Run `{agent.command}`."
    if not (hooks := entries.our_hooks(agent, document)):
        yield Obstacle("not set up, so its skills' commands run outside the runner", again)
    elif not _is_same_file(called := runner_in(document.get(hooks[0]), agent.name), this_runner()):
        # It is not tried, since a project's settings may be a stranger's.
        what = "is another runner than this one" if os.path.exists(called) else "is gone"
        yield Obstacle(f"the hook in {agent.settings} calls {called}, which {what}", again)
    elif outdated := _outdated(agent, document, called):
        yield Obstacle(f"{outdated} is not as setup would leave it", f"Run `{agent.command}`, which shows how.")
    else:
        if not is_too_broad(str(folder)):  # no agent works there
            refuse_imports_from(str(folder), os.environ)
        yield from agent.obstacles(folder)
        if problem := _why_no_rewrite(agent, called, home):
            yield Obstacle(f"the hook did not route a trial command: {problem}", "Install the runner again.")


def _is_same_file(called: str, runner: str) -> bool:
    return os.path.isabs(called) and os.path.exists(called) and os.path.realpath(called) == os.path.realpath(runner)


def _outdated(agent: Agent, document: Document, runner: str) -> Path | None:
    content = document.content
    entries.put_in(agent, document, runner)
    for at, value in agent.values.items():
        document.set(at, value)
    if document.content != content or (document.has_bom and not agent.reads_a_bom):
        return agent.settings
    return next((path for path, wanted in agent.own_files(runner).items() if content_of(path) != wanted), None)


def _why_no_rewrite(agent: Agent, runner: str, home: Home) -> str:
    """Calls the hook as the agent would, before a command that names a skill's file."""
    with tempfile.TemporaryDirectory(dir=home.state_folder("setup")) as scratch:
        (skill := Path(scratch, "skills/trial")).mkdir(parents=True)
        for name in ("SKILL.md", "trial.sh"):
            (skill / name).touch()
        event = {
            "hook_event_name": agent.events[0].event,
            "session_id": os.path.basename(scratch),
            "cwd": scratch,
            "tool_name": agent.shell_tool,
            "tool_input": {"command": f"sh {quoted(str(skill / 'trial.sh'))}"},
        }
        try:
            ended = subprocess.run(
                ["/bin/sh", "-c", agent.hook(runner, agent.events[0])["command"]],
                input=json.dumps(event),
                capture_output=True,
                text=True,
                errors="replace",
                cwd=scratch,
                timeout=2 * PATIENCE_SECONDS,
            )
        except subprocess.TimeoutExpired:
            return "it gave no answer"
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        answer = json.loads(ended.stdout)["hookSpecificOutput"]
        command = (answer.get("updatedInput") or answer["tool_input"])["command"]
        if ended.returncode == 0 and command.startswith(prefix := routed_prefix(runner)):
            Path(stored.place("tickets", command.removeprefix(prefix).split()[0])).unlink(missing_ok=True)
            return ""
    return clipped(" ".join((ended.stdout + ended.stderr).split()), 400) or "it left the command as it was"
