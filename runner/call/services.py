"""What outlives a change of the host config, and is shared by all the workspaces that one process serves."""

import threading

from runner.base.home import Home
from runner.call.admit.breaker import Breakers
from runner.call.admit.result_cache import ResultCache
from runner.call.admit.turns import Admission
from runner.call.run.spares import Spares
from runner.config.model import AdmissionSettings, BreakerSettings, Config, SpareSettings
from runner.engine.choice import Engines
from runner.records.audit import Audit
from runner.skill.model import Skill


class Commons:
    def __init__(self, home: Home) -> None:
        self.audit = Audit(home)
        self.spares = Spares(SpareSettings())
        self.admission = Admission(AdmissionSettings(), home)
        self.breakers = Breakers(BreakerSettings())
        self.cache = ResultCache(self.audit.database, 0)
        self.last_good: dict[str, Skill] = {}
        self.problems: dict[str, str] = {}
        """Edits that could not be loaded, by file or folder, while the last good version serves."""
        self._home = home
        self._engines: dict[object, Engines] = {}
        self._lock = threading.Lock()

    def follow(self, config: Config) -> None:
        self.spares.settings, self.admission.settings = config.spares, config.admission
        self.breakers.settings, self.cache.size = config.breaker, config.cache_size

    def engines(self, choice: str, config: Config) -> Engines:
        with self._lock:
            if (key := (choice, Engines.settings_in(config))) not in self._engines:
                self._engines[key] = Engines(choice, config, self._home)
            return self._engines[key]

    def report(self, place: str, problem: str | None) -> None:
        if problem is None:
            self.problems.pop(place, None)
        elif self.problems.get(place) != problem:
            self.problems[place] = problem
            self.audit.publish("problem", {"place": place, "problem": problem})

    def close(self) -> None:
        self.spares.close()
        while self._engines:
            self._engines.popitem()[1].close()
        self.audit.close()
