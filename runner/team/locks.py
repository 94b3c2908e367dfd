"""The locks that a team keeps for a skill, where the skill's own do not serve."""

import posixpath

from runner.authoring.locking import resolved_lock
from runner.base.progress_monitor import Monitor
from runner.call.host import Host
from runner.packages.lockfile import NAME, is_current
from runner.packages.npm import npm_lock
from runner.packages.npm_project import project_of
from runner.packages.requirements import declared
from runner.skill.model import Skill
from runner.team.file import NPM_LOCK, Entry


def locks_for(skill: Skill, entry: Entry, host: Host, monitor: Monitor, upgrade: bool) -> dict[str, bytes]:
    """Those that are new, by their path in the skill."""
    locks, needs = {}, skill.needs
    if (declared(needs) or NAME in entry.files) and (upgrade or not is_current(needs)):
        locks[NAME] = resolved_lock(skill, host, monitor).encode()
    if project := project_of(needs):
        name = next((name for name, _ in reversed(needs.npm_files) if posixpath.basename(name) == NPM_LOCK), NPM_LOCK)
        places = (project.lock or {}).get("packages", {})
        if upgrade or name in entry.files or any(f"node_modules/{each}" not in places for each in project.names):
            locks[name] = npm_lock(project._replace(lock=None) if upgrade else project, host.home, monitor)
    return {name: content for name, content in locks.items() if content != entry.files.get(name)}
