"""One round in a sandbox for a plan, from staging its files to settling its changes."""

from collections.abc import Callable
from contextlib import closing
from typing import Any

from runner.base.failure import Failure
from runner.base.home import Home
from runner.base.jsontext import texts_in
from runner.base.progress_monitor import Monitor
from runner.call.outcome import Outcome
from runner.call.plan import Plan
from runner.call.run.children import CallChild, Children
from runner.call.run.limit_failures import with_backstop_advice
from runner.call.run.path_params import with_sandbox_paths
from runner.call.run.recipe import recipe_for
from runner.call.run.reply import Reply, loopback_note, reply_of, with_dropped, with_loopback
from runner.call.run.round import Round
from runner.call.run.settle import settle
from runner.call.run.spares import Spares
from runner.call.run.unseen_files import unseen_note, with_ungranted
from runner.call.run.watchdog import Watchdog
from runner.skill.argv import params_for_guest
from runner.skill.params import check_returned
from runner.staging.changes import ChangeSet
from runner.staging.held import Held
from runner.staging.stage import Stage
from runner.staging.state import places_for, plan_state, with_state, with_state_remedy
from runner.staging.view import View, in_sandbox


def attempt(
    plan: Plan,
    spares: Spares,
    home: Home,
    monitor: Monitor,
    call_child: CallChild | None = None,
    should_give_way: Callable[[float], bool] | None = None,
) -> Outcome:
    """A failure is an outcome too."""
    skill, caller, outcome = plan.skill, plan.request.caller, Outcome()
    stage = Stage(plan.grant, home)
    try:
        monitor.check()
        places, spool = places_for(skill.policy.state, skill.snapshot), home.state_folder("spool")
        state = plan_state(places, skill.snapshot, (skill.source, caller.user), plan.scope, home)
        view = stage.view(plan.can_mount, plan.engine.attaches_later, texts_in(plan.params), plan.identity)
        view = with_state(view, state, skill.place)
        recipe, message = recipe_for(plan, view), _message(plan, view)
        with closing(ChangeSet(spool, plan.limits.disk)) as changes, closing(Held(spool, view.workspace)) as held:
            children, round = Children(plan, held, monitor, call_child), None
            try:
                with spares.lease(recipe, caller) as round, closing(children), round.watched(monitor) as watchdog:
                    watchdog.should_give_way = should_give_way
                    reply = _play(plan, round, watchdog, view, message, changes, children)
            finally:
                outcome = round.outcome(children.denied) if round else outcome
            check_returned(skill, plan.action, reply.data)
            reviewed = settle(plan, changes, held, view, state, stage, monitor)
    except Exception as error:
        stage.explain(error)
        if isinstance(error, Failure):
            _advise(error, plan)
        return outcome._replace(error=error)
    finally:
        stage.close()
    denied = [*({"kind": "path", "target": path} for path in reviewed.strays[:100]), *outcome.denied]
    notes = [
        *reviewed.notes,
        *outcome.notes,
        *unseen_note(outcome.logs, plan.grant),
        *loopback_note(plan.access.domains),
    ]
    outcome = outcome._replace(unkept=reviewed.unkept)
    return outcome._replace(data=reply.data, summary=reply.summary, files=reviewed.files, notes=notes, denied=denied)


def _play(
    plan: Plan,
    round: Round,
    watchdog: Watchdog,
    view: View,
    message: dict[str, Any],
    changes: ChangeSet,
    children: Children,
) -> Reply:
    round.do_imports(watchdog)
    if has_run := round.exit_code is None:
        round.run(watchdog, view, plan.grant, plan.access, message, children.begin)
    try:
        arguments = message["params"].get("args") or () if plan.action.kind == "script" else ()
        reply = reply_of(plan.skill, plan.action, round.transcript, round.exit_code or 0, arguments)
    except Failure as failure:
        if children.unconfirmed:
            raise children.unconfirmed from None
        if has_run and plan.action.kind == "script":
            round.collect(watchdog, view, changes, with_content=False)
            with_dropped(failure, changes.file_names(view.workspace))
        with_state_remedy(failure, plan.skill.place)
        if has_run:
            with_ungranted(failure, plan.params, plan.grant, plan.skill.source)
            with_loopback(failure, plan.access.domains)
        if plan.engine.name == "native" and plan.enforcement["memory"] == "watched":
            with_backstop_advice(failure)
        if failure.code == "skill_error":
            lacks = (round.transcript.unbuilt, "" if plan.skill.plugin else plan.skill.plugin_note)
            failure.suggestion = " ".join([failure.suggestion, *filter(None, lacks)])
        raise round.ledger.explain(failure, plan.access.domains, plan.params) from None
    if has_run:
        round.collect(watchdog, view, changes, with_content=True)
    return reply


def _advise(failure: Failure, plan: Plan) -> None:
    """For programs whose own message would mislead."""
    from runner.call.run.browser_advice import with_browser_advice
    from runner.staging.git.advice import advice_for

    is_gits = failure.code in ("skill_error", "path_denied")
    if is_gits and (advice := advice_for(failure, plan.skill.policy, plan.grant, plan.scope == plan.grant.workspace)):
        failure.suggestion = advice if failure.code == "path_denied" else f"{advice} {failure.suggestion}"
        failure.fix_by = "author"
    with_browser_advice(failure, plan)


def _message(plan: Plan, view: View) -> dict[str, Any]:
    """What the skill's process is told."""
    request, facts = plan.request, {}
    if plan.skill.policy.host_facts:
        from runner.call.run.host_facts import gather

        facts = gather(plan.skill.policy.host_facts)
    context = {
        "trace_id": request.trace.trace_id,
        "traceparent": request.trace.traceparent,
        "caller": request.caller._asdict(),
        "dry_run": request.dry_run,
        "settings": plan.settings,
        "host_facts": facts,
    }
    params = params_for_guest(plan.action, with_sandbox_paths(plan.params, plan.skill.policy, plan.grant))
    workspace = plan.grant.named_as if plan.grant.named_as in dict(view.aliases) else view.workspace
    return {"workspace": in_sandbox(workspace), "params": params, "ctx": context}
