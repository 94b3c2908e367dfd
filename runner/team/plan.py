"""What a sync would change. It is worked out on a draft, and the draft is what takes effect."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from runner.base.failure import Failure
from runner.catalog.catalog import Listed
from runner.catalog.installs.installed import InstalledSkills
from runner.catalog.installs.proposal import SkillChange, changes_between, fetch, notes_on
from runner.catalog.installs.synced import Claim, Synced, write_synced
from runner.team.drift import Difference, approvals_of, digest_of_install, terms_of
from runner.team.file import Entry, TeamFile
from runner.team.laying import lay, lift, replaced_files


class Plan(NamedTuple):
    draft: InstalledSkills
    drift: list[Difference]
    skills: list[SkillChange]
    approvals: list[str]
    """Those that come and go, in words."""
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        return {
            "drift": [each.to_dict() for each in self.drift],
            "skills": [skill._asdict() for skill in self.skills],
            "approvals": self.approvals,
            "notes": self.notes,
        }


def plan_for(team: TeamFile, found: list[Difference], installed: InstalledSkills, on_path: list[Listed]) -> Plan:
    draft, notes = installed.draft(), []
    for each in found:
        if each.entries:
            notes += _make(each, team, installed, draft)
        elif each.others and each.synced:
            write_synced(each.url, draft.root, each.synced._replace(claims=each.others))
            notes.append(f"{each.url} stays, for the team file {each.others[0].file}.")
        elif each.install:
            draft.drop(each.install)
    drift = [each for each in found if each.kind != "claim"]
    rewritten = [each for each in drift if each.kind != "approval"]
    for entry in (entry for each in rewritten for entry in each.entries):
        _require_loadable(entry, draft)
    skills = changes_between(installed, draft, [each.url for each in rewritten])
    approvals = [words for each in drift for words in _approvals(each)]
    return Plan(draft, drift, skills, approvals, [*dict.fromkeys(notes), *notes_on(skills, installed, on_path)])


def _make(difference: Difference, team: TeamFile, installed: InstalledSkills, draft: InstalledSkills) -> list[str]:
    kind, url, entries, install, synced, others = difference
    claims, entry = [*others, Claim(team.id, str(team.path), approvals_of(entries))], entries[0]
    notes: list[str] = []
    if synced and kind in ("approval", "claim"):
        write_synced(url, draft.root, synced._replace(claims=claims))
        return []
    try:
        if synced and kind == "files":
            lift(synced.laid, url, draft.root)
        else:
            new, files, notes = fetch(installed, url, None)
            if new.pin != url.ref:
                raise Failure("not_found", f"{url.ref} is a tag, and not a commit.", f"Its commit is {new.pin}.")
            if install:
                draft.drop(install)
            draft.add(new, files)
        laid: list[str] = []
        for entry in entries:
            lay(entry, url, draft.root, laid)
    except Failure as failure:
        raise entry.failing(failure) from None
    if synced and kind == "commit":  # no diff shows these
        old, now = replaced_files(synced.laid, url, installed.root), replaced_files(laid, url, draft.root)
        changed = (path for path in laid if path in synced.laid and old.get(path) != now.get(path))
        notes += (f"The repository's {path} has changed, beneath the team's." for path in changed)
    write_synced(url, draft.root, Synced(terms_of(entries), digest_of_install(url, draft), laid, claims))
    return notes


def _require_loadable(entry: Entry, draft: InstalledSkills) -> None:
    if not (found := draft.skills(entry.url).get(entry.url.path)):
        raise entry.failing(Failure("invalid_skill", "It lies where no skill is looked for.", "Take the entry out."))
    if isinstance(found.skill, Failure):
        error = found.skill.error.replace(found.folder, str(entry.url))
        raise entry.failing(
            Failure("invalid_skill", error, f"Correct its overrides, or choose another {entry.url.pinned_by}.")
        )


def _approvals(difference: Difference) -> Iterator[str]:
    claims = difference.synced.claims if difference.synced and difference.entries else []
    old = {path: record for each in claims if each not in difference.others for path, record in each.approvals.items()}
    new = approvals_of(difference.entries)
    for path in sorted(old | new):
        name = str(difference.url._replace(path=path, ref=None))
        if path not in new:
            yield f"{name} loses its approval."
        elif new[path] != old.get(path):
            by, at, digest = (str(new[path].get(key)) for key in ("by", "at", "digest"))
            yield f"{name} gets the approval by {by} of {at}, for {digest[:19]}."
