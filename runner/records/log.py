"""The audit record of every call, refused ones too."""

import json
import math
import sqlite3
import time
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import accumulate
from typing import Any, NamedTuple

from runner.base.words import printable
from runner.config.model import Retention
from runner.records.database import Database

_COLUMNS = "trace_id parent_id started skill version action code duration_ms user conversation fingerprint".split()  # noqa: SIM905
_INSERT = f"INSERT INTO calls ({', '.join(_COLUMNS)}, record) VALUES ({'?, ' * len(_COLUMNS)}?)"
TIDY_EVERY = 100
PAGE = 100
"""How many calls one query of a long read covers. Between two, nothing is held that a running call waits for."""

# Cut from the JSON's text, which any SQLite can do. No text can pass for the key, since its quotes are escaped.
_FROM_SESSION = """substr(record, nullif(instr(record, '"session": "'), 0) + 12, 130)"""
_SESSION = f"""substr({_FROM_SESSION}, 1, instr({_FROM_SESSION}, '"') - 1)"""
_INDEXES = {
    "calls_in_brief": "(number, started, skill, version, action, code, duration_ms, user, conversation)",
    "calls_by_session": f"({_SESSION}) WHERE action = 'shell'",
}


class Filter(NamedTuple):
    skill: str | None = None
    action: str | None = None
    user: str | None = None
    conversation: str | None = None
    code: str | None = None
    status: str | None = None
    since: float = 0
    until: float = 0
    part_of_skill: str | None = None
    shell_session: str | None = None
    any_code_of: tuple[str, ...] = ()

    def as_sql(self) -> tuple[str, list[object]]:
        tests: dict[str, object] = {f"{key} = ?": getattr(self, key) for key in self._fields[:5]} | {
            "started >= ?": self.since,
            "started < ?": self.until,
            "instr(lower(skill), lower(?))": self.part_of_skill,
            f"action = 'shell' AND {_SESSION} = ?": self.shell_session,
        }
        given = {test: printable(value) if isinstance(value, str) else value for test, value in tests.items() if value}
        status = {"success": "code IS NULL", "error": "code IS NOT NULL"}.get(self.status or "", "1")
        codes = [f"code IN ({', '.join('?' * len(self.any_code_of))})"] if self.any_code_of else []
        return " AND ".join([status, *codes, *given]), [*self.any_code_of, *given.values()]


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

    def index(self) -> None:
        """For whoever searches often. Every runner keeps the indexes up from then on, and none needs them."""
        with suppress(sqlite3.OperationalError):  # as on a full disk
            for name, content in _INDEXES.items():
                self._database.change(f"CREATE INDEX IF NOT EXISTS {name} ON calls {content}")

    def trace(self, trace_id: str) -> dict[str, Any] | None:
        """Only the first call's tree is read, since callers can give any number of calls one trace."""
        query = "SELECT record FROM calls WHERE trace_id = ? ORDER BY started LIMIT 1"
        return self.tree([json.loads(record) for (record,) in self._database.rows(query, [printable(trace_id)])])

    def tree(self, known: Iterable[dict[str, Any]]) -> dict[str, Any] | None:
        """The first of these, with the calls that it made under `children`, and so on down. They may still run."""
        query = "SELECT record FROM calls WHERE trace_id = ? AND parent_id = ?"
        calls = list(known)
        for call in calls:  # which grows
            rows = self._database.rows(query, (call["trace_id"], call["call_id"]))
            calls.extend(json.loads(record) for (record,) in rows)
        by_id: dict[str, dict[str, Any]] = {call["call_id"]: call | {"children": []} for call in calls}
        for call in sorted(by_id.values(), key=lambda call: call["started"]):
            if parent := by_id.get(call["parent_id"]):
                parent["children"].append(call)
        return next(iter(by_id.values()), None)

    def call(self, trace_id: str, call_id: str) -> dict[str, Any] | None:
        query = "SELECT number, record FROM calls WHERE trace_id = ? AND instr(record, ?)"
        rows = self._database.rows(query, (printable(trace_id), json.dumps(call_id)))
        calls = (json.loads(record) | {"number": number} for number, record in rows)
        return next((call for call in calls if call["call_id"] == call_id), None)

    def numbers(self, after: int = 0) -> range:
        """Of the calls that are recorded now."""
        [(first, last)] = self._database.rows("SELECT (SELECT min(number) FROM calls), (SELECT max(number) FROM calls)")
        return range(max(first or 0, after + 1), max(last or 0, after) + 1)

    def span_of_latest(self, wanted: Filter, count: int, after: int = 0) -> range:
        """The numbers among which the latest `count` are. A negative count stands for all."""
        numbers = self.numbers(after)
        if count < 0:
            return numbers
        for place, (number,) in enumerate(self._scan("number", wanted, numbers[::-1]), 1):
            if place >= count:
                return range(number if count else numbers.stop, numbers.stop)
        return numbers

    def records(self, wanted: Filter, numbers: range) -> Iterator[dict[str, Any]]:
        """In the order of `numbers`. Each has its `number`, to be given as `after` by whoever follows the log."""
        for number, record in self._scan("number, record", wanted, numbers):
            yield json.loads(record) | {"number": number}

    def latest(self, wanted: Filter, count: int, after: int = 0) -> list[dict[str, Any]]:
        return list(self.records(wanted, self.span_of_latest(wanted, count, after)))

    def latest_like(self, fingerprint: str, count: int) -> list[dict[str, Any]]:
        query = "SELECT record FROM calls WHERE fingerprint = ? ORDER BY number DESC LIMIT ?"
        return [json.loads(record) for (record,) in self._database.rows(query, (fingerprint, count))]

    def statistics(self, wanted: Filter) -> list[dict[str, Any]]:
        """For each skill and version."""
        tallies: dict[tuple[str, str | None], _Tally] = defaultdict(_Tally)
        for skill, version, duration, code in self._scan("skill, version, duration_ms, code", wanted, self.numbers()):
            tallies[skill, version].add(duration, code)
        return [
            {"skill": skill, "version": version, **tallies[skill, version].summed_up()}
            for skill, version in sorted(tallies, key=lambda names: [name or "" for name in names])
        ]

    def _scan(self, columns: str, wanted: Filter, numbers: range) -> Iterator[Any]:
        """The rows that match, in the order of `numbers`."""
        where, values = wanted.as_sql()
        order = "ASC" if numbers.step > 0 else "DESC"
        index = "calls_by_session" if wanted.shell_session else "calls_in_brief"
        is_indexed = self._database.rows("SELECT 1 FROM sqlite_master WHERE name = ?", [index])
        calls = f"calls INDEXED BY {index}" if is_indexed else "calls"  # by itself SQLite would read every record
        query = f"SELECT {columns} FROM {calls} WHERE number BETWEEN ? AND ? AND {where} ORDER BY number {order}"
        for start in range(0, len(numbers), PAGE):
            page = numbers[start : start + PAGE]
            yield from self._database.rows(query, [*sorted((page[0], page[-1])), *values])


class _Tally:
    """Calls that took equally long share an entry, so it stays small and its percentiles exact."""

    def __init__(self) -> None:
        self._durations: Counter[int] = Counter()
        self._codes: Counter[str] = Counter()

    def add(self, duration: int, code: str | None) -> None:
        self._durations[duration] += 1
        if code:
            self._codes[code] += 1

    def summed_up(self) -> dict[str, Any]:
        calls, errors, durations = self._durations.total(), self._codes.total(), sorted(self._durations)
        ranks = list(accumulate(self._durations[duration] for duration in durations))
        return {
            "calls": calls,
            "errors": errors,
            "error_rate": round(errors / calls, 4),
            **{f"p{share}_ms": durations[bisect_left(ranks, math.ceil(calls * share / 100))] for share in (50, 95, 99)},
            "codes": dict(sorted(self._codes.items())),
        }
