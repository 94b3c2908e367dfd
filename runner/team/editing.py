"""What `--into` does: it changes a team file and the files beside it, and this machine with them."""

import os
import posixpath
import re
import shlex
from collections.abc import Callable, Iterable
from itertools import count
from pathlib import Path
from typing import Any

from runner.base.failure import Failure
from runner.base.progress_monitor import Monitor
from runner.base.source_url import SourceUrl
from runner.base.words import listed
from runner.base.yaml_edit import append_block, edited, remove, set_key
from runner.call.host import Host
from runner.catalog.installs.installed import InstalledSkills
from runner.review.approvals import approvals_text
from runner.team.drift import differences
from runner.team.file import POLICY, Entry, TeamFile, approval_key, malformed
from runner.team.plan import Plan, plan_for
from runner.team.readiness import skill_in

_NEW = "# `runner sync` on this file gives a machine these skills.\nformat: 1\nid: {id}\nskills:\n"


class Editor:
    """Nothing is written before `save`."""

    def __init__(self, team: TeamFile, installed: InstalledSkills, host: Host) -> None:
        self.team, self.installed, self._host = team, installed, host
        self.to_lock: set[tuple[str, str]] = set()
        """By repository and path."""
        self._folders: dict[tuple[str, str], str] = {}
        if team.is_new:
            name = re.sub(r"[^\w.-]", "-", team.path.stem)[:60]
            team.checkout.write(team.path.name, _NEW.format(id=f"{name}-{os.urandom(4).hex()}").encode())
            team.read()
        # Or this command's yes would also let in what somebody else has put into the file.
        if any(each.kind != "claim" for each in differences(team, installed)):
            error = f"This machine differs from {team.given}, so nothing was changed."
            raise Failure("conflict", error, f"First run: runner sync {shlex.quote(team.given)}", retryable=False)

    def source_of(self, entry: Entry) -> str:
        return str(entry.url.folder(self.installed.root))

    def sources(self) -> list[str]:
        return list(map(self.source_of, self.team.entries))

    def entry_of(self, source: str) -> Entry:
        if not (entry := next((each for each in self.team.entries if self.source_of(each) == source), None)):
            advice = f"Add it with: runner install URL --into {shlex.quote(self.team.given)}"
            raise Failure("unknown_skill", f"The skill in {source} is not in {self.team.given}.", advice)
        return entry

    def entry_as_the_team_has_it(self, source: str) -> Entry:
        entry, catalog = self.entry_of(source), self._host.catalog
        if own := catalog.overridden_in(source):
            error = f"Here {entry.url} has overrides that the team does not have: {listed(own)}."
            raise Failure("conflict", error, f"Move them out of {catalog.overrides_of(source)}.", retryable=False)
        return entry

    def pin(self, url: SourceUrl, ref: str | None) -> None:
        """`url` ends with the commit or digest that `ref` stands for."""
        follow = {"follow": ref} if ref and ref.lower() != url.ref else {}
        entry = next((each for each in self.team.entries if each.url[:2] == url[:2]), None)
        if not entry:
            self._record(url, None)  # one without an entry is no drift, so anybody may have put it there
            self._edit(lambda name, text: append_block(name, text, "skills", {"source": url.spelt, **follow}))
        elif entry.url != url:
            self._set(entry, "source", url.spelt)
        if entry and follow:
            self._set(entry, "follow", ref)
        if not entry or entry.url != url:
            self.to_lock.add(url[:2])

    def take_out(self, entries: Iterable[Entry]) -> None:
        """Their folders stay, as a person may have written in them."""
        for entry in sorted(entries, key=lambda each: -each.number):
            self.set_approval(entry, None)
            self._edit(lambda name, text: remove(name, text, ("skills", entry.number)))  # noqa: B023

    def folder_of(self, entry: Entry) -> Path:
        return self.team.path.parent / self._own_folder(entry)

    def put(self, entry: Entry, files: dict[str, bytes]) -> None:
        """In the place of the skill's files of those names, for this entry alone."""
        checkout, stated, files = self.team.checkout, entry.stated, dict(files)
        with malformed():
            if POLICY in files and stated.policy:
                if stated.policy in self.team.presets or self._is_shared(entry, stated.policy):
                    self._edit(lambda name, text: remove(name, text, ("skills", entry.number, "policy")))
                else:
                    checkout.write(stated.policy, files.pop(POLICY))
            if files and (folder := self._own_folder(entry)) != stated.overrides:
                files = {
                    name: each for name, each in entry.files.items() if name != POLICY or not stated.policy
                } | files
                self._set(entry, "overrides", folder)
            for name, content in files.items():
                checkout.write(f"{folder}/{name}", content)

    def set_approval(self, entry: Entry, record: dict[str, Any] | None) -> None:
        self._record(entry.url, record)

    def plan(self) -> Plan:
        self.team.read()
        found = differences(self.team, self.installed)
        return plan_for(self.team, found, self.installed, self._host.catalog.listing())

    def save(self, monitor_for: Callable[[str], Monitor], plan: Plan | None = None, upgrade: bool = False) -> list[str]:
        """Returns notes. A skill whose packages cannot be locked is still taken in, and the review names it."""
        from runner.team.locks import locks_for

        if not (plan or self.to_lock or self.team.checkout.changed):
            return []
        plan, notes, is_outdated = plan or self.plan(), [], False
        for entry in (each for each in self.team.entries if each.url[:2] in self.to_lock):
            skill = skill_in(plan.draft, entry, self._host, with_overrides=False)
            try:
                if locks := locks_for(skill, entry, self._host, monitor_for(skill.name), upgrade):
                    self.put(entry, locks)
                    is_outdated = True
            except Failure as failure:
                notes.append(f"The packages of {skill.name} cannot be locked. {failure.error}")
        draft = self.plan().draft if is_outdated else plan.draft
        self.team.checkout.save(last=self.team.path.name)
        self.installed.become(draft)
        self._host.approvals.forget_old_texts()
        return notes

    def _record(self, url: SourceUrl, approval: dict[str, Any] | None) -> None:
        with malformed():
            records, key = self.team.approvals(), approval_key(url)
            if approval or key in records:
                self.team.checkout.write(self.team.approvals_name, approvals_text(records | {key: approval}))

    def _own_folder(self, entry: Entry) -> str:
        if entry.stated.overrides and not self._is_shared(entry, entry.stated.overrides):
            return entry.stated.overrides
        if entry.url[:2] not in self._folders:
            stem = "-".join(re.findall("[a-z0-9]+", posixpath.basename(self.source_of(entry)).lower()))[:64] or "skill"
            names = (f"overrides/{stem}" + f"-{number}" * (number > 1) for number in count(1))
            with malformed():
                free = (each for each in names if not (self.team.checkout.has(each) or each in self._folders.values()))
                self._folders[entry.url[:2]] = next(free)
        return self._folders[entry.url[:2]]

    def _is_shared(self, entry: Entry, name: str) -> bool:
        others = (each.stated for each in self.team.entries if each.number != entry.number)
        named = (each for other in others for each in (other.policy, other.overrides) if each)
        return any(self.team.checkout.overlap(each, name) for each in named)

    def _set(self, entry: Entry, key: str, value: object) -> None:
        self._edit(lambda name, text: set_key(name, text, ("skills", entry.number, key), value))

    def _edit(self, change: Callable[[str, str], str]) -> None:
        team = self.team
        with malformed():
            content = team.checkout.read(team.path.name) or b""
            team.checkout.write(team.path.name, edited(team.given, content, lambda text: change(team.given, text)))
