"""A session's conversation with its sandbox: one command after another, with the files renewed in between."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import product
from typing import Any

from runner.base.channel import field
from runner.base.failure import Failure
from runner.base.paths import shown
from runner.base.progress_monitor import Monitor
from runner.base.units import size_text
from runner.base.words import listed, printable
from runner.call.outcome import Outcome
from runner.call.plan import Plan
from runner.call.run.command import CommandRound
from runner.call.run.command_output import CommandOutput
from runner.call.run.job import Desk, Job
from runner.call.run.recipe import Recipe, given_by_policy
from runner.call.run.sessions.ports import Ports
from runner.call.run.watchdog import Watchdog
from runner.engine.protocol import Sandbox
from runner.guest.frames import BadFrame
from runner.policy.grant import Grant
from runner.staging.changes import Change, ChangeSet, conflict
from runner.staging.copies import Seen, seal, send_entries, tell_git
from runner.staging.lasting_overlay import LastingUpper
from runner.staging.mirror import Mirror, Renewal
from runner.staging.review import Review, is_temporary
from runner.staging.stamps import wait_until_after
from runner.staging.view import View

ALONE_SECONDS, MOST_HELD_BACK = 0.2, 32 * 1024
"""A command that overlaps keeps its turn at first, so that short ones have their changes and refusals to themselves."""

_UNWATCHED = "Changes in a workspace this large cannot be followed here, so nothing can outlive a command."
_WITH_GAPS = (
    "A background process was writing {} when an earlier command's changes were dropped, so part of that may be "
    "missing. Have such a process write to /tmp."
)
_DROPPED = (
    "While this command ran, another was stopped or refused, and the changes to {} were dropped with it. "
    "They may have been this command's."
)
_TAKEN_OVER = (
    "While this command ran, {} was changed on the host and then in the session, and a later command applied that. "
    "If this one wrote it, check that the host's change is still there."
)
_STRAYS = "While this command ran, {} was written outside what the session may write, and was dropped."


class SessionRound(CommandRound):
    def __init__(
        self,
        sandbox: Sandbox,
        plan: Plan,
        recipe: Recipe,
        mirror: Mirror,
        visited: Callable[[], None],
        aside: Callable[[Job], AbstractContextManager[None]],
    ) -> None:
        """`visited` is called before a connection from the host goes in. `aside` gives up a command's turn a while."""
        super().__init__(sandbox, recipe)
        self.failure: Failure | None = None
        """Once the sandbox is past use."""
        self.reported: dict[str, Change] = {}
        self._mirror, self._seen, self._aside = mirror, mirror.seen, aside
        self._view = View("", ())
        self._layers: dict[str, LastingUpper] = {}
        self._pings = self._pongs = 0
        self._is_unwatched, self._name = False, plan.params["session"]
        self._network = plan.access
        self._collected_at = 0
        self._told_of: dict[int, str] = {}
        self._asked_about: dict[str, str] = {}
        self._clashes: set[str] = set()
        self._overwritten: set[str] = set()
        """The host's edits that a running command has written over. The next one must not take that to the host."""
        self._with_gaps: set[str] = set()
        """Files that were put back under a process that writes them. The next command says so."""

        def dial(port: int, carry: Any) -> None:
            visited()
            self._lines.dial(port, carry)

        is_personal = plan.scope == plan.grant.workspace  # a server's loopback is not its callers'
        self.ports = Ports(plan.skill.policy.ports if is_personal else (), dial)
        self._terms = {"lasts": True, "may_leave": True, "ports": is_personal and bool(plan.skill.policy.ports)}

    @property
    def holds_changes(self) -> bool:
        return any(layer.held[1] for layer in self._layers.values())

    @property
    def edits_at_risk(self) -> set[str]:
        """A command in the background may write over what it was shown, as any background process may."""
        return {path for job in self._jobs.values() if not job.is_untimed for path in job.edited}

    @contextmanager
    def watched(self, monitor: Monitor) -> Iterator[Watchdog]:
        """Whatever goes wrong in here may have left the conversation halfway."""
        try:
            with super().watched(monitor) as watchdog:
                watchdog.interrupt = lambda: None  # until there is a command
                yield watchdog
        except BaseException as error:
            own = error.copy() if isinstance(error, Failure) else Failure("internal_error", repr(error), "")
            self.failure = self.failure or own
            raise
        finally:
            self._cpu_before += self.usage.cpu_seconds

    def take_on(self, plan: Plan, watchdog: Watchdog, desk: Desk | None) -> Job:
        start = "session" if self._count else "cold"
        job = super().take_on(plan, watchdog, desk)
        self._turn_to(job, start)
        job.edited, self._overwritten = self._overwritten, set()
        self._is_unwatched = bool(self._layers) and self._mirror.watch.is_blind
        self._terms["may_leave"] = may_leave = not (plan.request.dry_run or self._is_unwatched)
        job.overlaps, watchdog.interrupt = job.command.overlaps and may_leave, lambda: job.tell("interrupt")
        if job.overlaps:
            watchdog.spare_the_others(job.is_untimed)
        self._widen_the_network(plan)
        return job

    def _turn_to(self, job: Job, start: str) -> None:
        self._job, self.transcript, self._start = job, job.output, start
        self.exit_code, self.reported, self._left_running = None, {}, []

    def _see_it_end(self, watchdog: Watchdog) -> None:
        if (job := self._job) and job.overlaps:
            until = time.monotonic() + ALONE_SECONDS
            while not job.has_exited and job.undelivered < MOST_HELD_BACK and time.monotonic() < until:
                self.hear()
            if not job.has_exited or job.undelivered >= MOST_HELD_BACK:
                self._let_others_in(job)
            watchdog.begin_transfer()
            job.tell("finish")
        super()._see_it_end(watchdog)

    def _let_others_in(self, job: Job) -> None:
        """Until it exits, it is a background process that has a reader."""
        start, cpu_before, self.has_background = self._start, self._cpu_before, True
        self.transcript = CommandOutput(0)
        self.transcript.is_ready = True
        try:
            with self._aside(job):
                job.deliver_until_it_exits()
        except EOFError:
            if not self.failure:
                raise
        finally:
            self._turn_to(job, start)
            self._cpu_before = cpu_before
        if self.failure:  # of another's turn. A limit is every command's; for the rest, the session says why it ended
            raise self.failure.copy() if self.failure.code.endswith("_limit") else EOFError
        self._send_files(self._view)

    def _widen_the_network(self, plan: Plan) -> None:
        """To the hosts and secrets that were granted since the last command."""
        access, had = plan.access, self._network
        if (access.domains, access.secrets) == (had.domains, had.secrets):
            return
        env, certificates, posing_as = given_by_policy(plan)
        self._network, self._recipe = access, self._recipe._replace(posing_as=posing_as)
        stated = dict(plan.skill.policy.env)  # it has those, and has added to some
        self._channel.send("trust", certificates.encode(), env={name: env[name] for name in env.keys() - stated})
        if self._gateway:
            self._gateway.widen(access, posing_as)

    def renew(
        self, watchdog: Watchdog, view: View, grant: Grant, renewal: Renewal, is_for_a_command: bool
    ) -> Failure | None:
        """Leaves the other processes stopped. A failure that it returns concerns only this try."""
        watchdog.begin_transfer()
        keeps_overlays = self.has_background and bool(view.mounts)
        needed = self._copied + renewal.put._replace(mounts=()).copied_bytes if keeps_overlays else view.copied_bytes
        if needed > (room := self._recipe.blueprint.room):
            error = f"The files that had to be copied in have outgrown the {size_text(room)} that it had for them."
            raise Failure("disk_limit", error, "Call again, in a new session.")
        if renewal.put.copies or view.mounts:
            self._sandbox.allow_files(self._copied + renewal.put.copied_bytes + self._written)
        self._channel.send("stage")
        self._view = view
        self._ask_who_writes(view, renewal.taken_back if self.has_background else ())
        if self._jobs:
            self._look_for_clashes(view, renewal, is_for_a_command)
        forgiven = self._keep_overlays(view, renewal) if keeps_overlays else self._lay_anew(view, grant, renewal)
        sent: Seen = {}
        try:
            with self._channel.gathering():
                sent = send_entries(self._channel, renewal.put, self._sandbox.own_mounts)
                tell_git(self._channel, renewal.put, self._seen | sent)
            failure = None
        except Failure as replaced:
            failure = replaced
        self._mirror.renewed(view, renewal, sent)
        self._mirror.try_again([copy.path for copy in renewal.put.copies] if failure else [])
        self._seal(view, forgiven)
        for path, layer in self._sandbox.upper_layers(is_over=False) if keeps_overlays else ():
            self._layers[path].note_renewed(layer, {*sent, *(removed for removed, _ in renewal.removed)})
        return failure

    def _ask_who_writes(self, view: View, paths: tuple[str, ...]) -> None:
        self._asked_about = {view.inside(path): path for path in paths}
        if paths:
            self._channel.send("who_writes")

    def _look_for_clashes(self, view: View, renewal: Renewal, is_for_a_command: bool) -> None:
        """The host's version is about to replace what a running command may have written."""
        put = {copy.path for copy in renewal.put.copies if copy.kind != "folder"}
        removed = {path for path, _ in renewal.removed} - put
        at_risk = self.edits_at_risk - put - removed if is_for_a_command else set()
        changed = self._changed_in_the_sandbox(view, put | at_risk, removed)
        self._overwritten = changed & at_risk
        for job in self._jobs.values():
            job.clashes |= changed - at_risk
            job.edited |= (put | removed) - renewal.undone

    def _changed_in_the_sandbox(self, view: View, put: set[str], removed: set[str]) -> set[str]:
        self._clashes = set()
        if put or removed:
            self._asked_about |= {view.inside(path): path for path in put | removed}
            asked = [[view.inside(path) for path in paths] for paths in (put, removed)]
            self._channel.send("clashes", json.dumps(asked).encode())
            self._wait_for_the_guest()
            for top, layer in self._sandbox.upper_layers(is_over=False) if self._layers else ():
                self._clashes.update(self._layers[top].clashes(layer, put, removed))
        return self._clashes

    def _clear(self, view: View, renewal: Renewal) -> tuple[int, int]:
        for path, conceal in renewal.removed:
            self._channel.send("remove", path=view.inside(path), conceal=conceal)
        return 0, 0

    def _keep_overlays(self, view: View, renewal: Renewal) -> tuple[int, int]:
        if renewal.removed or renewal.put.copies:
            self._channel.send("moved", json.dumps(renewal.moved).encode())
            self._wait_for_the_guest()
            self._sandbox.forget_names()
        return self._clear(view, renewal)

    def _lay_anew(self, view: View, grant: Grant, renewal: Renewal) -> tuple[int, int]:
        """Returns the bytes and files that went with the old overlays."""
        if not (self._layers or view.mounts):
            return self._clear(view, renewal)
        self._wait_for_the_guest()  # or the layers would count as the command's writes
        if renewal.removed:
            self._clear(view, renewal)
            self._wait_for_the_guest()
        held = [layer.held for layer in self._layers.values()]
        self.close()
        watch = None if self._mirror.watch.is_blind else self._mirror.watch
        self._layers = {mount.path: LastingUpper(mount, grant, watch) for mount in view.mounts}
        self._uppers = {**self._layers}
        self._sandbox.attach(view.mounts)
        self._mirror.overlays_are_gone()
        return sum(size for size, _ in held), sum(files for _, files in held)

    def _seal(self, view: View, forgiven: tuple[int, int]) -> None:
        seal(self._channel, view, self._sandbox.own_mounts, forgiven=forgiven)
        answer, problem = self._receive()
        if answer["kind"] != "staged":
            raise BadFrame("its files could not be renewed")
        if problem:
            error = f"A change on the host could not be repeated in it: {printable(problem.decode(errors='replace'))}."
            raise Failure("conflict", error, "Call again, in a new session.")
        self._copied = min(field(answer, "given", int), self._recipe.blueprint.room)
        self._sandbox.allow_files(self._copied + self._written)

    def _attach(self, view: View, grant: Grant) -> None:
        """`renew` has done it."""

    def _send_files(self, view: View) -> None:
        if unsettled := self._mirror.unsettled:
            copied = [path for path in unsettled if not any(path.startswith(f"{top}/") for top in self._layers)]
            self._channel.send("unsettled", paths=[view.inside(path) for path in copied])
            for layer in self._layers.values():
                layer.unsettle(unsettled)

    def collect(self, watchdog: Watchdog, view: View, changes: ChangeSet, with_content: bool) -> None:
        super().collect(watchdog, self._view, changes, with_content)
        self.reported = dict(changes.changes)
        self._collected_at = time.time_ns() if self.reported else 0
        if self._job and not watchdog.interrupted:
            watchdog.interrupted = self._why_its_changes_are_unsound(self._job)

    def _why_its_changes_are_unsound(self, job: Job) -> Failure | None:
        written_over = {path for path in job.edited & self.reported.keys() if self.reported[path].kind != "folder"}
        if clashes := job.clashes | written_over:
            return conflict(sorted(clashes), self._view.workspace)
        if job.dropped:
            return Failure("conflict", _DROPPED.format(listed(sorted(job.dropped))), "If so, run it again.")
        return None

    def tell_the_others(self, applied: Review | None) -> None:
        """What has become of the changes that a command ended with. Nobody knows which process made them."""
        view, self._overwritten = self._view, set()
        for job in self._jobs.values():
            if applied:
                job.strays.update(applied.strays)
                job.taken_over |= job.edited & {change.path for change in applied.accepted if change.kind != "folder"}
                job.saw_changes_applied |= bool(applied.accepted)
            else:
                job.dropped |= {shown(path, view.workspace) for path in self.reported if not is_temporary(path, view)}
                job.edited -= self.reported.keys()

    def _collect_layers(self, changes: ChangeSet) -> None:
        for path, layer in self._sandbox.upper_layers(is_over=False):
            self._layers[path].collect(layer, changes)

    def go_on(self) -> None:
        """Lets the background processes run."""
        wait_until_after(self._collected_at)  # or their next write could look like the one that was collected
        self._try_to_send("go_on")

    def nudge(self) -> None:
        """Wakes the thread that waits in `hear`."""
        self._try_to_send("ping", number=0)

    def _wait_for_the_guest(self) -> None:
        self._pings += 1
        self._channel.send("ping", number=self._pings)
        while self._pongs != self._pings:
            self.hear()

    def _try_to_send(self, kind: str, **fields: object) -> None:
        with suppress(OSError, ValueError):  # whoever listens next finds that the sandbox is gone
            self._channel.send(kind, **fields)

    def _heard(self, message: dict[str, Any], body: bytes) -> bool:
        if message["kind"] == "pong":
            self._pongs = field(message, "number", int) or self._pongs
        elif message["kind"] == "written":
            self._with_gaps |= {self._asked_about.get(body.decode(errors="surrogateescape"), "")} - {""}
        elif message["kind"] == "clash":
            self._clashes |= {self._asked_about.get(body.decode(errors="surrogateescape"), "")} - {""}
        elif message["kind"] == "ports" and isinstance(ports := message.get("ports"), list):
            self.ports.follow(port for port in ports if type(port) is int and 0 < port < 2**16)
            for job, line in product(self._jobs.values(), self._news_of_ports(self.ports.urls)):
                job.pass_on("progress", line.encode())
        else:
            if message["kind"] == "end":
                self.has_background = message.get("has_background") is True
            return super()._heard(message, body)
        return True

    def _news_of_ports(self, urls: dict[int, str]) -> list[str]:
        new = {port: url for port, url in urls.items() if self._told_of.get(port) != url}
        return [f"Its port {port} can be opened on this machine at {url}." for port, url in new.items()]

    def outcome(self, denied_to_children: list[dict[str, str]]) -> Outcome:
        outcome, urls = super().outcome(denied_to_children), self.ports.urls
        notes, self._told_of = [*outcome.notes, *self._news_of_ports(urls)], urls
        if names := sorted(shown(path, self._view.workspace) for path in self._with_gaps):
            notes.append(_WITH_GAPS.format(listed(names)))
            self._with_gaps = set()
        meta = {"ports": [{"port": port, "url": url} for port, url in urls.items()]} if urls else {}
        if job := self._job:
            notes += [_STRAYS.format(listed(sorted(job.strays)))] if job.strays else []
            if names := sorted(shown(path, self._view.workspace) for path in job.taken_over):
                notes.append(_TAKEN_OVER.format(listed(names)))
            outcome = outcome._replace(may_have_applied=job.saw_changes_applied)
        return outcome._replace(notes=notes, meta={"session": self._name, **meta})

    def _why_nothing_stays(self) -> str:
        return _UNWATCHED if self._is_unwatched else "A dry run leaves nothing behind."

    def hang_up(self) -> None:
        super().hang_up()
        self.ports.close()
