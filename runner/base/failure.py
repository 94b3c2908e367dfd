"""The one exception that the runner raises on purpose, and the table of its codes."""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

FixBy = Literal["caller", "author", "operator"]


class Meaning(NamedTuple):
    fix_by: FixBy
    retryable: bool = False


CODES = {
    "invalid_params": Meaning("caller"),
    "unknown_skill": Meaning("caller"),
    "invalid_skill": Meaning("author"),
    "not_permitted": Meaning("operator"),
    "not_approved": Meaning("operator"),
    "confirmation_required": Meaning("caller"),
    "path_denied": Meaning("caller"),
    "domain_denied": Meaning("author"),
    "timeout": Meaning("caller"),
    "cpu_limit": Meaning("caller"),
    "memory_limit": Meaning("caller"),
    "process_limit": Meaning("author"),
    "disk_limit": Meaning("caller"),
    "output_limit": Meaning("caller"),
    "conflict": Meaning("caller", retryable=True),
    "not_found": Meaning("caller"),
    "service_unavailable": Meaning("operator", retryable=True),
    "skill_error": Meaning("author"),
    "invalid_output": Meaning("author"),
    "build_failed": Meaning("author"),
    "engine_unavailable": Meaning("operator"),
    "busy": Meaning("caller", retryable=True),
    "circuit_open": Meaning("operator", retryable=True),
    "cancelled": Meaning("caller", retryable=True),
    "internal_error": Meaning("operator"),
}


class Failure(Exception):
    """Something that went wrong, in words that a model or a person can act on."""

    def __init__(
        self,
        code: str,
        error: str,
        suggestion: str,
        *,
        fix_by: FixBy | None = None,
        retryable: bool | None = None,
        denied_paths: Iterable[str] = (),
        details: dict[str, Any] | None = None,
        wants: Iterable[tuple[str, str]] = (),
    ) -> None:
        super().__init__(error)
        self.code = code
        self.error = error
        self.suggestion = suggestion
        self.fix_by = fix_by or CODES[code].fix_by
        self.retryable = CODES[code].retryable if retryable is None else retryable
        self.denied = [{"kind": "path", "target": path} for path in denied_paths]
        self.details = details or {}
        self.wants = list(wants)
        """What was lacking, as options of `runner grant` with their values. A limit goes by its name alone."""

    def copy(self) -> "Failure":
        twin = Failure(self.code, self.error, self.suggestion)
        vars(twin).update(vars(self), details=dict(self.details), denied=list(self.denied))
        return twin

    def to_dict(self) -> dict[str, Any]:
        """The `data` of an error result."""
        return {
            "error": self.error,
            "code": self.code,
            "suggestion": self.suggestion,
            "retryable": self.retryable,
            "fix_by": self.fix_by,
            **self.details,
        }
