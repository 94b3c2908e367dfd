"""Gets a team's skills ready to run here, and says what still stands in the way."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from runner.base.failure import Failure
from runner.base.progress_monitor import Monitor
from runner.base.store import remembered
from runner.base.words import listed
from runner.call.decide.operator_options import with_packages
from runner.call.host import Host
from runner.catalog.installs.installed import InstalledSkills
from runner.engine.protocol import Engine
from runner.packages.install import asks_for_any
from runner.policy.ceiling import beyond
from runner.review.packages import unlocked
from runner.skill.model import WITHOUT_HEADERS, Skill
from runner.team.file import Entry, TeamFile

Loaded = list[tuple[Entry, Skill | Failure]]


class Standing(NamedTuple):
    needs_approval: list[str]
    notes: list[str]


def skill_in(draft: InstalledSkills, entry: Entry, host: Host, with_overrides: bool = True) -> Skill:
    """As it will be once the draft is in place."""
    skill = draft.catalog(with_overrides).working(str(entry.url.folder(draft.root)))
    return with_packages(skill._replace(source=str(entry.url.folder(host.home.installed.resolve()))), host.config)


def skills_of(team: TeamFile, host: Host, draft: InstalledSkills | None = None) -> Loaded:
    """As they are installed, or as they will be."""
    root = host.home.installed.resolve()

    def load(entry: Entry) -> Skill | Failure:
        try:
            if draft:
                return skill_in(draft, entry, host)
            return with_packages(host.catalog.working(str(entry.url.folder(root))), host.config)
        except Failure as failure:
            return failure

    return [(entry, load(entry)) for entry in team.entries]


def install_ahead(skills: Loaded, host: Host, monitor_for: Callable[[str], Monitor]) -> list[str]:
    """Into the cache, so nothing changes yet. Returns notes."""
    notes = []
    for entry, skill in skills:
        try:
            if isinstance(skill, Failure):
                raise skill
            if not beyond(skill.policy, host.config.ceiling):  # nothing is downloaded for what cannot run
                _install(skill, host, monitor_for(skill.name))
        except Failure as failure:
            if failure.code != "engine_unavailable":
                raise entry.failing(failure) from None
            notes.append(f"The packages of {entry.url._replace(ref=None)} wait for its first call. {failure.error}")
    return notes


def _install(skill: Skill, host: Host, monitor: Monitor) -> None:
    used = [skill.for_action(name) for name in skill.actions]
    if skill.policy.shell or not used:
        used.append(skill.for_action(WITHOUT_HEADERS) if skill.policy.installs else skill)
    for each in {each.needs: each for each in used if asks_for_any(each.needs)}.values():
        from runner.call.prepare import run_builder

        engine = _engine_for(each, host)
        engine.prepare(each, monitor, partial(run_builder, engine, host, monitor))


def _engine_for(skill: Skill, host: Host) -> Engine:
    try:
        return host.engines.for_skill(skill, host.outside)[0]
    except Failure:
        if (host.options.engine or host.config.engine) not in ("auto", "native"):
            raise
        return host.engines.named("native")  # no sandbox starts while an image is built, and wheels need none


def standing_of(skills: Loaded, host: Host) -> Standing:
    """Once they are installed."""
    waiting, loose, notes = [], [], []
    for _, skill in skills:
        if isinstance(skill, Failure):
            notes.append(skill.error)
            continue
        if host.config.approval != "never" and host.approvals.standing(skill).state in ("needed", "changed"):
            waiting.append(skill.name)
        if remembered(host.home, ("is unlocked", skill.digest), partial(any, unlocked(skill))):
            loose.append(skill.name)
        if excess := beyond(skill.policy, host.config.ceiling):
            notes.append(f"{skill.name} is refused here, since it asks for more than the ceiling: {listed(excess)}.")
        if own := host.catalog.overridden_in(skill.source):
            notes.append(f"{skill.name} is not as the team has it, since your overrides come first: {listed(own)}.")
    if loose:
        notes.append(f"Packages of {listed(loose)} are not locked, so their versions can differ between machines.")
    return Standing(waiting, notes)
