"""What identifies a call, in its result and its record."""

import os
import re
import time
from typing import NamedTuple

_W3C = re.compile(r"(?!ff)[0-9a-f]{2}-(?!0{32})([0-9a-f]{32})-(?!0{16})[0-9a-f]{16}-([0-9a-f]{2})(?:-.*)?")


class Trace(NamedTuple):
    trace_id: str
    """Shared with the calls that this one makes."""
    call_id: str
    parent_id: str | None
    traceparent: str | None
    started: float
    clock: float

    @staticmethod
    def begin(traceparent: str | None = None) -> "Trace":
        call_id, context = os.urandom(8).hex(), _W3C.fullmatch(traceparent or "")
        own = f"00-{context[1]}-{call_id}-{context[2]}" if context else None
        return Trace(os.urandom(16).hex(), call_id, None, own, time.time(), time.monotonic())

    def child(self) -> "Trace":
        return Trace.begin(self.traceparent)._replace(trace_id=self.trace_id, parent_id=self.call_id)
