"""The way of a call. Whatever goes wrong on it, there is a result and a record."""

from contextlib import nullcontext
from functools import partial
from typing import TypeVar

from runner.base.failure import Failure
from runner.base.progress_monitor import Monitor
from runner.base.result import Result
from runner.call.admit.confirmation import confirmed_by
from runner.call.admit.idempotency import only_once
from runner.call.admit.loops import fingerprint_of, refuse_a_loop
from runner.call.decide.planning import decide, standing_request
from runner.call.host import Host
from runner.call.outcome import Outcome
from runner.call.plan import Decision, Plan
from runner.call.prepare import prepare
from runner.call.report.record import heading_of, recorded
from runner.call.report.report import Report
from runner.call.request import Request
from runner.call.run.attempt import attempt
from runner.call.run.overlay_faults import may_succeed_on_a_copy, with_overlay_advice
from runner.call.steps import Steps, step_done
from runner.config.model import Retention
from runner.gateway.access import known_secrets
from runner.records.audit import Audit

RETRY_SECONDS = 0.2

E = TypeVar("E", bound=Exception)


def call(request: Request, host: Host, monitor: Monitor) -> Result:
    with Steps(request.trace):
        result = recorded(_report_on(request, host, monitor), host.audit, host.config.records)
        step_done("report")
    return result


def _report_on(request: Request, host: Host, monitor: Monitor) -> Report:
    audit = host.audit
    decision = decide(request, host)
    step_done("decide")
    report = Report(decision, known_secrets(host.config))
    try:
        if decision.skill and request.caller.conversation and not (request.parent or request.command):
            report = report._replace(fingerprint=fingerprint_of(decision.skill, request, host.workspace, host.scope))
            refuse_a_loop(report.fingerprint, audit.log)
        if request.command and request.command.session and isinstance(decision.verdict, Exception):
            host.services.sessions.review(request.command.session)
        monitor = report.masking(monitor)
        plan = prepare(decision.plan(), host, monitor)
        step_done("prepare")
        run = partial(_admit_and_run, plan, report, host, monitor)
        run = partial(host.services.cache.through, plan, report, host.memory, monitor, run)
        if host.config.redis:  # the home keeps the keys of what it ran too, which outlast a Redis that loses its data
            as_here = plan._replace(known_as=plan.skill.source)
            run = partial(only_once, as_here, report, host.services.local_memory, monitor, run)
        return only_once(plan, report, host.memory, monitor, run)
    except Exception as error:
        return report.failed(_with_remedy(error, decision, host))


def refuse(request: Request, error: Exception, audit: Audit, retention: Retention | None = None) -> Result:
    """For a request that fails before it is a call."""
    return recorded(Report(Decision(request)).failed(error), audit, retention)


def _admit_and_run(plan: Plan, report: Report, host: Host, monitor: Monitor) -> Report:
    services, action, caller = host.services, plan.action, plan.request.caller
    try:
        if action.effect == "destructive" and not plan.request.dry_run:
            report = report.noting(confirmed_by=confirmed_by(plan, host.memory))
        breaker = nullcontext() if plan.request.command else services.breakers.guard(plan.skill, caller.user or caller)
        with breaker, services.admission.turn(plan, monitor):
            if host.audit.subscribers:
                host.audit.publish("started", heading_of(report))
            step_done("admit")
            report = report._replace(outcome=_attempt(plan, host, monitor))
            if may_succeed_on_a_copy(plan, report.outcome):
                again = _attempt(plan._replace(may_overlay=False), host, monitor)
                if again.start or not isinstance(again.error, Failure) or again.error.code != "disk_limit":
                    report = report.noting(attempts=2)._replace(outcome=again)  # else it is too large to copy
            report = report._replace(outcome=with_overlay_advice(report.outcome))
            failure = report.outcome.error
            if action.retry and action.effect == "read" and isinstance(failure, Failure) and failure.retryable:
                monitor.pause(RETRY_SECONDS)
                report = report.noting(attempts=2)._replace(outcome=_attempt(plan, host, monitor))
            if report.outcome.error:
                raise report.outcome.error  # past the breaker, which counts it
        notices = [_with_remedy(each, report.decision, host) for each in report.outcome.notices]
        return report._replace(outcome=report.outcome._replace(notices=notices)).succeeded()
    except Exception as error:
        return report.failed(_with_remedy(error, report.decision, host))


def _with_remedy(error: E, decision: Decision, host: Host) -> E | Failure:
    if not (isinstance(error, Failure) and error.wants):
        return error
    from runner.call.decide.remedy import with_remedy

    return with_remedy(error, decision, host)


def _attempt(plan: Plan, host: Host, monitor: Monitor) -> Outcome:
    admission, request = host.services.admission, plan.request
    in_a_sandbox = partial(attempt, plan, host.services.spares, host.home, monitor)
    if request.command:
        from runner.call.desk.desk import Desk

        in_a_sandbox = partial(in_a_sandbox, desk=Desk(plan, host, monitor))
    if request.command and request.command.session:
        asked = standing_request(plan)
        with host.services.sessions.turn(plan, monitor, lambda: decide(asked, host.afresh()).plan()) as session:
            step_done("session")
            outcome = in_a_sandbox(session=session)
            news, session.news = session.news, []
            return outcome._replace(notes=[*news, *outcome.notes])
    outcome = in_a_sandbox(
        call_child=lambda request, its_monitor: call(request, host, its_monitor),
        should_give_way=partial(admission.is_in_the_way, plan),
    )
    if outcome.run_use:
        admission.learn(plan, *outcome.run_use)
    return outcome
