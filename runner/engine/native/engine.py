"""The native engine."""

import os
import stat
import sys
import threading
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from runner.base.home import Home
from runner.base.paths import outermost, within
from runner.base.progress_monitor import Monitor
from runner.base.stamp import stamp_of
from runner.base.store import remembered
from runner.base.words import listed
from runner.engine.native import remedies
from runner.engine.native.cgroup import Cgroup
from runner.engine.native.delegation import Parents, find_parents, scope_command
from runner.engine.native.etc import Etc, current_etc
from runner.engine.native.loans import checks_of_loans, loan_for
from runner.engine.native.mounts import host_mounts
from runner.engine.native.plan import fixed_entries, has_package, host_entries, root_entries
from runner.engine.native.process import PYTHON, Launcher, LaunchError
from runner.engine.native.sandbox import Meter, NativeSandbox
from runner.engine.native.seccomp import seccomp_program
from runner.engine.priority import Priority
from runner.engine.protocol import Blueprint, Check, Enforcement, Sandbox, enforced_except, unavailable
from runner.guest.frames import encode
from runner.guest.layout import FILE_COST
from runner.packages.install import install
from runner.packages.model import Target, Workshop
from runner.policy.model import Limits
from runner.skill.model import RunOwnSkill, Skill
from runner.surroundings.fonts import Fonts
from runner.surroundings.model import Loan, Outside

VERSION = ".".join(map(str, sys.version_info[:3]))


class NativeEngine:
    name = "native"
    attaches_later = True

    def __init__(self, home: Home) -> None:
        if os.uname().machine not in ("x86_64", "aarch64") or sys.maxsize < 2**32:
            raise unavailable("The native engine needs a 64-bit x86 or Arm machine.", "Use --engine docker.")
        self._home = home
        self._lock = threading.Lock()
        self._seccomp = b""
        self._etc: Etc | None = None
        self._fonts = Fonts(home)
        self._overlays: set[tuple[int, str]] = set()
        self._begin()

    def _begin(self) -> None:
        self._parents: Parents | None = find_parents(os.getpid())
        self._scope = [] if self._parents else scope_command()
        try:
            self._launcher = Launcher(self._scope)
        except OSError as error:
            raise remedies.refused(error) from None

    def _ready_launcher(self) -> Launcher:
        with self._lock:
            if self._launcher.has_died():
                self._launcher.close()
                self._begin()
            if self._scope:
                self._scope = []
                try:
                    self._launcher.wait_until_up()
                    self._parents = find_parents(self._launcher.pid, is_delegated=True)
                except LaunchError:  # perhaps only systemd said no
                    self._launcher.close()
                    self._launcher = Launcher([])
            self._seccomp = self._seccomp or seccomp_program(self._home)
            try:
                self._launcher.wait_until_up()
            except LaunchError as error:
                raise remedies.refused(error) from None
            return self._launcher

    def check(self, skill: Skill) -> None:
        if skill.python and not remembered(self._home, (skill.python, VERSION), lambda: _fits(skill.python)):
            error = f"{skill.name} needs Python {skill.python}, and the native engine has {VERSION}."
            raise unavailable(error, f"Install the runner on such a Python. {remedies.OR_DOCKER}")
        if set(skill.programs) <= {"node"} and (missing := [name for name in skill.apt if not has_package(name)]):
            error = f"The skill needs the system packages {listed(missing)}, which this host does not have."
            raise unavailable(error, f"Install them with apt. {remedies.OR_DOCKER}")
        self._ready_launcher()

    def lend(self, skill: Skill, outside: Outside) -> Loan:
        return loan_for(skill, outside, self._home, self._fonts)

    def diagnose(self, outside: Outside) -> list[Check]:
        empty = str(self._home.cache_folder("empty"))
        self.start(Blueprint("", empty, Limits(), "/", (), 0, ())).destroy()
        checks = [Check("native engine", "ok", f"Linux {os.uname().release}, Python {VERSION}")]
        if self._parents:
            checks.append(Check("native limits", "ok", f"enforced by cgroup v{self._parents.version}"))
        else:
            found = "CPU time, memory and processes are only watched, since no cgroup is writable"
            checks.append(Check("native limits", "warning", found, remedies.FOR_CGROUPS))
        checks += checks_of_loans(outside, self._home, self._current_etc())
        if self._overlay_is_good_for("writing", empty, os.stat(empty)):
            return [*checks, Check("large folders", "ok", "staged by overlay")]
        remedy = "Linux 6.6 or later can stage them without copying."
        return [*checks, Check("large folders", "warning", "copied when they may be written, up to 1 GB", remedy)]

    def enforcement(self) -> Enforcement:
        self._ready_launcher()
        return enforced_except() if self._parents else enforced_except("cpu_time", "memory", "processes")

    def prepare(self, skill: Skill, monitor: Monitor, run_own: RunOwnSkill) -> str:
        target, run_in_sandbox = self.workshop(skill, Target(VERSION), monitor, run_own)
        return str(install(skill.needs, target, self._home, monitor, run_in_sandbox) or "")

    def workshop(self, skill: Skill, said: Target, monitor: Monitor, run_own: RunOwnSkill) -> Workshop:
        def run_in_sandbox(folder: Path, workspace: Path, packages: Path | None, params: dict[str, Any]) -> Any:
            return run_own(folder, workspace, params, lambda _: str(packages or ""))

        return Workshop(Target(VERSION), run_in_sandbox)

    def can_mount(self, path: str, status: os.stat_result, for_writing: bool) -> bool:
        if not stat.S_ISDIR(status.st_mode):
            return not for_writing
        # An overlay cannot be laid on a folder with a mount below it, nor copy up the files of an id it cannot name.
        below = (*(mount.path for mount in host_mounts()), *(entry.path for entry in fixed_entries()), PYTHON)
        if any(within(other, path) and other != path for other in below):
            return False
        if for_writing and os.geteuid() != 0 and (status.st_uid, status.st_gid) != (os.geteuid(), os.getegid()):
            return False
        return self._overlay_is_good_for("writing" if for_writing else "reading", path, status)

    def _overlay_is_good_for(self, use: str, folder: str, status: os.stat_result) -> bool:
        """Only a yes is remembered, since a no may be about this folder alone."""
        if (status.st_dev, use) not in self._overlays:
            try:
                control, channel = self._ready_launcher().fork_keeper([])
                with control, channel:
                    control.sendall(encode("probe", folder=folder, stage=self._stage(), scratch="size=1m"))
                    answer = control.recv(1000).decode(errors="replace")
            except OSError as error:
                raise remedies.refused(error) from None
            uses = {"writing": ("reading", "writing"), "reading": ("reading",)}.get(answer, ())
            self._overlays.update((status.st_dev, each) for each in uses)
        return (status.st_dev, use) in self._overlays

    def _current_etc(self) -> Etc:
        self._etc = current_etc(self._home, self._etc)
        return self._etc

    def _stage(self) -> str:
        return str(self._home.cache_folder("stage"))

    def start(self, blueprint: Blueprint, priority: Priority | None = None) -> Sandbox:
        launcher, etc = self._ready_launcher(), self._current_etc()
        roots = tuple(f"{root.rstrip('/')}/" for root in blueprint.roots)
        own_mounts = outermost(entry.path for entry in host_entries(blueprint) if f"{entry.path}/".startswith(roots))
        in_cache = filter(None, (blueprint.snapshot, blueprint.runtime, blueprint.loan.fonts))
        made_from = etc.stamps | {folder: stamp_of(folder) for folder in in_cache}
        try:
            with ExitStack() as on_failure:
                meter, rlimits = self._meter(blueprint.limits)
                on_failure.callback(meter.close)
                if priority:
                    priority.follow_with(meter.stand_back)
                sandbox = NativeSandbox(launcher, meter, own_mounts, made_from)
                on_failure.callback(sandbox.destroy)
                sandbox.launch(self._plan(blueprint, etc, rlimits), self._seccomp)
                on_failure.pop_all()
        except (LaunchError, OSError) as error:
            raise remedies.refused(error) from None
        return sandbox

    def _meter(self, limits: Limits) -> tuple[Meter, dict[str, int]]:
        if self._parents:
            return Cgroup(self._parents, limits), {}
        from runner.engine.native.watch import Watch, backstops

        return Watch(limits), backstops(limits, os.uname().release)

    def _plan(self, blueprint: Blueprint, etc: Etc, rlimits: dict[str, int]) -> dict[str, Any]:
        workspace = os.stat(blueprint.workspace)
        owner = (workspace.st_uid, workspace.st_gid) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
        return {
            "stage": self._stage(),
            "scratch": f"mode=755,size={blueprint.scratch_bytes},nr_inodes={blueprint.scratch_bytes // FILE_COST}",
            "root": root_entries(blueprint, owner, etc),
            "owner": owner,
            "rlimits": blueprint.rlimits | rlimits,
        }

    def close(self) -> None:
        self._launcher.close()


def _fits(versions: str | None) -> bool:
    from packaging.specifiers import SpecifierSet

    return VERSION in SpecifierSet(versions or "")
