"""The way of a call."""

from collections.abc import Callable
from contextlib import closing
from functools import partial

from runner.base.failure import Failure
from runner.base.progress_monitor import Monitor
from runner.base.result import Result
from runner.call.admit.confirmation import confirmed_by
from runner.call.admit.idempotency import only_once, refuse_a_loop
from runner.call.decide.operator_options import on_terms, settings_for
from runner.call.decide.permission import is_observed, permitted_params
from runner.call.decide.plan import Job
from runner.call.host import Host
from runner.call.preparing import prepare
from runner.call.report.report import Report
from runner.call.request import Request
from runner.call.run.attempt import run_and_settle
from runner.call.run.children import Children, Parent
from runner.gateway.access import access_for, known_secrets
from runner.policy.ceiling import limits_within
from runner.policy.grant import work_out_grant
from runner.records.audit import Audit
from runner.skill.model import Skill
from runner.staging.held import Held
from runner.staging.journal import recover_if_needed

RETRY_SECONDS = 0.2


def answer(request: Request, audit: Audit, work: Callable[[Report], Result]) -> Result:
    """Whatever `work` does, there is a result and a record."""
    report = Report(request)
    try:
        result = work(report)
    except Failure as failure:
        result = report.failure(failure)
    except Exception as error:
        result = report.crash(error)
    try:
        record = report.record(result)
        try:
            audit.log.add(record, report.retention)
        finally:
            audit.publish("finished", record)
    except Exception as error:  # the work is done, so the caller must still hear of it
        result.meta["unrecorded"] = str(error)
    return result


def call(request: Request, host: Host, monitor: Monitor, report: Report) -> Result:
    """Raises Failure."""
    host.engines.wake()
    config = host.config
    report.secrets, report.retention = known_secrets(config), config.records

    as_it_lies = _find(request, host, report)
    skill = on_terms(as_it_lies, request.extras, config, host.home)
    report.found(skill)
    refuse_a_loop(skill, request, host, report)
    action = skill.action(request.action)
    skill = skill.for_action(action.name)
    report.meta["action"] = action.name
    if is_observed(skill, config):
        request = report.observed()

    params = report.params = permitted_params(skill, action, request.params, request.caller, config)

    recover_if_needed(host.home)
    limits = limits_within(skill.policy, config.ceiling)
    grant = work_out_grant(skill.policy, config.ceiling, params, host.workspace, host.sensitive(skill, request))
    host.approvals.require(as_it_lies, uses_own_policy=not request.extras.policy)
    access = access_for(skill, config, request.dry_run)
    monitor = monitor._replace(progress=report.masking(monitor.progress))

    engine = host.engines.for_skill(skill)
    report.meta |= {"engine": engine.name, "limits": engine.enforcement()}
    job = Job(skill, action, params, limits, grant, access, engine, prepare(engine, skill, host, monitor))

    def act() -> Result:
        context = (host.scope, request.caller[:2], request.dry_run, settings_for(skill, config))
        return host.commons.cache.through(
            job, context, report, monitor, partial(_act, job, request, host, report, monitor)
        )

    return only_once(job, request, host, report, monitor, act)


def _find(request: Request, host: Host, report: Report) -> Skill:
    if request.siblings:
        return request.siblings.find(request.skill)
    skill = host.catalog.serving(request.skill, report.conversation)
    if host.options.keeps_last_good and not skill.is_release and (problem := host.commons.problems.get(skill.source)):
        report.meta["stale"] = problem
    return skill


def _act(job: Job, request: Request, host: Host, report: Report, monitor: Monitor) -> Result:
    if job.action.effect == "destructive" and not request.dry_run:
        report.meta["confirmed_by"] = confirmed_by(job, request, host)
    may_wait = not request.siblings or request.siblings.may_wait_for(job.skill)
    with (
        host.commons.breakers.guard(job.skill, request.caller.user or request.caller),
        host.commons.admission.turn(job, monitor, bool(request.siblings), may_wait),
    ):
        if host.audit.subscribers:
            host.audit.publish("started", report.heading())
        try:
            return _attempt(job, request, host, report, monitor)
        except Failure as failure:
            if not (job.action.retry and job.action.effect == "read" and failure.retryable):
                raise
            monitor.pause(RETRY_SECONDS)
            report.meta["attempts"] = 2
            return _attempt(job, request, host, report, monitor)


def _attempt(job: Job, request: Request, host: Host, report: Report, monitor: Monitor) -> Result:
    def answer_child(asked: Request, its_monitor: Monitor) -> Result:
        return answer(asked, host.audit, partial(call, asked, host, its_monitor))

    with closing(Held(host.home.state_folder("spool"), host.workspace)) as held:
        children = Children(Parent(job.skill, request, report, monitor, held), host, answer_child)
        return report.success(*run_and_settle(job, request, host, report, monitor, children))
