"""Idempotency keys in Redis.

A key's receipt lasts a day. Beside it lies a short lease, which the replica renews while its call runs. So a receipt
with no result and no lease is of a call that was cut off. Nobody ever takes a key over.
"""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from runner.base.failure import Failure
from runner.records.memory.protocol import RECEIPT_SECONDS, Claim, Receipt
from runner.records.memory.redis_link import Link

LEASE_SECONDS = 15
RENEW_SECONDS = 1
GRACE_SECONDS = 4
"""After an outage of Redis, for a replica to renew a lease that has run out."""
POLL_SECONDS = 0.05
MOST_UNTOLD = 1000
"""Beyond that many endings that wait for Redis, a key stays as that of a call that was cut off."""

# It also puts back a receipt that Redis has lost. Another's it leaves alone, and returns.
_HOLD = """
local receipt, lease, owner, request, result = KEYS[1], KEYS[2], ARGV[1], ARGV[2], ARGV[3]
local first = redis.call('HMGET', receipt, 'owner', 'request', 'result')
if first[1] and first[1] ~= owner then return {first[2], first[3], redis.call('EXISTS', lease)} end
if not first[1] then
    redis.call('HSET', receipt, 'owner', owner, 'request', request)
    redis.call('EXPIRE', receipt, ARGV[4])
end
if result == '' then redis.call('SET', lease, '', 'EX', ARGV[5]) else redis.call('HSET', receipt, 'result', result) end
"""
_DROP = """
if redis.call('HGET', KEYS[1], 'owner') == ARGV[1] then redis.call('DEL', unpack(KEYS, ARGV[2])) end
"""


class _Held(NamedTuple):
    key: str
    request: str
    owner: str
    claim: Claim
    sending: threading.Lock
    """So that no renewal arrives after the ending."""

    @property
    def keys(self) -> tuple[str, str]:
        return f"receipt:{self.key}", f"lease:{self.key}"


class Leases:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._running: set[_Held] = set()
        self._untold: set[_Held] = set()
        """Calls that ended while Redis did not answer."""
        self._closed = threading.Event()
        threading.Thread(target=self._keep_up, name="redis-leases", daemon=True).start()

    @contextmanager
    def claim(self, key: str, request: str, while_waiting: Callable[[], None]) -> Iterator[Claim | Receipt]:
        held = _Held(key, request, os.urandom(16).hex(), Claim(), threading.Lock())
        if receipt := self._take(held, while_waiting):
            yield receipt
            return
        self._running.add(held)
        try:
            yield held.claim
        finally:
            with held.sending:
                self._running.remove(held)
            try:
                self._end(held)
            except Failure:  # the caller still gets its result
                self._end_later(held)

    def _take(self, held: _Held, while_waiting: Callable[[], None]) -> Receipt | None:
        last_heard = time.monotonic()
        try:
            while first := self._hold(held):
                request, result, is_running = first
                last_heard = time.monotonic() if is_running else last_heard
                if result or request != held.request or time.monotonic() > last_heard + GRACE_SECONDS:
                    return Receipt(request, result, may_still_run=True)
                while_waiting()
                self._closed.wait(POLL_SECONDS)
        except Failure:  # only the answer may have been lost
            held.claim.has_done_nothing = True
            self._end_later(held)
            raise
        return None

    def _hold(self, held: _Held, result: str = "") -> Any:
        """If the key is another call's: its request, its result, and whether it has a lease."""
        return self._link.run(_HOLD, held.keys, held.owner, held.request, result, RECEIPT_SECONDS, LEASE_SECONDS)

    def _end(self, held: _Held) -> None:
        if held.claim.result:
            self._hold(held, held.claim.result)
        else:
            self._link.run(_DROP, held.keys, held.owner, 1 if held.claim.has_done_nothing else 2)

    def _end_later(self, held: _Held) -> None:
        if held.claim.result or len(self._untold) < MOST_UNTOLD:
            self._untold.add(held)

    def _keep_up(self) -> None:
        while not self._closed.wait(RENEW_SECONDS):
            self._renew()
            self._tell_endings()

    def _renew(self) -> None:
        for held in self._running.copy():
            with suppress(Failure), held.sending:
                if held in self._running:
                    self._hold(held)
            if self._link.is_resting:
                return

    def _tell_endings(self) -> None:
        for held in self._untold.copy():
            with suppress(Failure):
                self._end(held)
                self._untold.discard(held)
            if self._link.is_resting:
                return

    def close(self) -> None:
        self._closed.set()
        self._tell_endings()
