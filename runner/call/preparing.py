"""What comes before a call: installing what a skill needs, and starting a sandbox ahead of time."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from runner.base.failure import Failure
from runner.base.progress_monitor import Monitor
from runner.call.decide.operator_options import may_reuse, on_terms
from runner.call.decide.permission import is_observed
from runner.call.decide.plan import Job
from runner.call.host import Host
from runner.call.report.report import Report
from runner.call.request import Extras, Request
from runner.call.run.attempt import run_and_settle
from runner.call.run.recipe import setup_for
from runner.call.run.reply import outcome_of
from runner.engine.protocol import Engine
from runner.gateway.access import access_for
from runner.policy.ceiling import limits_within, lowered_to
from runner.policy.grant import work_out_grant
from runner.policy.sensitive import Sensitive
from runner.skill.model import Skill
from runner.staging.state import places_for
from runner.staging.view import View, workspace_roots


def prepare(engine: Engine, skill: Skill, host: Host, monitor: Monitor) -> str:
    return engine.prepare(skill, monitor, partial(run_own, engine, host, monitor))


def run_own(
    engine: Engine,
    host: Host,
    monitor: Monitor,
    folder: Path,
    workspace: Path,
    params: dict[str, Any],
    runtime_for: Callable[[Skill], str],
) -> Any:
    """Runs a skill of the runner's own, which builds a stranger's source package, in a folder made for that."""
    skill, place = host.catalog.find(str(folder)), str(workspace.resolve())
    limits = lowered_to(skill.policy, host.config.ceiling)
    ceiling = host.config.ceiling._replace(read=(".",), write=(".",))
    grant = work_out_grant(skill.policy, ceiling, params, place, Sensitive(place, (), (), [place]))
    job = Job(
        skill,
        skill.action(None),
        params,
        limits,
        grant,
        access_for(skill, host.config, False),
        engine,
        runtime_for(skill),
    )
    request = Request(skill.name)
    return run_and_settle(job, request, host, Report(request), monitor)[0].data


def warm(reference: str, action_name: str | None, host: Host, monitor: Monitor, stays: bool = False) -> None:
    """Leaves a spare ready for the action, or for each of them."""
    skill = on_terms(host.catalog.serving(reference), Extras(), host.config, host.home)
    limits = limits_within(skill.policy, host.config.ceiling)
    host.approvals.require(skill, uses_own_policy=True)
    access = access_for(skill, host.config, is_observed(skill, host.config))
    state = tuple((place, place) for place in places_for(skill.policy.state, skill.snapshot))  # whoever's it will be
    view = View(host.workspace, workspace_roots(host.workspace), elsewhere=state)
    for action in [skill.action(action_name)] if action_name else skill.actions.values():
        engine = host.engines.for_skill(narrowed := skill.for_action(action.name))
        runtime = prepare(engine, narrowed, host, monitor)
        setup = setup_for(engine, runtime, skill, action, limits, view, access, may_reuse(skill, host.config))
        if failed := host.spares.warm(setup, monitor, stays):
            outcome_of(skill, action, failed.transcript, failed.exit_code or 0)


def warm_as_configured(host: Host, monitor: Monitor) -> None:
    """A skill that cannot be warmed says why when it is called."""
    for reference in host.config.warm:
        with suppress(Failure):
            warm(reference, None, host, monitor, stays=True)
