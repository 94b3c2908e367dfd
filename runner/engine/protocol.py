"""What every engine offers. A sandbox's life is: start, attach the grant, run, destroy."""

import os
from collections.abc import Iterator
from typing import Literal, NamedTuple, Protocol

from runner.base.channel import Channel
from runner.base.failure import Failure
from runner.base.progress_monitor import Monitor
from runner.engine.priority import Priority
from runner.guest.layout import DISK_SLACK
from runner.packages.model import Target, Workshop
from runner.policy.model import Limits
from runner.skill.model import RunOwnSkill, Skill
from runner.staging.view import Mount
from runner.surroundings.model import Loan, Outside

Enforcement = dict[str, Literal["enforced", "watched"]]


class Blueprint(NamedTuple):
    """All that is fixed when a sandbox starts. Any sandbox made from an equal one serves a call equally well."""

    runtime: str
    """What the engine's `prepare` returned."""
    snapshot: str
    limits: Limits
    workspace: str
    roots: tuple[str, ...]
    """Folders that start empty, and take the granted files."""
    room: int
    """Bytes for granted copies."""
    mounts: tuple[Mount, ...]
    """Only for an engine that cannot attach them later."""
    inner: str = ""
    """The skill's path in `snapshot`, if that is of its plugin."""
    loan: Loan = Loan()

    @property
    def scratch_bytes(self) -> int:
        return self.limits.disk + DISK_SLACK + self.room

    @property
    def rlimits(self) -> dict[str, int]:
        most_cpu = int(2 * (self.limits.cpu_time + self.limits.timeout)) + 60  # imports included
        return {"RLIMIT_CORE": 0, "RLIMIT_NOFILE": 4096, "RLIMIT_CPU": most_cpu}


class Usage(NamedTuple):
    cpu_seconds: float = 0.0
    peak_memory: int = 0
    breach: str | None = None
    """`memory` or `processes`, once that limit has been passed."""


class Check(NamedTuple):
    """One line of `runner doctor`."""

    name: str
    state: Literal["ok", "warning", "failed"]
    found: str
    remedy: str = ""


class Sandbox(Protocol):
    channel: Channel
    env: dict[str, str]
    """What the engine's own programs need."""
    own_mounts: list[str]
    """What the engine itself has mounted below the roots."""
    scratch_folders: list[str]
    """Writable file systems, beyond those at the private folders and the roots."""
    memory_step: int
    """By how much the files must grow or shrink before `allow_files` is worth a call."""
    made_from: dict[str, object]
    """The stamps of host paths. Once one has changed, a new sandbox would differ from this one."""

    def attach(self, mounts: tuple[Mount, ...]) -> None:
        """In place of the folders that were attached before, which no process may be using."""

    def forget_names(self) -> None:
        """Has the overlays look again at the host, for each name that no process is using."""

    def has_spoken(self) -> bool:
        """Whether the channel has something to read, or has closed."""

    def allow_files(self, size: int) -> None:
        """Scratch space is memory, but does not count as the skill's. This much of it is in use."""

    def give_way(self) -> None:
        """From now on it gets little CPU time while others want some, as far as the engine can arrange that."""

    def note(self, usage: Usage) -> None:
        """What the supervisor says, for an engine that cannot look for itself."""

    def usage(self) -> Usage: ...

    def kill(self) -> None:
        """Safe from any thread, at any time. Wakes whoever is blocked on the channel."""

    def why_it_ended(self) -> Failure:
        """For when the channel closes although no limit was passed."""

    def upper_layers(self, is_over: bool = True) -> Iterator[tuple[str, int]]:
        """Gives each folder under an overlay, with its open upper layer. If it `is_over`, ends the sandbox first."""

    def destroy(self) -> None: ...


class Engine(Protocol):
    name: str
    attaches_later: bool

    def check(self, skill: Skill) -> None:
        """Raises `engine_unavailable` unless it can run `skill`."""

    def lend(self, skill: Skill, outside: Outside) -> Loan:
        """What its sandboxes for `skill` can have of the person's fonts and programs."""

    def diagnose(self, outside: Outside) -> list[Check]: ...

    def enforcement(self) -> Enforcement: ...

    def prepare(self, skill: Skill, monitor: Monitor, run_own: RunOwnSkill) -> str:
        """Installs what the skill needs, unless that is done already."""

    def workshop(self, skill: Skill, said: Target, monitor: Monitor, run_own: RunOwnSkill) -> Workshop:
        """For more packages in a running sandbox of `skill`, which has `said` what its Python is."""

    def can_mount(self, path: str, status: os.stat_result, for_writing: bool) -> bool: ...

    def start(self, blueprint: Blueprint, priority: Priority | None = None) -> Sandbox: ...

    def close(self) -> None: ...


def unavailable(error: str, remedy: str, retryable: bool = False) -> Failure:
    return Failure("engine_unavailable", error, remedy, retryable=retryable)


def without_fonts(engine: str) -> Check:
    remedy = "A skill can bring a font among its files, or name its package under `needs.apt`."
    return Check(f"fonts on {engine}", "warning", "your own fonts are not shown, so others stand in for them", remedy)


def replaced() -> Failure:
    return Failure("conflict", "A granted file or folder was changed while the call started.", "Call again.")


def in_the_way() -> Failure:
    error = "While it was being loaded, the skill put something where a granted file belongs."
    return Failure("skill_error", error, "Ask the skill's owner not to write to the workspace at import.")


def enforced_except(*watched: str) -> Enforcement:
    return {key: "watched" if key in watched else "enforced" for key in Limits._fields}
