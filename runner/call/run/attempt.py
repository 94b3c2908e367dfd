"""One round in a sandbox for a plan, from staging its files to settling its changes."""

from collections.abc import Callable
from contextlib import closing, nullcontext
from typing import TYPE_CHECKING, Any

from runner.base.failure import Failure
from runner.base.home import Home
from runner.base.progress_monitor import Monitor
from runner.base.words import listed, yaml_line
from runner.call.outcome import Outcome
from runner.call.plan import Plan
from runner.call.run.children import CallChild, Children
from runner.call.run.files import files_for
from runner.call.run.limit_failures import with_backstop_advice
from runner.call.run.path_params import with_sandbox_paths
from runner.call.run.places import folder_on_the_host, home_note, private_links, starting_folder
from runner.call.run.recipe import recipe_for
from runner.call.run.reply import Reply, loopback_note, reply_of, with_dropped, with_loopback
from runner.call.run.round import Round
from runner.call.run.settle import settle
from runner.call.run.spares import Spares
from runner.call.run.unseen_files import outside_notice, unseen_notice, with_ungranted
from runner.call.run.unset_secrets import unset_secrets
from runner.call.run.watchdog import Watchdog
from runner.call.steps import step_done
from runner.skill.argv import params_for_guest
from runner.skill.params import check_returned
from runner.staging.changes import ChangeSet
from runner.staging.held import Held
from runner.staging.stage import Stage
from runner.staging.state import with_state_remedy
from runner.staging.view import View, in_sandbox

if TYPE_CHECKING:
    from runner.call.run.job import Desk
    from runner.call.run.sessions.session import Session


def attempt(
    plan: Plan,
    spares: Spares,
    home: Home,
    monitor: Monitor,
    call_child: CallChild | None = None,
    should_give_way: Callable[[float], bool] | None = None,
    desk: "Desk | None" = None,
    session: "Session | None" = None,
) -> Outcome:
    """In a sandbox of its own, or in `session`'s. A failure is an outcome too."""
    skill, outcome = plan.skill, Outcome()
    stage = own_stage = Stage(plan.grant, home)
    try:
        monitor.check()
        stage, view, state = (
            session.files_for(plan, monitor) if session else files_for(plan, stage, home, plan.can_mount)
        )
        step_done("stage")
        caller = plan.request.caller
        lease = nullcontext(session.round) if session else spares.lease(recipe_for(plan, view), caller, monitor)
        spool, message = home.state_folder("spool"), _message(plan, view)
        with closing(ChangeSet(spool, plan.limits.disk)) as changes, closing(Held(spool, view.workspace)) as held:
            children, round = Children(plan, held, monitor, call_child), None
            try:
                with lease as round, closing(children), round.watched(monitor) as watchdog:
                    step_done("sandbox")
                    watchdog.should_give_way = should_give_way
                    if plan.request.command:
                        from runner.call.run.command import play_command

                        reply = play_command(plan, round, watchdog, view, message, changes, desk)
                    else:
                        reply = _play(plan, round, watchdog, view, message, changes, children)
                if session:  # the files may have been renewed for another command meanwhile
                    stage, view, state = session.files
                if watchdog.interrupted:
                    raise watchdog.interrupted
            finally:
                outcome = round.outcome(children.denied) if round else outcome
                step_done("collect" if round and round.exit_code is not None else "stopped")
            check_returned(skill, plan.action, reply.data)
            reviewed = settle(plan, changes, held, view, state, stage, monitor)
            if session and not plan.request.dry_run:
                session.note_applied(reviewed)
            step_done("settle")
    except Exception as error:
        stage.explain(error)
        if isinstance(error, Failure):
            error.details = {**(outcome.data or {}), **error.details}
            _advise(error, plan)
        return outcome._replace(error=session.explain(error) if session and isinstance(error, Failure) else error)
    finally:
        own_stage.close()
    if plan.request.command:
        outcome = _with_what_it_met(outcome, plan, reviewed.strays)
        if plan.request.command.reports_cwd and (folder := folder_on_the_host(outcome.last_folder, plan)):
            outcome = outcome._replace(meta={**outcome.meta, "cwd": folder})
    denied = [*({"kind": "path", "target": path} for path in reviewed.strays[:100]), *outcome.denied]
    notes = [
        *reviewed.notes,
        *outcome.notes,
        *loopback_note(plan.access.domains),
    ]
    notices = [*outcome.notices, *unseen_notice(outcome.logs, plan.grant)]
    outcome = outcome._replace(unkept=reviewed.unkept, notices=notices)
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
        if failure.code == "skill_error" and (unset := unset_secrets(failure.error, plan.skill.policy)):
            failure.suggestion, failure.wants = f"{unset.error} {unset.suggestion}", unset.wants
        if plan.engine.name == "native" and plan.enforcement["memory"] == "watched":
            with_backstop_advice(failure)
        if failure.code == "skill_error":
            lacks = (round.transcript.unbuilt, "" if plan.skill.plugin else plan.skill.plugin_note)
            failure.suggestion = " ".join([failure.suggestion, *filter(None, lacks)])
        raise round.ledger.explain(failure, plan.access.domains, plan.params) from None
    if has_run:
        round.collect(watchdog, view, changes, with_content=True)
    return reply


def _with_what_it_met(outcome: Outcome, plan: Plan, strays: list[str]) -> Outcome:
    """A command succeeds whatever its exit code, so what an error would have explained is told beside it."""
    notices, notes = [*outcome.notices], [*outcome.notes]
    if strays:
        error = f"{listed(strays)} is outside what this command may write, and was dropped."
        advice = f"The policy would need {yaml_line('write', strays[:3])}."
        notices.append(Failure("path_denied", error, advice, wants=[("write", name) for name in strays]))
    own = plan.skill.plugin.source if plan.skill.plugin else plan.skill.source
    notices += (outside := outside_notice(plan.params["command"], outcome.data["stderr"], plan.grant, own))
    notes += [] if outside else filter(None, [home_note(plan, own)])
    if outcome.data["exit_code"]:
        said = f"{outcome.data['stdout']}\n{outcome.data['stderr']}"
        notices += filter(None, [unset_secrets(said, plan.skill.policy)])
        from runner.call.run.command_advice import advice_on_a_lack

        failure = Failure("skill_error", outcome.data["stderr"][-2000:], "", details=outcome.data)
        with_state_remedy(failure, plan.skill.place)
        _advise(failure, plan)
        lack = advice_on_a_lack(
            failure.error, plan.skill, in_sandbox(plan.grant.workspace), plan.engine.name == "native"
        )
        notes += filter(None, [failure.suggestion.strip() or lack])
    return outcome._replace(notices=notices, notes=notes)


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
    workspace = in_sandbox(plan.grant.named_as if plan.grant.named_as in dict(view.aliases) else view.workspace)
    if request.command:
        return {"workspace": starting_folder(plan, view) or workspace, "links": private_links(plan, view)}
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
    return {"workspace": workspace, "params": params, "ctx": context}
