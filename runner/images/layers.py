"""Builds a skill's image: base, Python's links and the user, system packages, Python packages, skill."""

import json
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from packaging.specifiers import SpecifierSet

from runner.base.failure import Failure
from runner.base.home import Home, bundled
from runner.base.locks import locked
from runner.base.progress_monitor import Monitor
from runner.base.store import key_of
from runner.base.words import listed
from runner.config.model import BuildLimits
from runner.guest import layout
from runner.images import naming
from runner.images.build_container import USER_ID, BuildContainer, build_container
from runner.images.daemon import LABEL, Daemon
from runner.images.stored import Stored, stored
from runner.packages.failures import safe
from runner.packages.install import install
from runner.packages.model import RunInSandbox, Target, wheel_platform
from runner.skill.model import RunOwnSkill, Skill

PYTHON = (f"{layout.PROGRAMS}/python3", "-I", "-S")
"""-I and -S keep a skill's packages out of the interpreter."""
OLDEST_PYTHON = "3.11"
PYTHON_LABEL = "skill-runner.python"
WHEELS_LABEL = "skill-runner.wheels"
_PROXIES = ("http_proxy", "https_proxy", "no_proxy")
_OTHER_BASE = "Name another base in docker.base_image in the host config."

Fill = Callable[[BuildContainer], dict[str, str] | None]
"""Changes the container's files, and may return labels."""


class Layers:
    def __init__(
        self, daemon: Daemon, home: Home, base: Stored, platform: str, limits: BuildLimits, monitor: Monitor
    ) -> None:
        self._daemon = daemon
        self._home = home
        self._base = base
        self._platform = platform
        self._limits = limits
        self._monitor = monitor

    def build(self, skill: Skill, tag: str, run_own: RunOwnSkill) -> Stored:
        system = self.system_for(skill)
        packages = install(skill.needs, target_of(system), self._home, self._monitor, self.sandbox(system, run_own))
        return self._with_skill(self._with_packages(system, packages), skill, tag)

    def system_for(self, skill: Skill) -> Stored:
        prepared = self._shared(self._base, "prepared", self._prepare)
        if (version := prepared.labels[PYTHON_LABEL]) not in SpecifierSet(skill.python or ""):
            error = f"{skill.name} needs Python {skill.python}, and the base image {self._base.name} has {version}."
            raise Failure("engine_unavailable", error, _OTHER_BASE)
        if "node" in skill.programs:
            prepared = self._shared(prepared, "node", self._install_node, online=True)
        if not (names := sorted(set(skill.apt))):
            return prepared
        return self._shared(prepared, names, lambda container: self._install_apt(container, names), online=True)

    def sandbox(self, system: Stored, run_own: RunOwnSkill) -> RunInSandbox:
        """Builds packages against the system packages that they will run with."""

        def run(folder: Path, workspace: Path, tools: Path | None, params: dict[str, Any]) -> Any:
            def image_for(builder: Skill) -> str:
                parent = system
                if "node" in builder.programs:
                    parent = self._shared(parent, "node", self._install_node, online=True)
                if params.get("with_compilers"):
                    parent = self._shared(parent, "compilers", self._install_compilers, online=True)
                parent = self._with_packages(parent, tools)
                return self._shared(parent, builder.digest, lambda b: b.copy_in(builder.snapshot, layout.SKILL)).id

            return run_own(folder, workspace, params, image_for)

        return run

    def _prepare(self, container: BuildContainer) -> dict[str, str]:
        self._monitor.progress(f"Preparing the base image {self._base.name}")
        script = (bundled("sandbox_images") / "prepare.py").read_text("utf-8")
        places = (layout.PROGRAMS, layout.PACKAGES, layout.HOME)
        done = container.run(["python3", "-I", "-S", "-c", script, str(USER_ID), *places])
        if done.exit_code:
            error = f"The base image {self._base.name} has no python3 that runs for {self._platform}."
            remedy = f"{_OTHER_BASE} Another processor's image runs only where the daemon has an emulator."
            raise Failure("engine_unavailable", safe(f"{error} {done.output[-500:].strip()}"), remedy)
        facts = json.loads(done.output.splitlines()[-1])
        if facts["python"] not in SpecifierSet(f">={OLDEST_PYTHON}"):
            error = f"The base image {self._base.name} has Python {facts['python']}, and skills need {OLDEST_PYTHON}."
            raise Failure("engine_unavailable", error, _OTHER_BASE)
        return {
            PYTHON_LABEL: facts["python"],
            WHEELS_LABEL: wheel_platform(naming.PLATFORMS[self._platform], facts["glibc"]),
            naming.BASE_ID_LABEL: self._base.id,
        }

    def _install_node(self, container: BuildContainer) -> None:
        if container.run(["sh", "-c", f"PATH={layout.PATH}; command -v node"]).exit_code:
            self._install_apt(container, ["nodejs"])

    def _install_compilers(self, container: BuildContainer) -> None:
        """What node-gyp needs. Only the build gets them, and the skill's own image stays small."""
        headers = "test -f \"$(node -p 'path.resolve(process.execPath, `../../include/node/node.h`)')\""
        checks = {"g++": "command -v g++", "make": "command -v make", "libnode-dev": headers}
        lacking = [
            name
            for name, check in checks.items()
            if container.run(["sh", "-c", f"PATH={layout.PATH}; {check}"]).exit_code
        ]
        if lacking:
            self._install_apt(container, lacking)

    def _install_apt(self, container: BuildContainer, names: list[str]) -> None:
        def hear(text: str) -> None:
            for name in re.findall(r"(?m)^Setting up (\S+)", text):
                self._monitor.progress(f"Setting up {name}")

        self._monitor.progress(f"Installing the system packages {listed(names)}")
        script = (bundled("sandbox_images") / "install-apt.sh").read_text("utf-8")
        proxies = {name: value for name in _PROXIES if (value := os.environ.get(name) or os.environ.get(name.upper()))}
        done = container.run(["sh", "-c", script, "sh", *names], proxies, hear)
        if not done.exit_code:
            return
        said = " ".join(re.findall(r"(?m)^E: (.*)", done.output)) or done.output[-1000:].strip()
        error = safe(f"The system packages in needs.apt cannot be installed. {said}")
        if done.exit_code == 127:
            raise Failure("engine_unavailable", error, f"needs.apt takes a base that has apt. {_OTHER_BASE}")
        if "Failed to fetch" in said:
            raise Failure("service_unavailable", error, "Try again later, or check the daemon's network and proxy.")
        raise Failure("build_failed", error, "Ask the skill's owner to correct needs.apt in skill.yaml.")

    def _with_packages(self, system: Stored, folder: Path | None) -> Stored:
        if folder is None:
            return system

        def fill(container: BuildContainer) -> None:
            self._monitor.progress("Adding the Python packages to the image")
            container.copy_in(folder, layout.PACKAGES)
            if (folder / "node_modules").is_dir():  # Node looks in the folders above the skill's files
                container.run(["ln", "-s", f"{layout.PACKAGES}/node_modules", layout.PREFIX])
            if not target_of(system).is_this_python:  # a file that does not compile is left as it is
                workers = "-j8"  # one for each of a large daemon's cores would not fit in the build's limits
                options = ("-qq", workers, "--invalidation-mode=unchecked-hash")
                container.run([*PYTHON, "-Wignore", "-m", "compileall", *options, f"{layout.PACKAGES}/lib"])

        # By this very installation: the same requirements give other packages later, or from another index.
        return self._shared(system, (str(folder), folder.stat().st_mtime_ns), fill)

    def _with_skill(self, parent: Stored, skill: Skill, tag: str) -> Stored:
        def fill(container: BuildContainer) -> dict[str, str]:
            self._monitor.progress(f"Adding {skill.name} to the image")
            snapshot, inner = skill.mounted
            container.copy_in(snapshot, layout.PLUGIN if inner else layout.SKILL)
            if inner:
                container.run(["ln", "-s", layout.link_to(inner), layout.SKILL])
            if skill.programs:
                _require_programs(container, skill)
            return naming.labels_of(skill, tag, self._home) | {LABEL: "image", naming.BASE_NAME_LABEL: self._base.name}

        return self._once(naming.reference(naming.LOCAL, skill, tag), parent, fill, of=skill)

    def _shared(self, parent: Stored, content: object, fill: Fill, online: bool = False) -> Stored:
        tag = key_of(naming.FORMAT, self._base.id, self._platform, parent.name, content)
        return self._once(f"{naming.LAYERS}:{tag}", parent, fill, online)

    def _once(self, name: str, parent: Stored, fill: Fill, online: bool = False, of: Skill | None = None) -> Stored:
        """The lock only saves work. Runners that do not share it each commit a whole image, and either will do."""
        with locked(self._home.cache_folder("building") / key_of(name), while_waiting=self._monitor.check):
            found = stored(self._daemon, name)
            is_whole = found and not (of and naming.may_lack_packages(found.labels, of))
            if found and is_whole and found.labels.get(naming.BASE_ID_LABEL) == self._base.id:
                return found
            opening = build_container(
                self._daemon, self._home, parent.id, self._platform, self._limits, self._monitor, online
            )
            with opening as container:
                container.commit(name, {LABEL: "layer", **(fill(container) or {})})
            if not (made := stored(self._daemon, name)):
                error = f"{name} was removed as it was built."
                raise Failure("engine_unavailable", error, "Try again.", retryable=True)
            return made


def target_of(system: Stored) -> Target:
    return Target(system.labels[PYTHON_LABEL], system.labels[WHEELS_LABEL], system.name)


def _require_programs(container: BuildContainer, skill: Skill) -> None:
    script = "import shutil, sys; print(*(name for name in sys.argv[2:] if not shutil.which(name, path=sys.argv[1])))"
    if missing := container.run([*PYTHON, "-Xutf8", "-c", script, layout.PATH, *skill.programs]).output.split():
        error = f"{skill.name} needs {listed(missing)}, which its image does not have."
        remedy = (
            "Ask the skill's owner to name the Debian package that has it under needs.apt in skill.yaml. "
            "The native engine can use this host's own, if `programs` in the host config names it."
        )
        raise Failure("engine_unavailable", error, remedy, fix_by="author")
