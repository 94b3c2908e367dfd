"""A round's changes are reviewed, and then applied, held for the calling skill, or only reported."""

from contextlib import nullcontext

from runner.base.progress_monitor import Monitor
from runner.call.plan import Plan
from runner.call.run.limit_failures import past_limit
from runner.staging.changes import Change, ChangeSet, DiskFull
from runner.staging.held import Held
from runner.staging.review import Review
from runner.staging.stage import Stage
from runner.staging.state import Kept, take_state_changes
from runner.staging.view import View


def settle(
    plan: Plan, changes: ChangeSet, held: Held, view: View, state: tuple[Kept, ...], stage: Stage, monitor: Monitor
) -> Review:
    """`held` has the changes of the skills that it called."""
    try:
        kept = take_state_changes(changes, state, plan.limits.disk)
        reviewed = stage.review(changes, view)
    except DiskFull:
        raise past_limit(plan.skill.name, "disk", plan.limits) from None
    accepted, source = reviewed.accepted + kept, changes
    if held.changes.changes:
        held.add(accepted, changes, reviewed.files)
        accepted, source, reviewed = held.accepted, held.changes, reviewed._replace(files=held.files)
    if accepted:
        monitor.check()
        parent, is_dry_run = plan.request.parent, plan.request.dry_run
        if parent and (parent.is_dry_run or not is_dry_run):  # not if this skill alone is only observed
            parent.held.add(accepted, source, reviewed.files)
        elif not is_dry_run:
            with plan.quota.room_for(accepted) if plan.quota else nullcontext():
                reviewed = _applied(plan, reviewed, accepted, source, stage)
    return reviewed


def _applied(plan: Plan, reviewed: Review, accepted: list[Change], source: ChangeSet, stage: Stage) -> Review:
    if not plan.undo:
        return reviewed._replace(placed=stage.apply(accepted, source))
    from runner.staging.undo_keeping import Keeper
    from runner.staging.undo_store import Account

    about = Account(plan.skill.name, plan.action.name, plan.grant.workspace, [])
    keeper = Keeper(plan.request.trace.trace_id, about, accepted, source, plan.undo, stage.home)
    placed = stage.apply(accepted, source, keeper.keep)
    return reviewed._replace(placed=placed, unkept=keeper.unkept, notes=[*reviewed.notes, *filter(None, [keeper.note])])
