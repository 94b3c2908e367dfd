"""Picks the engine for a call. Each is made when it is first wanted."""

import sys
import threading
from collections.abc import Iterable
from contextlib import suppress
from importlib.util import find_spec

from runner.base.failure import Failure
from runner.base.home import Home
from runner.base.outer_sandbox import LEAVE_IT
from runner.base.words import clipped, did_you_mean, listed
from runner.config.model import Config
from runner.engine.protocol import Check, Engine, unavailable
from runner.skill.model import Skill
from runner.surroundings.model import Loan, Outside

AUTOMATIC = ("native", "docker")
"""In the order in which `auto` tries them."""
NAMES = (*AUTOMATIC, "kubernetes")


class Engines:
    def __init__(self, choice: str, config: Config, home: Home) -> None:
        if choice not in ("auto", *NAMES):
            error = f"There is no engine '{clipped(choice)}'.{did_you_mean(choice, NAMES)}"
            raise unavailable(error, f"Choose one of: auto, {', '.join(NAMES)}.")
        self._candidates = AUTOMATIC if choice == "auto" else (choice,)
        self._config = config
        self._home = home
        self._made: dict[str, Engine] = {}
        self._lock = threading.Lock()

    @staticmethod
    def settings_in(config: Config) -> object:
        """All of the host config that engines read."""
        return config.docker, config.kubernetes, config.require_enforced_limits

    def wake(self) -> None:
        """Lets the likeliest engine start in the background, while the call is being checked."""
        if self._candidates[0] == "native" and sys.platform == "linux":
            with suppress(Failure):  # `for_skill` meets it again, and may find another engine
                self.named("native")

    def for_skill(self, skill: Skill, outside: Outside) -> tuple[Engine, Loan]:
        refusals: list[Failure] = []
        for name in self._candidates:
            try:
                engine = self.named(name)
                loan = self._accepted(engine, skill, outside)
            except Failure as refusal:
                refusals.append(refusal)
            else:
                return engine, loan
        if len(refusals) == 1:
            raise refusals[0]
        remedies = [each.suggestion for each in refusals]
        remedy = LEAVE_IT if LEAVE_IT in remedies else " ".join(remedies)  # a daemon is out of reach from there too
        raise unavailable(" ".join(each.error for each in refusals), remedy)

    def _accepted(self, engine: Engine, skill: Skill, outside: Outside) -> Loan:
        engine.check(skill)
        if (loan := engine.lend(skill, outside)).lacking:
            raise self._for_lack_of(dict(loan.lacking))
        self._refuse_watched(engine)
        return loan

    def _for_lack_of(self, programs: dict[str, str]) -> Failure:
        if absent := listed([name for name, path in programs.items() if not path]):
            error = f"The skill needs {absent}, which this host does not have on its PATH."
            remedy = f"Install {absent}, or give its path under `programs` in {self._config.path}."
            return unavailable(error, f"{remedy} Or use Docker, with --engine docker.")
        error = f"The skill needs {listed(list(programs.values()))}, which lies outside the usual places for programs."
        return unavailable(error, f"To allow that, add `programs: [{', '.join(programs)}]` to {self._config.path}.")

    def _refuse_watched(self, engine: Engine) -> None:
        watched = [key for key, how in engine.enforcement().items() if how == "watched"]
        if watched and self._config.require_enforced_limits:
            error = f"The host config requires enforced limits, and here the {engine.name} engine only watches"
            raise unavailable(f"{error} {', '.join(watched)}.", "`runner doctor` says how to have them enforced.")

    def diagnose(self, skills: Iterable[Skill], outside: Outside) -> list[Check]:
        """An engine that does not work has only failed if the others cannot run all of `skills`."""
        checks: list[Check] = []
        working: list[Engine] = []
        for name in self._candidates:
            try:
                checks += self.named(name).diagnose(outside)
                working.append(self.named(name))
            except Failure as failure:
                checks.append(Check(f"{name} engine", "failed", failure.error, failure.suggestion))
        if not working or not all(any(self._serves(each, skill, outside) for each in working) for skill in skills):
            return checks
        return [
            Check(check.name, "warning", f"no skill here needs it. {check.found}") if check.state == "failed" else check
            for check in checks
        ]

    def _serves(self, engine: Engine, skill: Skill, outside: Outside) -> bool:
        try:
            self._accepted(engine, skill, outside)
        except Failure:
            return False
        return True

    def named(self, name: str) -> Engine:
        with self._lock:
            if name not in self._made:
                self._made[name] = self._make(name)
            return self._made[name]

    def _make(self, name: str) -> Engine:
        if name == "docker":
            from runner.engine.docker.engine import DockerEngine

            return DockerEngine(self._config.docker, self._home)
        if name == "kubernetes":
            if not find_spec("kubernetes"):
                remedy = "Run `pip install 'sandboxed-skill-runner[kubernetes]'`."
                raise unavailable("The Kubernetes engine needs the package kubernetes, which is missing.", remedy)
            from runner.engine.kubernetes.engine import KubernetesEngine

            return KubernetesEngine(self._config.kubernetes, self._config.docker, self._home)
        if sys.platform != "linux":
            raise unavailable("The native engine needs Linux.", "Use Docker, with --engine docker.")
        from runner.engine.native.engine import NativeEngine

        return NativeEngine(self._home)

    def close(self) -> None:
        with self._lock:
            while self._made:
                self._made.popitem()[1].close()
