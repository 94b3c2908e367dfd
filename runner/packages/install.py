"""A skill's packages, as a folder in the cache. Every call comes through here, so it imports little."""

import functools
from pathlib import Path

from runner.base.home import Home
from runner.base.presence import announce
from runner.base.progress_monitor import Monitor
from runner.base.sealed import is_intact, sealed
from runner.base.store import key_of
from runner.packages.folders import folder_for, unless_empty
from runner.packages.model import Needs, RunInSandbox, Target
from runner.packages.npm_scripts import built_folder, scripted_in


def install(needs: Needs, target: Target, home: Home, monitor: Monitor, run_in_sandbox: RunInSandbox) -> Path | None:
    """The folder to mount as the sandbox's packages, or None if the skill needs none."""
    announce(home, monitor.check)
    if not asks_for_any(needs):
        return None
    if not is_intact(folder := folder_for(identity(needs), target, home)):
        from runner.packages.installer import Installer

        Installer(target, home, monitor, run_in_sandbox, is_repair=folder.is_dir()).make(folder, needs)
    if scripted := scripted_in(unbuilt := folder, needs, home):

        def build(draft: Path) -> None:
            from runner.packages.npm_build import Build

            Build(unbuilt, home, monitor, run_in_sandbox).into(draft, scripted)

        folder = sealed(built_folder(unbuilt, target, home), build, monitor.check)
    return unless_empty(folder)


def asks_for_any(needs: Needs) -> bool:
    has_python = needs.files or needs.packages or needs.extra or needs.listed or needs.faults
    return bool(has_python or needs.has_npm or needs.uv or needs.browsers)


def identity(needs: Needs) -> object:
    """Scripts whose headers ask for the same share a folder."""
    *usual, _, browsers = needs._replace(listed=_wherever(needs.listed))
    usual += [browsers] if browsers else []
    return (*usual, _wherever(needs.uv.listed), needs.uv.faults, _stand_in()) if needs.uv else tuple(usual)


def _wherever(listed: tuple[tuple[str, str], ...]) -> tuple[tuple[str, str], ...]:
    return tuple(sorted({("", text) for _, text in listed}))


@functools.cache
def _stand_in() -> str:
    return key_of(Path(__file__).with_name("uv_stand_in.py").read_bytes())
