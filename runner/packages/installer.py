"""Makes a folder of packages that is not in the cache yet."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from runner.base.home import Home
from runner.base.home_faults import fault_of_home
from runner.base.progress_monitor import Monitor
from runner.base.sealed import sealed
from runner.base.temporary import temporary_folder
from runner.base.words import listed
from runner.packages import layout
from runner.packages.browsers import add_browsers
from runner.packages.failures import bad_line, host_problem
from runner.packages.folders import folder_for, unless_empty
from runner.packages.lockfile import NAME, locked_lines
from runner.packages.model import Needs, OnTop, RunInSandbox, Target
from runner.packages.npm import add_node_modules
from runner.packages.npm_project import project_of
from runner.packages.requirements import Line, added, declared, for_uv
from runner.packages.resolve import Resolver
from runner.packages.settings import operator_settings
from runner.packages.source import Builder
from runner.packages.uv import Complaint, Uv, flags_for
from runner.packages.uv_supply import add_uv


class Installer(NamedTuple):
    target: Target
    home: Home
    monitor: Monitor
    run_in_sandbox: RunInSandbox
    is_repair: bool = False
    """Then uv's own cache is not used, which whatever did the damage may have reached too."""
    on_top: OnTop = OnTop()

    def make(self, folder: Path, needs: Needs) -> None:
        locked = locked_lines(needs)
        if needs.lock is not None and locked is None:
            self.monitor.progress(f"{NAME} does not match the requirements, so it is not used. Run `runner lock`.")
        on_top = [*for_uv(needs), *added(needs)]
        lines = [*(declared(needs) if locked is None else locked), *on_top]
        project = project_of(needs)

        def fill(draft: Path) -> None:
            self.add_python(draft, lines, self.builder(), only_listed=locked is not None and not on_top)
            if project:
                add_node_modules(draft, project, self.target, self.home, self.monitor)
            if needs.uv:
                written = (text for _, text in (*needs.listed, *needs.uv.listed))
                add_uv(draft, [*written, *(line.bare for line in (*declared(needs), *lines) if not line.constraint)])
            if needs.browsers:
                add_browsers(draft, needs.browsers, self.monitor, self.run_in_sandbox)

        sealed(folder, fill, self.monitor.check)

    def builder(self) -> Builder:
        return Builder(self.run_in_sandbox, self._install_wheels)

    @contextmanager
    def uv(self, parent: Path) -> Iterator[Uv]:
        """Works in a new folder, which a uv that outlived a killed runner cannot be writing to."""
        try:
            with temporary_folder(dir=parent, ignore_cleanup_errors=True) as scratch:
                cache = Path(scratch, "cache") if self.is_repair else self.home.cache_folder("uv")
                yield Uv(
                    operator_settings(), cache, Path(scratch), self.monitor, self.on_top.preferred, self.on_top.switches
                )
        except OSError as error:
            raise fault_of_home(error) or host_problem(str(error)) from None

    def _install_wheels(self, lines: list[Line]) -> Path | None:
        """Build tools. No built wheel is among them, so all builds can share them."""
        folder = folder_for(("build tools", sorted(map(str, lines))), self.target, self.home)
        alone = self._replace(on_top=OnTop())
        sealed(folder, lambda draft: alone.add_python(draft, lines, None), self.monitor.check)
        return unless_empty(folder)

    def add_python(
        self, draft: Path, lines: Sequence[Line], builder: Builder | None, only_listed: bool = False
    ) -> None:
        if not (names := list(dict.fromkeys(line.name for line in lines if not line.constraint))):
            return
        self.monitor.progress(f"Resolving {listed(names)}")
        with self.uv(draft) as uv:
            resolver = Resolver(uv, self.target, builder)
            pins = resolver.resolve(lines)
            if only_listed and (missing := {pin.name for pin in pins} - set(names)):
                problem = f"it lacks {listed(sorted(missing))}."
                raise bad_line(NAME, problem, "Ask the skill's owner to run `runner lock` again.")
            # A built wheel has a hash of its own, and its source was checked against the given ones.
            pins = [pin._replace(hashes=()) if resolver.built(pin) else pin for pin in pins]
            if pins := [pin for pin in pins if pin.url or f"{pin.name}=={pin.pinned}" not in self.on_top.present]:
                self._install(uv, pins, draft)

    def _install(self, uv: Uv, pins: Sequence[Line], draft: Path) -> None:
        self.monitor.progress(f"Installing {listed([pin.name + pin.versions for pin in pins])}")
        try:
            uv.install(pins, uv.scratch / "installed", *flags_for(self.target))
        except Complaint as complaint:
            raise complaint.failure(pins) from None
        layout.arrange(uv.scratch / "installed", root := uv.scratch / "root", self.target, self.monitor)
        for part in root.iterdir():
            shutil.move(part, draft)
