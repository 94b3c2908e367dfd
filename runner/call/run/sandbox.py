"""A sandbox from its opening to its closing. In between it serves rounds: one, or with `reuse: fork` many."""

import time

from runner.base.failure import Failure
from runner.base.progress_monitor import Monitor
from runner.base.stamp import are_current
from runner.call.run.recipe import Recipe
from runner.call.run.round import Round
from runner.engine.priority import Priority

MOST_ROUNDS = 1000


class OpenSandbox:
    def __init__(self, recipe: Recipe, priority: Priority) -> None:
        self.recipe, self.priority = recipe, priority
        self.owner: object = None
        """Whose calls it has served."""
        self.rests_since = 0.0
        self._sandbox = recipe.engine.start(recipe.blueprint, priority)
        if recipe.kind == "shell":
            from runner.call.run.command import CommandRound

            self.round: Round = CommandRound(self._sandbox, recipe)
        else:
            self.round = Round(self._sandbox, recipe)

    @property
    def can_go_again(self) -> bool:
        return self.round.can_go_again and self.round.number < MOST_ROUNDS

    def get_ready(self, monitor: Monitor) -> bool:
        """Does a round's imports ahead of its call, and leaves the sandbox at rest. False if they failed."""
        if self.round.exit_code is not None:
            self.round = self.round.next()
        with self.round.watched(monitor) as watchdog:
            self.round.do_imports(watchdog)
            self.round.rest()
        self.rests_since = time.monotonic()
        return self.round.exit_code is None

    def is_still_ready(self) -> bool:
        if not are_current(self._sandbox.made_from):
            return False
        if self._sandbox.has_spoken():
            try:
                with self.round.watched(Monitor()) as watchdog:
                    watchdog.begin_imports()
                    while self._sandbox.has_spoken() and self.round.exit_code is None:
                        self.round.hear()
            except Failure:
                return False
        return self.round.exit_code is None

    def stop(self) -> None:
        """At once. `close` then waits for the sandbox to be gone."""
        self._sandbox.kill()
        self.round.hang_up()

    def close(self) -> None:
        self.round.close()
        self._sandbox.destroy()
