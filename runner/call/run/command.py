"""A round whose work is a shell command."""

from typing import Any

from runner.base.channel import field
from runner.call.outcome import Outcome
from runner.call.plan import Plan
from runner.call.run.command_output import CommandOutput
from runner.call.run.job import Desk, Job
from runner.call.run.lines import Lines
from runner.call.run.recipe import Recipe
from runner.call.run.reply import Reply
from runner.call.run.round import Round
from runner.call.run.watchdog import Watchdog
from runner.engine.protocol import Sandbox
from runner.gateway.streams import GuestStream
from runner.staging.changes import ChangeSet
from runner.staging.view import View

_SIGKILL = 9


class CommandRound(Round):
    transcript: CommandOutput

    def __init__(self, sandbox: Sandbox, recipe: Recipe) -> None:
        super().__init__(sandbox, recipe)
        self.transcript = CommandOutput(recipe.limits.output)
        self._lines = Lines(self._channel, self._serve_at_the_desk)
        self._jobs: dict[int, Job] = {}
        """The commands that have not ended, by their numbers."""
        self._job: Job | None = None
        """The one whose turn it is, or was last."""
        self._count = 0
        self._terms = {"lasts": False, "may_leave": False, "ports": False}

    def take_on(self, plan: Plan, watchdog: Watchdog, desk: Desk | None) -> Job:
        """Ahead of `run`."""
        self._count += 1
        self._job = self._jobs[self._count] = job = Job(self._count, plan, self._channel, watchdog, desk)
        job.output.progress, job.output.is_ready = self.transcript.progress, self.transcript.is_ready
        job.output.unbuilt = self.transcript.unbuilt if self._count == 1 else ""
        self.transcript = job.output
        return job

    def part_with(self, job: Job) -> None:
        del self._jobs[job.number]
        job.cut_off()
        job.deliver()

    def _serve_at_the_desk(self, stream: GuestStream, asker: object) -> None:
        """What an earlier command has left running is served as a part of the latest."""
        jobs = [*self._jobs.values()]
        job = next((each for each in jobs if each.number == asker), jobs[-1] if jobs else self._job)
        if job and job.desk:
            job.desk(stream, job)

    def _begin(self, request: dict[str, Any], **terms: object) -> None:
        assert self._job
        self._job.start(request, terms | self._terms)

    def _heard(self, message: dict[str, Any], body: bytes) -> bool:
        if message["kind"] == "line":
            self._lines.hear(message, body)
        elif message["kind"] in ("stdout", "stderr", "stdin", "places", "exited"):
            if job := self._jobs.get(field(message, "number", int)):
                job.hear(message, body)
        else:
            return super()._heard(message, body)
        return True

    def hang_up(self) -> None:
        super().hang_up()
        self._lines.hang_up()
        for job in [*self._jobs.values()]:
            job.cut_off()

    @property
    def data(self) -> dict[str, Any]:
        return self.transcript.data(-_SIGKILL if self.exit_code is None else self.exit_code)

    def outcome(self, denied_to_children: list[dict[str, str]]) -> Outcome:
        outcome, ledger = super().outcome(denied_to_children), self.ledger.take()
        refusals = ledger.refusals(self._access.domains) if self._access else None
        notices = [refusals] if refusals else []
        if job := self._job:
            outcome = outcome._replace(data=self.data, notes=[*outcome.notes, *job.notes], last_folder=job.last_folder)
        return outcome._replace(denied=ledger.denied(), connections=ledger.connections(), notices=notices)

    def _why_nothing_stays(self) -> str:
        return "To keep it running, give the commands a session."


def play_command(
    plan: Plan,
    round: Round,
    watchdog: Watchdog,
    view: View,
    message: dict[str, Any],
    changes: ChangeSet,
    desk: Desk | None,
) -> Reply:
    assert isinstance(round, CommandRound)
    job = round.take_on(plan, watchdog, desk)
    try:
        round.do_imports(watchdog)
        round.run(watchdog, view, plan.grant, plan.access, message, on_call=lambda *_: None)
    finally:
        round.part_with(job)
    job.output.finish()
    round.collect(watchdog, view, changes, with_content=not watchdog.interrupted)
    return Reply(round.data)
