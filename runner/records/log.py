"""The audit record of every call, refused ones too."""

import json
import math
import time
from collections.abc import Iterable
from itertools import groupby
from typing import Any, NamedTuple

from runner.base.words import printable
from runner.config.model import Retention
from runner.records.database import Database

_COLUMNS = "trace_id parent_id started skill version action code duration_ms user conversation fingerprint".split()  # noqa: SIM905
_INSERT = f"INSERT INTO calls ({', '.join(_COLUMNS)}, record) VALUES ({'?, ' * len(_COLUMNS)}?)"
TIDY_EVERY = 100


class Filter(NamedTuple):
    skill: str | None = None
    action: str | None = None
    user: str | None = None
    conversation: str | None = None
    code: str | None = None
    status: str | None = None
    since: float = 0

    def as_sql(self) -> tuple[str, list[object]]:
        equal = {key: printable(value) for key in self._fields[:5] if (value := getattr(self, key))}
        status = {"success": ["code IS NULL"], "error": ["code IS NOT NULL"]}.get(self.status or "", [])
        return " AND ".join(["started >= ?", *(f"{key} = ?" for key in equal), *status]), [self.since, *equal.values()]


class CallLog:
    """Raises sqlite3.Error and OSError."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, record: dict[str, Any], retention: Retention | None) -> None:
        """Without `retention`, as when the host config cannot be read, nothing is dropped."""
        values = map((record | record["caller"]).get, _COLUMNS)
        row = [*(printable(value) if isinstance(value, str) else value for value in values), json.dumps(record)]
        number = self._database.change(_INSERT, row).lastrowid or 0
        if retention and number % min(TIDY_EVERY, retention.keep_calls) == 0:
            young = "SELECT number FROM calls WHERE started >= ? ORDER BY number LIMIT 1"
            bounds = (number - retention.keep_calls + 1, time.time() - retention.keep_days * 86400)
            self._database.change(f"DELETE FROM calls WHERE number < max(?, ({young}))", bounds)

    def trace(self, trace_id: str) -> dict[str, Any] | None:
        query = "SELECT record FROM calls WHERE trace_id = ? ORDER BY started"
        return as_tree(json.loads(record) for (record,) in self._database.rows(query, (printable(trace_id),)))

    def latest(self, wanted: Filter, count: int, after: int = 0) -> list[dict[str, Any]]:
        """The oldest first. Each has its `number`, to be given as `after` by whoever follows the log."""
        where, values = wanted.as_sql()
        query = f"SELECT number, record FROM calls WHERE number > ? AND {where} ORDER BY number DESC LIMIT ?"
        rows = self._database.rows(query, [after, *values, count])
        return [json.loads(record) | {"number": number} for number, record in reversed(rows)]

    def latest_like(self, fingerprint: str, count: int) -> list[dict[str, Any]]:
        query = "SELECT record FROM calls WHERE fingerprint = ? ORDER BY number DESC LIMIT ?"
        return [json.loads(record) for (record,) in self._database.rows(query, (fingerprint, count))]

    def statistics(self, wanted: Filter) -> list[dict[str, Any]]:
        """For each skill and version."""
        where, values = wanted.as_sql()
        query = (
            f"SELECT skill, version, duration_ms, code FROM calls WHERE {where} ORDER BY skill, version, duration_ms"
        )
        groups = groupby(self._database.rows(query, values), key=lambda row: row[:2])
        return [{"skill": skill, "version": version, **_summed_up(list(rows))} for (skill, version), rows in groups]


def as_tree(calls: Iterable[dict[str, Any]]) -> dict[str, Any] | None:
    """The first call, with those that it made under `children`, and so on down."""
    by_id: dict[str, dict[str, Any]] = {call["call_id"]: call | {"children": []} for call in calls}
    for call in by_id.values():
        if parent := by_id.get(call["parent_id"]):
            parent["children"].append(call)
    return next(iter(by_id.values()), None)


def _summed_up(rows: list[Any]) -> dict[str, Any]:
    codes = sorted(row[3] for row in rows if row[3])
    return {
        "calls": len(rows),
        "errors": len(codes),
        "error_rate": round(len(codes) / len(rows), 4),
        **{f"p{share}_ms": rows[math.ceil(len(rows) * share / 100) - 1][2] for share in (50, 95, 99)},
        "codes": {code: len(list(same)) for code, same in groupby(codes)},
    }
