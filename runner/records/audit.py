"""Where each call is reported: to the log, and to whoever has subscribed."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from runner.base.forks import never_returning_in_a_child
from runner.base.home import Home
from runner.records.database import Database
from runner.records.log import CallLog

Subscriber = Callable[[dict[str, Any]], None]


class Audit:
    def __init__(self, home: Home) -> None:
        self.database = Database(home)
        self.log = CallLog(self.database)
        self.subscribers: list[Subscriber] = []

    def publish(self, event: str, call: dict[str, Any]) -> None:
        for subscriber in self.subscribers.copy():
            with suppress(Exception):  # a listener's fault does not fail the call
                never_returning_in_a_child(subscriber)({"event": event, **call})

    def close(self) -> None:
        self.database.close()
