"""What outlives a change of the host config, and is shared by all the workspaces that one process serves."""

import threading
import weakref
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from runner.base.forks import in_each_child
from runner.base.home import Home
from runner.call.admit.breaker import Breakers
from runner.call.admit.result_cache import ResultCache
from runner.call.admit.turns import Admission
from runner.call.run.sessions.registry import Sessions
from runner.call.run.spares import Spares
from runner.catalog.last_good import LastGood
from runner.config.model import (
    AdmissionSettings,
    BreakerSettings,
    Config,
    RedisSettings,
    SessionSettings,
    SpareSettings,
)
from runner.engine.choice import Engines
from runner.records.audit import Audit
from runner.records.memory.local import LocalMemory

if TYPE_CHECKING:
    from runner.records.memory.shared import SharedMemory


class Services:
    def __init__(self, home: Home) -> None:
        self.audit = Audit(home)
        self.last_good = LastGood(partial(self.audit.publish, "problem"))
        self.local_memory = LocalMemory(self.audit.database, home)
        self._home = home
        self._start_afresh()
        in_each_child(self, Services._start_afresh)

    def _start_afresh(self) -> None:
        self.spares = Spares(SpareSettings())
        self.sessions = Sessions(SessionSettings(), self._home)
        self._engines: dict[object, Engines] = {}
        self._shared: dict[RedisSettings, SharedMemory] = {}
        self._lock = threading.Lock()
        self._forget_other_calls()

    def _forget_other_calls(self) -> None:
        self.admission = Admission(AdmissionSettings(), self._home)
        self.breakers = Breakers(BreakerSettings())
        self.cache = ResultCache(0)

    def for_one_command(self) -> "Services":
        """With the same engines, spares and sessions. No other call can make it wait or fail, as in its own process."""
        own = object.__new__(Services)
        vars(own).update(vars(self))
        own._forget_other_calls()
        return own

    def follow(self, config: Config) -> None:
        self.spares.settings, self.admission.settings = config.spares, config.admission
        self.breakers.settings, self.cache.size = config.breaker, config.cache_size
        self.sessions.settings = config.sessions

    def engines(self, choice: str, config: Config) -> Engines:
        with self._lock:
            if (key := (choice, Engines.settings_in(config))) not in self._engines:
                self._engines[key] = Engines(choice, config, self._home)
            return self._engines[key]

    def shared_memory(self, settings: RedisSettings) -> "SharedMemory":
        from runner.records.memory.shared import SharedMemory

        def tell(problem: str) -> None:
            self.audit.publish("problem", {"place": "redis", "problem": problem})

        with self._lock:
            if settings not in self._shared:
                self._shared[settings] = SharedMemory(settings, tell)
            return self._shared[settings]

    def closed_with(self, owner: object) -> Callable[[], object]:
        """When `owner` is collected, or at exit. Returns what does it now."""
        now = weakref.finalize(self, self.close)  # which keeps this alive until it is called
        # The collector may run on a thread that holds a lock which closing needs, so that thread must not wait.
        weakref.finalize(
            owner, lambda: threading.Thread(target=now, daemon=False).start() if now.alive else None
        ).atexit = False
        return now

    def close(self) -> None:
        self.sessions.close()
        self.spares.close()
        while self._engines:
            self._engines.popitem()[1].close()
        while self._shared:
            self._shared.popitem()[1].close()
        self.audit.close()
