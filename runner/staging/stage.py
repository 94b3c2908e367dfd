"""One call's files, from the view that its sandbox gets to the changes that are applied."""

from runner.base.failure import Failure
from runner.base.home import Home
from runner.policy.grant import Grant
from runner.staging.changes import Change, ChangeSet, Placed
from runner.staging.companions import Companions
from runner.staging.git.identity import Identity
from runner.staging.git.repositories import Repositories
from runner.staging.journal import WhenDone
from runner.staging.review import Review
from runner.staging.stand_ins import StandIns
from runner.staging.view import CanMount, View, Wishes, plan_view


class Stage:
    def __init__(self, grant: Grant, home: Home) -> None:
        self._grant, self.home, self._stand_ins = grant, home, StandIns(home)
        self._companions = Companions(grant, home, self._stand_ins)
        self._repositories = Repositories(grant, home, self._stand_ins)

    def view(self, can_mount: CanMount, can_write_overlays: bool, wishes: Wishes, identity: Identity) -> View:
        view = plan_view(self._grant, can_mount, self.home, wishes)
        view = self._companions.added_to(view, list(wishes.texts), can_write_overlays)
        return self._repositories.added_to(view, identity)

    def review(self, changes: ChangeSet, view: View) -> Review:
        self._repositories.settle(changes)
        reviewed = self._companions.review(changes, view)
        notes = [*self._repositories.surprises(), *self._repositories.problems()]
        return reviewed._replace(notes=notes + reviewed.notes)

    def apply(self, accepted: list[Change], source: ChangeSet, when_done: WhenDone | None = None) -> Placed:
        from runner.staging.apply import apply_changes

        placed = apply_changes(accepted, source, self._grant.workspace, self.home, when_done)
        self._repositories.refresh(accepted)
        return placed

    def explain(self, error: Exception) -> None:
        self._companions.explain(error)
        if isinstance(error, Failure) and error.code == "skill_error":
            error.suggestion = " ".join([*self._repositories.problems(), error.suggestion])

    def close(self) -> None:
        self._companions.close()
        self._stand_ins.close()
