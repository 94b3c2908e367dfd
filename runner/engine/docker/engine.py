"""The Docker engine."""

import functools
import os
import stat
import threading
import time
from contextlib import ExitStack, suppress
from typing import Any

from runner.base.failure import Failure
from runner.base.forks import cached_property
from runner.base.home import Home
from runner.base.progress_monitor import Monitor
from runner.base.store import remembered
from runner.base.words import listed
from runner.config.model import DockerSettings
from runner.engine.docker import leftovers
from runner.engine.docker.mounts import Mounted, can_overlay, shares_our_files
from runner.engine.docker.sandbox import DockerSandbox
from runner.engine.docker.spec import container_spec
from runner.engine.priority import Priority
from runner.engine.protocol import Blueprint, Check, Enforcement, Sandbox, enforced_except, unavailable, without_fonts
from runner.images.daemon import PING_SECONDS, Daemon
from runner.images.skill_images import Images, workshop_for
from runner.packages.model import Target, Workshop
from runner.skill.model import RunOwnSkill, Skill
from runner.surroundings.fonts import Fonts, font_folders
from runner.surroundings.model import Loan, Outside

INFO_SECONDS = 600
"""How long what the daemon says of itself is believed. Each container is checked from inside all the same."""
_ON_THE_HOSTS_KERNEL = ("runc", "crun", "io.containerd.runc.v2", "nvidia", "youki")
_KEPT_INFO = ("Name", "KernelVersion", "ServerVersion", "SecurityOptions", "DefaultRuntime", "Runtimes")
_CGROUP_SUPPORT = ("MemoryLimit", "PidsLimit")


class DockerEngine:
    name = "docker"
    attaches_later = False

    def __init__(self, settings: DockerSettings, home: Home) -> None:
        self.daemon = Daemon()
        self.images = Images(self.daemon, settings, home)
        self._settings = settings
        self._home = home
        self._fonts = Fonts(home)
        self._ownership = leftovers.Ownership(self.daemon, home)
        self._unremoved: set[str] = set()
        self._removals: set[threading.Thread] = set()
        with suppress(Failure):
            leftovers.sweep(self.daemon, home)

    @cached_property
    def _info(self) -> dict[str, Any]:
        return remembered(self._home, ("docker", self.daemon.address, time.time() // INFO_SECONDS), self._ask_for_info)

    def _ask_for_info(self) -> dict[str, Any]:
        with self.daemon.answering():
            info = self.daemon.api.info()
        return {key: info.get(key) for key in (*_KEPT_INFO, *_CGROUP_SUPPORT)}

    @property
    def _has_own_kernel(self) -> bool:
        return (self._settings.runtime or self._info["DefaultRuntime"]) not in _ON_THE_HOSTS_KERNEL

    @property
    def _has_cgroups(self) -> bool:
        return all(self._info[key] for key in _CGROUP_SUPPORT) and not self._has_own_kernel

    def check(self, skill: Skill | None) -> None:
        runtime = self._settings.runtime
        if runtime and runtime not in self._info["Runtimes"] and runtime not in self._ask_for_info()["Runtimes"]:
            error = f"The Docker daemon has no runtime '{runtime}', only {', '.join(sorted(self._info['Runtimes']))}."
            raise unavailable(error, "Add it to the daemon's settings, or change `docker.runtime`.")

    def lend(self, skill: Skill, outside: Outside) -> Loan:
        can_have_fonts = font_folders(outside.environment) and self._shares_our_files
        return Loan(self._fonts.folder(outside.environment) if can_have_fonts else "")

    def diagnose(self, outside: Outside) -> list[Check]:
        self._info = self._ask_for_info()
        self.check(None)
        found = f"version {self._info['ServerVersion']} at {self.daemon.address}; {self.images.base_in_words()}"
        checks = [Check("docker engine", "ok", found)]
        if self._has_cgroups:
            checks.append(Check("docker limits", "ok", "enforced by cgroups"))
        else:
            remedy = "For limits that the kernel enforces, use runc on a daemon that has cgroups."
            watched = listed([key for key, how in self.enforcement().items() if how == "watched"])
            checks.append(Check("docker limits", "warning", f"{watched} are only watched", remedy))
        if font_folders(outside.environment) and not self._shares_our_files:
            checks.append(without_fonts(self.name))
        how = "mounted read-only" if self._shares_our_files else "copied, up to 1 GB"
        if self._shares_our_files and self._has_own_kernel:
            how = "files are mounted read-only, and folders copied, up to 1 GB"
        return [*checks, Check("large reads on docker", "ok", how)]

    def enforcement(self) -> Enforcement:
        if self._has_own_kernel:  # gVisor's tmpfs does not count its files
            return enforced_except("cpu_time", "memory", "processes", "disk")
        return enforced_except() if self._has_cgroups else enforced_except("cpu_time", "memory", "processes")

    def prepare(self, skill: Skill, monitor: Monitor, run_own: RunOwnSkill) -> str:
        return self.images.ready(skill, monitor, run_own)

    def workshop(self, skill: Skill, said: Target, monitor: Monitor, run_own: RunOwnSkill) -> Workshop:
        return workshop_for(
            skill, said, self._settings, run_own, lambda: self.images.layers(self.images.platform(), monitor)
        )

    @cached_property
    def _shares_our_files(self) -> bool:
        return shares_our_files(self.daemon.address, self._info, self._ownership.folder)

    def can_mount(self, path: str, status: os.stat_result, for_writing: bool) -> bool:
        if for_writing or not self._shares_our_files:
            return False
        if not stat.S_ISDIR(status.st_mode):
            return True
        # gVisor takes the overlay for writable, and all that the host writes to its disk would count as the call's.
        return not self._has_own_kernel and can_overlay(path, self._ownership.folder)

    def start(self, blueprint: Blueprint, priority: Priority | None = None) -> Sandbox:
        owner, name = self._ownership, f"skill-runner-{os.urandom(8).hex()}"
        mounted = Mounted(blueprint.mounts, blueprint.workspace, owner.folder)
        discard = functools.partial(self._discard, name, mounted)
        spec = container_spec(
            blueprint, mounted.user, mounted.specs, owner.name, self._settings.runtime, self._has_own_kernel
        )
        may_lack = set() if self._has_cgroups else {"a cgroup"}
        may_lack |= {"a system call filter"} if self._has_own_kernel else set()
        self._unremoved.add(name)
        with ExitStack() as on_failure:
            on_failure.callback(discard)
            with self.daemon.answering():
                self.daemon.api.create_container_from_config(spec, name)  # type: ignore[no-untyped-call]
            sandbox = DockerSandbox(self.daemon, name, blueprint, self._has_own_kernel, discard)
            on_failure.pop_all()
            on_failure.callback(sandbox.destroy)
            sandbox.launch(mounted.files, may_lack)
            on_failure.pop_all()
        return sandbox

    def _discard(self, container: str, mounted: Mounted) -> None:
        """In the background, since it takes the daemon longer than most calls do."""

        def remove() -> None:
            with suppress(Failure):
                leftovers.remove(self.daemon, container)
                self._unremoved.discard(container)
            mounted.close()
            self._removals.discard(removal)

        self._removals.add(removal := threading.Thread(target=remove, name="skill-removal", daemon=True))
        removal.start()

    def close(self) -> None:
        deadline = time.monotonic() + PING_SECONDS
        for removal in self._removals.copy():
            removal.join(max(0, deadline - time.monotonic()))
        self._ownership.give_up(is_tidy=not self._unremoved)
        self.daemon.close()
