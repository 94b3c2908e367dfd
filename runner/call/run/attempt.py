"""Leases a sandbox, runs a job in it, and settles the files."""

from contextlib import closing
from functools import partial
from typing import Any

from runner.base.failure import Failure
from runner.base.progress_monitor import Monitor
from runner.call.decide.operator_options import may_reuse, settings_for
from runner.call.decide.plan import Job
from runner.call.host import Host
from runner.call.report.report import Report
from runner.call.request import Request
from runner.call.run.children import Children
from runner.call.run.limit_failures import past_limit
from runner.call.run.recipe import setup_for
from runner.call.run.reply import Outcome, outcome_of, with_dropped, with_ungranted
from runner.call.run.round import Session
from runner.call.run.watchdog import Watchdog
from runner.skill.argv import params_for_guest
from runner.skill.params import check_returned
from runner.staging.apply import apply_changes
from runner.staging.changes import ChangeSet, DiskFull
from runner.staging.review import Review, review
from runner.staging.state import places_for, plan_state, take_state_changes, with_state, with_state_remedy
from runner.staging.view import View, in_sandbox, plan_view


def run_and_settle(
    job: Job, request: Request, host: Host, report: Report, monitor: Monitor, children: Children | None = None
) -> tuple[Outcome, Review]:
    monitor.check()
    skill = job.skill
    places = places_for(skill.policy.state, skill.snapshot)
    state = plan_state(places, skill.snapshot, (skill.source, request.caller.user), host.scope, host.home)
    view = with_state(plan_view(job.grant, job.engine.can_mount, host.home), state)
    reuse = may_reuse(skill, host.config) and not view.mounts
    setup = setup_for(job.engine, job.runtime, skill, job.action, job.limits, view, job.access, reuse)
    message = {
        "workspace": in_sandbox(view.workspace),
        "params": params_for_guest(job.action, job.params),
        "ctx": _context(job, request, host, report),
    }
    with closing(ChangeSet(host.home.state_folder("spool"), job.limits.disk)) as changes:
        with host.spares.lease(setup, request.caller) as session:
            report.session, report.meta["start"] = session, session.start
            session.on_call = children.begin if children else None
            try:
                with session.watched(monitor) as watchdog:
                    watchdog.should_give_way = partial(host.commons.admission.is_in_the_way, job)
                    outcome = _run(job, session, watchdog, view, message, changes, children)
            finally:
                if session.run_use:
                    host.commons.admission.learn(job, *session.run_use)
                if children:
                    children.close()
        check_returned(skill, job.action, outcome.data)
        try:
            kept = take_state_changes(changes, state, job.limits.disk)
        except DiskFull:
            raise past_limit(skill.name, "disk", job.limits) from None
        reviewed = review(changes, job.grant, view)
        accepted, source = reviewed.accepted + kept, changes
        if children and (held := children.parent.held).changes.changes:
            held.add(accepted, changes, reviewed.files)
            accepted, source, reviewed = held.accepted, held.changes, reviewed._replace(files=held.files)
        if accepted:
            monitor.check()
            if request.siblings:
                if not request.dry_run or request.siblings.parent.request.dry_run:  # not if it alone is only observed
                    request.siblings.parent.held.add(accepted, source, reviewed.files)
            elif not request.dry_run:
                apply_changes(accepted, source, view.workspace, host.home)
    return outcome, reviewed


def _run(
    job: Job,
    session: Session,
    watchdog: Watchdog,
    view: View,
    message: dict[str, Any],
    changes: ChangeSet,
    children: Children | None,
) -> Outcome:
    session.do_imports(watchdog)
    if has_run := session.exit_code is None:
        session.run(watchdog, view, job.access, message)
    try:
        outcome = outcome_of(job.skill, job.action, session.transcript, session.exit_code or 0)
    except Failure as failure:
        if children and children.unconfirmed:
            raise children.unconfirmed from None
        if has_run and job.action.kind == "script":
            session.collect(watchdog, view, job.grant, changes, with_content=False)
            with_dropped(failure, changes.file_names(view.workspace))
        with_state_remedy(failure)
        if has_run:
            with_ungranted(failure, job.params, job.grant)
        raise session.ledger.explain(failure, job.access.domains, job.params) from None
    if has_run:
        session.collect(watchdog, view, job.grant, changes, with_content=True)
    return outcome


def _context(job: Job, request: Request, host: Host, report: Report) -> dict[str, Any]:
    facts = {}
    if job.skill.policy.host_facts:
        from runner.call.run.host_facts import gather

        facts = gather(job.skill.policy.host_facts)
    return {
        "trace_id": report.trace_id,
        "traceparent": report.meta.get("traceparent"),
        "caller": request.caller._asdict(),
        "dry_run": request.dry_run,
        "settings": settings_for(job.skill, host.config),
        "host_facts": facts,
    }
