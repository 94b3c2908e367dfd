"""The memory of all the runners on one home."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from runner.base.home import Home
from runner.base.locks import locked_without_trace
from runner.records.database import Database
from runner.records.memory.protocol import QUESTION_SECONDS, RECEIPT_SECONDS, RESULT_OVERHEAD, Claim, Receipt


class LocalMemory:
    def __init__(self, database: Database, home: Home) -> None:
        self._database, self._home = database, home

    def cached(self, key: str) -> str | None:
        found = self._database.rows("SELECT result FROM results WHERE key = ? AND expires > ?", (key, time.time()))
        return found[0][0] if found else None

    def cache(self, key: str, result: str, seconds: float, room: int) -> None:
        now, size = time.time(), len(result) + RESULT_OVERHEAD
        self._database.change("REPLACE INTO results VALUES (?, ?, ?, ?)", (key, now + seconds, size, result))
        newest_first = "SELECT rowid, sum(size) OVER (ORDER BY rowid DESC) AS so_far FROM results"
        too_old = f"expires <= ? OR rowid IN (SELECT rowid FROM ({newest_first}) WHERE so_far > ?)"
        self._database.change(f"DELETE FROM results WHERE {too_old}", (now, room))

    @contextmanager
    def claim(self, key: str, request: str, while_waiting: Callable[[], None]) -> Iterator[Claim | Receipt]:
        database = self._database
        with locked_without_trace(self._home.state_folder("locks") / f"key-{key}", while_waiting):
            database.change("DELETE FROM receipts WHERE expires < ?", (time.time(),))
            if found := database.rows("SELECT request, result FROM receipts WHERE key = ?", (key,)):
                yield Receipt(*found[0])
                return
            expires = time.time() + RECEIPT_SECONDS
            database.change("INSERT INTO receipts VALUES (?, ?, ?, NULL)", (key, expires, request))
            yield (claim := Claim())
            if claim.has_done_nothing:
                database.change("DELETE FROM receipts WHERE key = ?", (key,))
            elif claim.result:
                database.change("UPDATE receipts SET result = ? WHERE key = ?", (claim.result, key))

    def ask(self, question: dict[str, Any]) -> None:
        self._database.change("DELETE FROM confirmations WHERE expires < ?", (time.time(),))
        row = (question["id"], time.time() + QUESTION_SECONDS, json.dumps(question))
        self._database.change("INSERT OR IGNORE INTO confirmations VALUES (?, ?, ?, NULL)", row)

    def waiting(self) -> list[dict[str, Any]]:
        query = "SELECT question FROM confirmations WHERE confirmed_by IS NULL AND expires >= ? ORDER BY expires"
        return [json.loads(question) for (question,) in self._database.rows(query, (time.time(),))]

    def confirm(self, question_id: str, by: str) -> bool:
        statement = "UPDATE confirmations SET confirmed_by = ?, expires = ? WHERE id = ? AND expires >= ?"
        return bool(
            self._database.change(statement, (by, time.time() + QUESTION_SECONDS, question_id, time.time())).rowcount
        )

    def use(self, question_id: str) -> str | None:
        where, values = "id = ? AND confirmed_by IS NOT NULL AND expires >= ?", (question_id, time.time())
        found = self._database.rows(f"SELECT confirmed_by FROM confirmations WHERE {where}", values)
        is_ours = found and self._database.change(f"DELETE FROM confirmations WHERE {where}", values).rowcount
        return found[0][0] if is_ours else None
