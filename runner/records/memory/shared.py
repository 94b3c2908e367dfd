"""The memory of all the runners that name one Redis database. Its clock says when things expire."""

import json
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import Any

from runner.base.failure import Failure
from runner.config.model import RedisSettings
from runner.records.memory.leases import Leases
from runner.records.memory.protocol import QUESTION_SECONDS, RESULT_OVERHEAD, Claim, Receipt
from runner.records.memory.redis_link import PREFIX, Link

# Redis must not evict, so the cache bounds itself. A set has each result's size and key, in the order of expiry.
_CACHE = """
local result, order, total, lifetime, size, room = KEYS[1], KEYS[2], KEYS[3], ARGV[2], ARGV[3], tonumber(ARGV[4])
local clock = redis.call('TIME')
local now, entry = clock[1] * 1000 + clock[2] / 1000, size .. ' ' .. result
local used = (redis.call('GET', total) or 0) + size * (redis.call('ZSCORE', order, entry) and 0 or 1)
redis.call('SET', result, ARGV[1], 'PX', lifetime)
redis.call('ZREM', order, entry)
while used > room do
    local first = redis.call('ZPOPMIN', order)
    if not first[1] then used = size break end
    local its_size, key = first[1]:match('(%d+) (.+)')
    if tonumber(first[2]) > now and key ~= result then redis.call('DEL', key) end
    used = used - its_size
end
redis.call('ZADD', order, now + lifetime, entry)
redis.call('SET', total, used)
"""
_ASK = """
if redis.call('HSETNX', KEYS[1], 'question', ARGV[1]) == 1 then
    local now = redis.call('TIME')
    redis.call('EXPIRE', KEYS[1], ARGV[2])
    redis.call('ZREMRANGEBYSCORE', KEYS[2], 0, now[1] - ARGV[2] - 1)
    redis.call('ZADD', KEYS[2], now[1] + now[2] / 1e6, KEYS[1])
end
"""
_WAITING = """
local questions = {}
for _, key in ipairs(redis.call('ZRANGE', KEYS[1], 0, -1)) do
    local found = redis.call('HMGET', key, 'question', 'by')
    if found[1] and not found[2] then table.insert(questions, found[1]) end
end
return questions
"""
_CONFIRM = """
if redis.call('EXISTS', KEYS[1]) == 0 then return 0 end
redis.call('HSET', KEYS[1], 'by', ARGV[1])
return redis.call('EXPIRE', KEYS[1], ARGV[2])
"""
_USE = """
local by = redis.call('HGET', KEYS[1], 'by')
if by then redis.call('DEL', KEYS[1]) end
return by
"""


class SharedMemory:
    def __init__(self, settings: RedisSettings, tell: Callable[[str], None]) -> None:
        self.link = Link(settings, tell)
        self._leases = Leases(self.link)

    def cached(self, key: str) -> str | None:
        with suppress(Failure):
            return None if self.link.is_resting else self.link.send("GET", f"{PREFIX}result:{key}")
        return None

    def cache(self, key: str, result: str, seconds: float, room: int) -> None:
        if (size := len(result) + RESULT_OVERHEAD) <= room and not self.link.is_resting:
            keys = (f"result:{key}", "results", "results-size")
            with suppress(Failure):
                self.link.run(_CACHE, keys, result, max(1, round(seconds * 1000)), size, room)

    def claim(
        self, key: str, request: str, while_waiting: Callable[[], None]
    ) -> AbstractContextManager[Claim | Receipt]:
        self.require_no_eviction()
        return self._leases.claim(key, request, while_waiting)

    def require_no_eviction(self) -> None:
        """A key that Redis dropped to make room would let a call act again. Raises Failure."""
        memory = self.link.send("INFO", "memory")
        if memory.get("maxmemory") != 0 and (policy := memory.get("maxmemory_policy")) != "noeviction":
            advice = f"Its maxmemory-policy is {policy}. Set it to noeviction."
            raise self.link.failure("it may drop keys to make room", advice, is_lasting=True)

    def check(self) -> None:
        """Raises Failure."""
        self.require_no_eviction()
        self.link.run("redis.call('SET', KEYS[1], '', 'EX', 1)", ["check"])

    def survives_a_restart(self) -> bool:
        return bool(self.link.send("INFO", "persistence").get("aof_enabled"))

    def ask(self, question: dict[str, Any]) -> None:
        self.link.run(_ASK, (f"question:{question['id']}", "questions"), json.dumps(question), QUESTION_SECONDS)

    def waiting(self) -> list[dict[str, Any]]:
        return list(map(json.loads, self.link.run(_WAITING, ["questions"])))

    def confirm(self, question_id: str, by: str) -> bool:
        return bool(self.link.run(_CONFIRM, [f"question:{question_id}"], by, QUESTION_SECONDS))

    def use(self, question_id: str) -> str | None:
        by: str | None = self.link.run(_USE, [f"question:{question_id}"])
        return by

    def close(self) -> None:
        self._leases.close()
        self.link.close()
