"""Gathers what becomes known during a call, for its result and its record."""

import json
import os
import re
import time
from collections.abc import Callable
from typing import Any

from runner.base.failure import Failure
from runner.base.result import Result, failed
from runner.base.words import clipped, listed
from runner.call.request import Request
from runner.call.run.reply import Outcome, traceback_in, with_nothing_changed
from runner.call.run.round import Session
from runner.config.model import Retention
from runner.gateway.access import BoundSecret
from runner.gateway.masking import masked
from runner.skill.model import Skill
from runner.staging.review import Review

RECORDED_CHARACTERS = 16_000
_W3C = re.compile(r"(?!ff)[0-9a-f]{2}-(?!0{32})([0-9a-f]{32})-(?!0{16})[0-9a-f]{16}-([0-9a-f]{2})(?:-.*)?")
_NO_LOOP = ("confirmation_required", "not_approved", "busy", "cancelled", "circuit_open")
"""To call again after these is what a caller is told to do."""


class Report:
    def __init__(self, request: Request) -> None:
        parent = request.siblings and request.siblings.parent.report
        self.trace_id: str = parent.trace_id if parent else os.urandom(16).hex()
        self.call_id, self._parent = os.urandom(8).hex(), parent
        self.meta: dict[str, Any] = {"trace_id": self.trace_id, "skill": clipped(ascii(request.skill)[1:-1])}
        self.meta |= dict.fromkeys(("version", "action", "engine")) | {
            "duration_ms": 0,
            "cpu_ms": 0,
            "peak_memory_bytes": 0,
        }
        if context := _W3C.fullmatch((parent.meta.get("traceparent") if parent else request.traceparent) or ""):
            self.meta["traceparent"] = f"00-{context[1]}-{self.call_id}-{context[2]}"
        self.session: Session | None = None
        self.params: object = request.params
        self.denied: list[dict[str, str]] = []
        """To the calls that it made."""
        self.conversation = request.caller.conversation or self.trace_id
        """For a canary. A call outside any conversation is one of its own."""
        self.fingerprint: str | None = None
        self.retention: Retention | None = None
        self.secrets: tuple[BoundSecret, ...] = ()
        self._traceback: str | None = None
        self._request = request
        self._skill: Skill | None = None
        self._started, self._clock = time.time(), time.monotonic()

    def found(self, skill: Skill) -> None:
        self._skill = skill
        self.meta |= {"skill": skill.name, "version": skill.version}

    def observed(self) -> Request:
        """The request as a dry run, which the operator has made it."""
        self.meta["observe_only"] = True
        self._request = self._request._replace(dry_run=True)
        return self._request

    @property
    def may_have_acted(self) -> bool:
        """For a call that failed, and so changed no file."""
        policy = self._skill and self._skill.policy._replace(write=(), state=())
        return bool(self.session and policy and policy.changes_things)

    def replayed(self, first: Result) -> Result:
        self.meta["first_trace_id"] = first.meta["trace_id"]
        first.meta = first.meta | {"replayed": True}
        return first

    def cached(self, first: Result) -> Result:
        self.meta |= {"cached": True, "first_trace_id": first.meta["trace_id"]}
        return self._with_meta(first)

    def masking(self, progress: Callable[[str], None]) -> Callable[[str], None]:
        return lambda line: progress(self._masked(line))

    def _masked(self, value: Any) -> Any:
        """The skill never had the others."""
        return masked(value, (secret for secret in self.secrets if secret.is_exposed))

    def success(self, outcome: Outcome, review: Review) -> Result:
        summary = outcome.summary or self._summary(review)
        if self._request.dry_run:
            why = "The operator holds this skill in observe-only mode. " * ("observe_only" in self.meta)
            summary = f"{why}Dry run, so no file was changed. {summary}"
        result = Result("success", self._masked(outcome.data), self._masked(summary))
        result.files = [file | {"path": self._masked(file["path"])} for file in review.files]
        result.denied = [{"kind": "path", "target": path} for path in review.strays[:100]]
        return self._with_meta(result)

    def _summary(self, review: Review) -> str:
        verbs = {"created": "create", "modified": "modify", "deleted": "delete"}
        changes = [
            f"{f'would {verb}' if self._request.dry_run else change} {listed(paths, 3)}"
            for change, verb in verbs.items()
            if (paths := [file["path"] for file in review.files if file["change"] == change])
        ]
        ran = f"{self.meta['skill']} ran {self.meta['action']}"
        return f"{ran} and {'; '.join(changes)}." if changes else f"{ran}."

    def failure(self, failure: Failure) -> Result:
        if (
            self.session
            and self._skill
            and (self._skill.policy.write or self._skill.policy.state)
            and failure.code != "internal_error"
        ):
            with_nothing_changed(failure)
        for field in ("error", "suggestion", "details"):
            setattr(failure, field, self._masked(getattr(failure, field)))
        return self._with_meta(failed(failure))

    def crash(self, error: Exception) -> Result:
        import traceback

        self._traceback = "".join(traceback.format_exception(error))
        problem = f"The runner itself failed: {clipped(f'{type(error).__name__}: {error}', 500)}"
        suggestion = f"Tell the operator, who finds more with `runner doctor` and `runner log {self.trace_id}`."
        return self.failure(Failure("internal_error", problem, suggestion))

    def _with_meta(self, result: Result) -> Result:
        self.meta["duration_ms"] = round((time.monotonic() - self._clock) * 1000)
        if self.session:
            refusals = result.denied + self.session.ledger.denied() + self.denied[:200]
            result.denied = [each | {"target": self._masked(each["target"])} for each in refusals]
            usage = self.session.usage
            self.meta |= {"cpu_ms": round(usage.cpu_seconds * 1000), "peak_memory_bytes": usage.peak_memory}
        result.meta = self.meta | ({"dry_run": True} if self._request.dry_run else {})
        return result

    def heading(self) -> dict[str, Any]:
        return {
            **self.meta,
            "call_id": self.call_id,
            "parent_id": self._parent.call_id if self._parent else None,
            "started": self._started,
            "source": self._skill and self._skill.source,
            "digest": self._skill and self._skill.digest,
            "caller": self._request.caller._asdict(),
            "params": _bounded(self.params, self.secrets),
        }

    def record(self, result: Result) -> dict[str, Any]:
        transcript = self.session and self.session.transcript
        code = result.data["code"] if result.status == "error" else None
        return {
            **self.heading(),
            "dry_run": self._request.dry_run,
            "fingerprint": None if code in _NO_LOOP else self.fingerprint,
            "allowed": self.session.limits._asdict() if self.session else None,
            "fix_by": result.data["fix_by"] if code else None,
            "status": result.status,
            "code": code,
            "summary": masked(result.summary, self.secrets),
            "data": _bounded(result.data, self.secrets),
            "files": result.files[:200],
            "denied": result.denied,
            "connections": self._masked(self.session.ledger.connections()) if self.session else [],
            "logs": transcript and {name: masked(text, self.secrets) for name, text in transcript.logs().items()},
            "traceback": masked(self._traceback or (transcript and traceback_in(transcript)), self.secrets),
        }


def _bounded(value: object, secrets: tuple[BoundSecret, ...]) -> object:
    try:
        text = json.dumps(value := masked(value, secrets), allow_nan=False)
    except (TypeError, ValueError, RecursionError):  # parameters that were refused for that
        return None
    return value if len(text) <= RECORDED_CHARACTERS else clipped(text, RECORDED_CHARACTERS)
