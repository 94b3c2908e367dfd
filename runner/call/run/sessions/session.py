"""One session. Commands take turns in it, and a thread of its own looks after it in between.

One that overlaps needs a turn only to start, and another to end.
"""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from runner.base.failure import Failure
from runner.base.home import Home
from runner.base.nofollow import is_folder
from runner.base.paths import outermost, shown, within
from runner.base.progress_monitor import Monitor
from runner.base.units import MB
from runner.base.words import sentence
from runner.call.plan import Plan
from runner.call.run.files import Files, files_for, state_for
from runner.call.run.job import Job
from runner.call.run.places import room_for_links
from runner.call.run.recipe import recipe_for
from runner.call.run.sessions.round import SessionRound
from runner.engine.protocol import Sandbox
from runner.staging.mirror import Mirror
from runner.staging.review import Review
from runner.staging.stage import Stage
from runner.staging.view import Wishes

LEAST_ROOM = 512 * MB
"""For copies, which grow with the workspace. Only what is used takes memory."""
CHECK_SECONDS, DRAIN_SECONDS = 1, 0.05
MOST_SPELLINGS = 200


class Session:
    def __init__(self, plan: Plan, home: Home, look_after: Callable[["Session"], None]) -> None:
        """`look_after` is called now and then, and may end it."""
        self.plan = plan
        self.started, self.used_at, self.commands = time.time(), time.monotonic(), 0
        self.ending: str | None = None
        """Why it has ended, in words that follow "because"."""
        self.news: list[str] = []
        """For its next command's notes."""
        self._home, self._look_after = home, look_after
        self._mirror = Mirror()
        self._spellings, self._room = dict[str, str](), room_for_links(plan)
        self._files: Files | None = None
        self._sandbox: Sandbox | None = None
        self._round: SessionRound | None = None
        self._applied: Review | None = None
        self._state = threading.Condition()
        self._holder: str | None = None
        """Who may listen to the sandbox: a `command`, a `visitor` to a port, or the `keeper`."""
        self._waiting = 0
        self._aside: list[Job] = []
        """Commands that are running, and have given up their turn."""
        self._keeper = threading.Thread(target=self._keep, name="skill-session", daemon=True)
        self._keeper.start()

    @property
    def round(self) -> SessionRound:
        assert self._round
        return self._round

    @property
    def files(self) -> Files:
        assert self._files
        return self._files

    @property
    def is_in_use(self) -> bool:
        return self._holder == "command" or bool(self._waiting) or not all(job.is_untimed for job in self._aside)

    @property
    def has_started(self) -> bool:
        return self._round is not None

    @property
    def is_gone(self) -> bool:
        return not self._keeper.is_alive()

    @property
    def memory(self) -> int:
        return self._round.usage.peak_memory if self._round else 0

    @property
    def _has_background(self) -> bool:
        return bool(self._round and self._round.has_background)

    def described(self) -> dict[str, Any]:
        urls = self._round.ports.urls if self._round else {}
        return {
            "started": self.started,
            "idle_seconds": 0 if self.is_in_use else round(time.monotonic() - self.used_at),
            "commands": self.commands,
            "has_background": self._has_background,
            "ports": [{"port": port, "url": url} for port, url in urls.items()],
        }

    @contextmanager
    def turn(self, plan: Plan, while_waiting: Callable[[], None]) -> Iterator[None]:
        """Look at `ending` once inside."""
        with self._holding("command", while_waiting):
            self.commands, self._applied = self.commands + 1, None
            try:
                yield
            finally:
                self._after_a_command()
                self.used_at = time.monotonic()

    @contextmanager
    def _standing_aside(self, job: Job) -> Iterator[None]:
        """Within a turn, which is the command's again afterwards whatever happens."""
        with self._state:
            self._aside = [*self._aside, job]
        try:
            self._let_go()
            yield
        finally:
            self._take("command", lambda: None)
            self._applied = None
            with self._state:
                self._aside = [each for each in self._aside if each is not job]

    @contextmanager
    def _holding(self, holder: str, while_waiting: Callable[[], None]) -> Iterator[None]:
        self._take(holder, while_waiting)
        try:
            yield
        finally:
            self._let_go()

    def _take(self, holder: str, while_waiting: Callable[[], None]) -> None:
        with self._state:
            self._waiting += 1
            must_nudge = self._holder == "keeper"
        try:
            if must_nudge:
                self.round.nudge()
            with self._state:
                while self._holder:
                    while_waiting()
                    self._state.wait(0.05)
                self._holder = holder
        finally:
            with self._state:
                self._waiting -= 1

    def _let_go(self) -> None:
        if self._round and (failure := self._round.failure):
            self.end(f"of {failure.code}: {failure.error}")
        with self._state:
            self._holder = None
            self._state.notify_all()

    def files_for(self, plan: Plan, monitor: Monitor) -> Files:
        """Gives the sandbox the files as they are now. The first time, starts it."""
        is_regranted = plan.grant.accesses != self.plan.grant.accesses
        is_regranted |= not self._spellings.items() >= set(plan.spellings)
        self._spellings = dict([*self._spellings.items(), *plan.spellings][-MOST_SPELLINGS:])
        self.plan = plan._replace(identity=self.plan.identity)
        is_spent = self._round and self._round.holds_changes and not self._has_background
        self._mirror.look_for_the_untold()
        is_at_risk = self._round and self._round.edits_at_risk
        if not self._files or is_regranted or is_spent or is_at_risk or self._mirror.is_behind(self._has_background):
            self._renew(monitor, is_for_a_command=True)
        return self.files

    def note_applied(self, reviewed: Review) -> None:
        self._applied = reviewed

    def _renew(self, monitor: Monitor, is_for_a_command: bool = False) -> None:
        plan, has_background = self.plan, self._has_background
        kept = [each.view.workspace for each in state_for(plan, self._home)]

        def is_shown(path: str) -> bool:
            return plan.grant.can_read(path) or any(within(path, folder) for folder in kept)

        mounted = [mount.path for mount in self._files.view.mounts] if self._files and has_background else []
        tops = [*outermost(access.path for access in plan.grant.accesses), *kept]
        if not self._mirror.look_at_the_host(tops, is_shown) and mounted:
            raise self._ended("a granted folder was moved or removed, or more changed in it than could be followed")
        files = self._plan_files(mounted)
        try:
            if not self._files:
                self._start(files, monitor)
            elif (files.view.roots, mounted) != (self._files.view.roots, mounted and _mounts_of(files)):
                raise self._ended("the folders that it was granted have changed")
        finally:
            earlier, self._files = self._files, files
            if earlier:
                earlier.stage.close()
        renewal = self._mirror.renewal(files.view, is_shown, has_background)
        if has_background and (database := self._mirror.database_in_the_way(renewal)):
            name = shown(database, plan.grant.workspace)
            raise self._ended(f"its processes had the database {name} open, which had to be replaced by the host's")
        with self.round.watched(Monitor()) as watchdog:  # a caller who cancels does not leave it halfway
            failure = self.round.renew(watchdog, files.view, plan.grant, renewal, is_for_a_command)
        if failure:
            raise failure

    def _plan_files(self, mounted: list[str]) -> Files:
        def can_mount(path: str, status: os.stat_result, for_writing: bool) -> bool:
            if self._has_background:
                return path in mounted
            is_an_overlay = self.plan.engine.attaches_later and is_folder(status)
            return is_an_overlay and self.plan.can_mount(path, status, for_writing)

        stage = Stage(self.plan.grant, self._home)
        try:
            overlaid, spellings = self._mirror.overlaid(self.plan.grant), [*self._spellings.items()]
            return files_for(self.plan, stage, self._home, can_mount, Wishes((), (), overlaid, spellings, self._room))
        except BaseException:
            stage.close()
            raise

    def _start(self, files: Files, monitor: Monitor) -> None:
        recipe = recipe_for(self.plan, files.view)
        blueprint = recipe.blueprint._replace(room=max(LEAST_ROOM, 2 * recipe.blueprint.room))
        self._sandbox = recipe.engine.start(blueprint)
        recipe = recipe._replace(blueprint=blueprint)
        self._round = SessionRound(
            self._sandbox, self.plan, recipe, self._mirror, self._before_a_visit, self._standing_aside
        )
        if self.ending:  # when there was no sandbox to kill yet
            self._sandbox.kill()
        with self._round.watched(monitor) as watchdog:
            self._round.do_imports(watchdog)

    def _ended(self, why: str) -> Failure:
        self.end(why)
        return Failure("conflict", f"The session has ended, because {why}.", "Call again, in a new session.")

    def _after_a_command(self) -> None:
        if not self._round:
            self.end("it could not be started")
        elif not (self._round.failure or self.ending):
            self._mirror.settled(self._round.reported, self._applied)
            self._round.tell_the_others(self._applied)
            self._round.reported = {}
            if self._has_background:
                self._catch_up(is_stopped=True)

    def _catch_up(self, is_stopped: bool = False) -> None:
        """For the background processes. What cannot be done now is tried again."""
        if is_behind := self._mirror.is_behind(True):
            with suppress(Failure):
                self._renew(Monitor())
        if is_behind or is_stopped:
            self.round.go_on()

    def _before_a_visit(self) -> None:
        def not_behind_a_command() -> None:
            if self._holder == "command":
                raise InterruptedError

        self.used_at = time.monotonic()
        with suppress(InterruptedError):
            not_behind_a_command()
            with self._holding("visitor", not_behind_a_command):
                if self._has_background and not self.ending:
                    self._catch_up()

    def _keep(self) -> None:
        try:
            while not self.ending:
                with self._state:
                    may_rest = self._state.wait_for(
                        self._is_keepers_turn, DRAIN_SECONDS if self._holder else CHECK_SECONDS
                    )
                    is_its_turn = may_rest and not self.ending
                    self._holder = "keeper" if is_its_turn else self._holder
                if is_its_turn:
                    try:
                        self._rest()
                    finally:
                        self._let_go()
                self._mirror.watch.catch_up()
                self._look_after(self)
        except Exception as error:
            self.end(f"the runner failed: {error!r}")
        finally:
            self._close()

    def _is_keepers_turn(self) -> bool:
        return bool(self.ending) or (self._has_background and not (self._holder or self._waiting))

    def _rest(self) -> None:
        """Serves the background processes and holds them to the limits, for a while."""
        began, is_blind = time.monotonic(), self._mirror.watch.is_blind
        with suppress(Failure), self.round.watched(Monitor()) as watchdog:
            watchdog.begin_rest()
            while not self._waiting and (rested := time.monotonic() - began) < CHECK_SECONDS:
                if rested > DRAIN_SECONDS and not is_blind and self._mirror.is_behind(True):
                    break
                self.round.hear()
        if not (self._waiting or self.round.failure or self.ending):
            self._catch_up()

    def explain(self, failure: Failure) -> Failure:
        if self.ending and failure.code == "engine_unavailable":
            error = f"The session was ended while the command ran, because {sentence(self.ending)}"
            return Failure("cancelled", error, "Call again, in a new session.")
        if self._round and self._round.failure:
            failure.error = f"{sentence(failure.error)} That has ended its session."
        return failure

    def end(self, why: str) -> None:
        """From any thread. A command that is running fails."""
        with self._state:
            self.ending = self.ending or why
            self._state.notify_all()
        if self._sandbox:
            self._sandbox.kill()
        if self._round:
            self._round.hang_up()

    def _close(self) -> None:
        with self._state:
            self._state.wait_for(lambda: not (self._holder or self._aside))
        self.end("")  # it may have been starting
        for part in (self._round, self._mirror, self._files and self._files.stage):
            if part:
                part.close()
        if self._sandbox:
            self._sandbox.destroy()

    def wait_until_gone(self) -> None:
        self._keeper.join()


def _mounts_of(files: Files) -> list[str]:
    return [mount.path for mount in files.view.mounts]
