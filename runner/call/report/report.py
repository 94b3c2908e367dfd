"""All that is known of a call, and the result that follows from it."""

import time
from collections.abc import Mapping
from typing import Any, NamedTuple

from runner.base.failure import Failure
from runner.base.home_faults import fault_of_home
from runner.base.progress_monitor import Monitor
from runner.base.result import Result, failed
from runner.base.words import clipped, listed, sentence
from runner.call.outcome import Outcome
from runner.call.plan import Decision, Plan
from runner.gateway.access import BoundSecret
from runner.gateway.masking import masked

_NOTICE = ("code", "error", "suggestion")
_UNCHANGED = "No files were changed."
_PARTLY = "What it wrote before another command ended was applied then; the rest was dropped."


class Report(NamedTuple):
    """Each step gives a new one. The last of them has the `result`."""

    decision: Decision
    secrets: tuple[BoundSecret, ...] = ()
    fingerprint: str = ""
    notes: Mapping[str, Any] = {}
    """More for `meta`."""
    outcome: Outcome = Outcome()
    error: Exception | None = None
    result: Result = Result("error", None, "")

    def noting(self, **notes: Any) -> "Report":
        return self._replace(notes={**self.notes, **notes})

    @property
    def meta(self) -> dict[str, Any]:
        (request, skill, action, is_observed, stale, plan), usage = self.decision, self.outcome.usage
        optional = {
            "traceparent": request.trace.traceparent,
            "stale": stale,
            "observe_only": is_observed,
            "limits": isinstance(plan, Plan) and plan.enforcement,
            "start": self.outcome.start,
            "undo": self.outcome.unkept,
        }
        return {
            "trace_id": request.trace.trace_id,
            "skill": skill.name if skill else clipped(ascii(request.skill)[1:-1]),
            "version": skill and skill.version,
            "action": action,
            "engine": plan.engine.name if isinstance(plan, Plan) else None,
            "duration_ms": 0,
            "cpu_ms": round(usage.cpu_seconds * 1000),
            "peak_memory_bytes": usage.peak_memory,
            **{key: value for key, value in optional.items() if value},
            **self.outcome.meta,
            **self.notes,
        }

    def masked(self, value: Any) -> Any:
        """Of the secrets that are exposed. The skill never had the others."""
        return masked(value, (secret for secret in self.secrets if secret.is_exposed))

    def masking(self, monitor: Monitor) -> Monitor:
        return monitor._replace(progress=lambda line: monitor.progress(self.masked(line)))

    def succeeded(self) -> "Report":
        outcome = self.outcome
        notices = (f"{each.error.strip()} {each.suggestion}" for each in outcome.notices)
        summary = " ".join([outcome.summary or self._summary(), *notices, *outcome.notes])
        if self.decision.request.dry_run:
            why = "The operator holds this skill in observe-only mode. " * self.decision.is_observed
            summary = f"{why}Dry run, so no file was changed. {summary}"
        result = Result("success", self.masked(outcome.data), self.masked(summary))
        result.files = [file | {"path": self.masked(file["path"])} for file in outcome.files]
        return self._with_notices()._ending_in(result)

    def _with_notices(self) -> "Report":
        """Those who see only a command's streams get these as lines of their own."""
        notices = [(each.code, each.error, each.suggestion) for each in self.outcome.notices]
        notices += [("note", note, "") for note in self.outcome.notes]
        if not (self.decision.request.command and notices):
            return self
        return self.noting(notices=self.masked([dict(zip(_NOTICE, each, strict=True)) for each in notices]))

    def _summary(self) -> str:
        verbs = {"created": "create", "modified": "modify", "deleted": "delete"}
        files = sorted(self.outcome.files, key=lambda file: ".git/" in file["path"])  # Git's own say the least
        changes = [
            f"{f'would {verb}' if self.decision.request.dry_run else change} {listed(paths, 3)}"
            for change, verb in verbs.items()
            if (paths := [file["path"] for file in files if file["change"] == change])
        ]
        ran = f"{self.meta['skill']} ran {self.decision.action}"
        if self.decision.request.command:
            ran = f"The command exited with code {self.outcome.data['exit_code']}"
        return f"{ran} and {'; '.join(changes)}." if changes else f"{ran}."

    def failed(self, error: Exception) -> "Report":
        failure, skill = error.copy() if isinstance(error, Failure) else self._crash(error), self.decision.skill
        could_write = self.outcome.start and skill and (skill.policy.writes_files or skill.policy.state)
        if could_write and failure.code != "internal_error":
            failure.error = f"{sentence(failure.error)} {_PARTLY if self.outcome.may_have_applied else _UNCHANGED}"
        for field in ("error", "suggestion", "details"):
            setattr(failure, field, self.masked(getattr(failure, field)))
        return self._replace(error=error)._ending_in(failed(failure))

    def _crash(self, error: Exception) -> Failure:
        if failure := fault_of_home(error):
            return failure
        problem = f"The runner itself failed: {clipped(f'{type(error).__name__}: {error}', 500)}"
        where = f"`runner doctor` and `runner log {self.decision.request.trace.trace_id}`"
        return Failure("internal_error", problem, f"Tell the operator, who finds more with {where}.")

    def replayed(self, first: Result) -> "Report":
        first.meta = first.meta | {"replayed": True}
        return self.noting(first_trace_id=first.meta["trace_id"])._replace(result=first)

    def cached(self, first: Result) -> "Report":
        return self.noting(cached=True, first_trace_id=first.meta["trace_id"])._ending_in(first)

    def _ending_in(self, result: Result) -> "Report":
        request = self.decision.request
        report = self.noting(duration_ms=round((time.monotonic() - request.trace.clock) * 1000))
        if self.outcome.start:
            refusals = [*result.denied, *self.outcome.denied]
            result.denied = [each | {"target": self.masked(each["target"])} for each in refusals]
        result.meta = report.meta | ({"dry_run": True} if request.dry_run else {})
        return report._replace(result=result)
