"""What a plan needs ahead of its run: the skill's packages, and perhaps a sandbox that is ready."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from runner.base.progress_monitor import Monitor
from runner.call.decide.planning import builder_plan, plans_ahead
from runner.call.host import Host
from runner.call.plan import Plan
from runner.call.run.attempt import attempt
from runner.call.run.recipe import recipe_for
from runner.call.run.reply import reply_of
from runner.engine.protocol import Engine
from runner.skill.model import Skill
from runner.staging.state import places_for, resolved
from runner.staging.view import View, usual_roots


def prepare(plan: Plan, host: Host, monitor: Monitor) -> Plan:
    """It takes a plan, so that nothing is downloaded for a call that is not allowed."""
    builder = partial(run_builder, plan.engine, host, monitor)
    return plan._replace(runtime=plan.engine.prepare(plan.skill, monitor, builder))


def run_builder(
    engine: Engine,
    host: Host,
    monitor: Monitor,
    folder: Path,
    workspace: Path,
    params: dict[str, Any],
    runtime_for: Callable[[Skill], str],
) -> Any:
    plan = builder_plan(folder, workspace, params, engine, host)
    outcome = attempt(plan._replace(runtime=runtime_for(plan.skill)), host.services.spares, host.home, monitor)
    if outcome.error:
        raise outcome.error
    return outcome.data


def warm(reference: str, action: str | None, host: Host, monitor: Monitor, stays: bool = False) -> None:
    """Leaves a spare ready for the action, or for each of them. Raises Failure."""
    for plan in plans_ahead(reference, action, host):
        places = places_for(plan.skill.policy.state, plan.skill.snapshot)
        whoevers_state = tuple((place, resolved(place, plan.skill.place)) for place in places)
        view = View(host.workspace, usual_roots(plan.grant), elsewhere=whoevers_state)
        if failed := host.services.spares.warm(recipe_for(prepare(plan, host, monitor), view), monitor, stays):
            reply_of(plan.skill, plan.action, failed.transcript, failed.exit_code or 0)
