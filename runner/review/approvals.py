"""Which skills a person has accepted, and as what. Every call comes through here, so it imports little.

The file is JSON, with sorted keys so that a team can commit and merge it:

    {"format": 1, "skills": {SOURCE: {"digest": …, "by": …, "at": …, …}}}

`digest` decides. If it covers a plugin, `alone` is that of the skill without it, for a call that cannot bring it.
The other keys are there to say what has changed.
"""

import functools
import hashlib
import json
import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from runner.base.failure import Failure
from runner.base.home import Home
from runner.base.home_faults import fault_of_home
from runner.base.locks import locked
from runner.base.nofollow import replace_file
from runner.base.paths import real_path, within
from runner.base.store import remembered
from runner.base.words import clipped, listed
from runner.catalog.callees import callees_of
from runner.catalog.catalog import Catalog
from runner.catalog.installs.synced import all_team_approvals, team_approvals
from runner.config.model import Config
from runner.policy.model import Policy
from runner.policy.stored import as_stored, restored
from runner.review.risks import is_high, risks_of
from runner.skill.model import Skill

if TYPE_CHECKING:
    from runner.review.approved_text import ApprovedText
    from runner.review.widening import Difference

FORMAT = 1
_FOR_EVERY_SKILL = "The host config requires an approval for every skill."
_RELEASE = "//@"  # which no folder's path holds


class Standing(NamedTuple):
    state: str
    """`approved`, `changed`, `needed` or `not needed`."""
    reason: str = ""
    record: dict[str, Any] | None = None


def approvals_file(config: Config, home: Home) -> Path:
    return Path(config.approvals) if config.approvals else home.state / "approvals.json"


class Approvals:
    def __init__(self, config: Config, catalog: Catalog, home: Home) -> None:
        self.path = approvals_file(config, home)
        self._config, self._catalog, self._home = config, catalog, home

    @property
    def texts(self) -> "ApprovedText":
        from runner.review.approved_text import ApprovedText

        return ApprovedText(self.path, self._home)

    def require(self, skill: Skill, uses_own_policy: bool) -> None:
        """`skill` is as it lies in its folder, without what the operator has added for this call."""
        if self._config.approval != "never":
            standing = self.standing(skill, uses_own_policy)
            if standing.state in ("changed", "needed"):
                advice = f"Ask the operator to review it, and to run `runner approve {skill.source}`."
                raise Failure("not_approved", f"{skill.name} is not approved. {standing.reason}", advice)

    def require_for_reading(self, skill: Skill) -> Skill:
        """Before any of its text is served. A risky policy alone is no reason to withhold that."""
        if self.withholds(skill):
            why = "It has changed since its approval." if self.binding(skill) else _FOR_EVERY_SKILL
            advice = "Ask the operator to review it with `runner show --unapproved`, and to run `runner approve`."
            raise Failure("not_approved", f"{skill.name} is not approved. {why}", advice)
        return skill

    def withholds(self, skill: Skill) -> bool:
        if records := self.binding(skill):
            return not self._matching(skill, records)
        return self._config.approval == "always"

    def binding(self, skill: Skill) -> list[dict[str, Any]]:
        """The approvals of which it must match one, if there are any."""
        return self._records_of(skill) if self._config.approval != "never" else []

    def pins(self, source: str) -> bool:
        """Whether that folder may be used only as it was approved."""
        if (mode := self._config.approval) in ("always", "never"):
            return mode == "always"
        return self._key(source) in self._records() or bool(self.of_teams(source))

    def standing(self, skill: Skill, uses_own_policy: bool = True) -> Standing:
        if records := self._records_of(skill := skill.ungranted):
            if record := self._matching(skill, records):
                return Standing("approved", record=record)
            record = max(records, key=lambda each: str(each.get("at")))
            return Standing("changed", self._what_changed(skill, record), record)
        if self._config.approval == "always":
            return Standing("needed", _FOR_EVERY_SKILL)
        is_rated = self._config.approval == "high-risk" and uses_own_policy and not skill.default_policy
        if is_rated and (reasons := self._high_risks(skill)):
            return Standing("needed", " ".join(["Its policy is rated high-risk.", *reasons[:3]]))
        return Standing("not needed")

    def would_be_needed(self, skill: Skill) -> bool:
        """If all of its policy were its own."""
        return self._config.approval == "always" or (self._config.approval != "never" and bool(self._high_risks(skill)))

    def allows_plugin(self, skill: Skill) -> bool:
        """Under an approval of the skill alone, it runs alone."""
        try:
            records = self._records_of(skill)
        except Failure:  # no call passes `require` then
            return False
        return not records or any("alone" in record for record in records)

    def of_teams(self, source: str) -> list[tuple[str, dict[str, Any]]]:
        """Those that `runner sync` brought, each with its team file."""
        return team_approvals(source, real_path(str(self._home.installed)))

    def _matching(self, skill: Skill, records: list[dict[str, Any]]) -> dict[str, Any] | None:
        digest = self.digest(skill)
        return next((each for each in records if digest in (each.get("digest"), each.get("alone"))), None)

    def _records_of(self, skill: Skill) -> list[dict[str, Any]]:
        own = records.get(self._key_of(skill)) if (records := self._records()) else None
        return [*filter(None, [own]), *(record for _, record in self.of_teams(skill.source) if not skill.is_release)]

    def _high_risks(self, skill: Skill) -> list[str]:
        def rate() -> list[str]:
            return [risk.message for risk in risks_of(skill, self._catalog.callee, exposed) if is_high(risk)]

        exposed = self._config.exposed_secrets
        needs_the_suffix_list = not skill.policy.calls and any("*" in rule.host for rule in skill.policy.domains)
        return (
            remembered(self._home, ("risk", skill.holders, sorted(exposed)), rate) if needs_the_suffix_list else rate()
        )

    def digest(self, skill: Skill) -> str:
        """The skill's own digest is of the snapshot that is mounted, and covers its lock and its overrides."""
        callees = callees_of(skill, self._catalog.callee).values()
        reached = sorted(json.dumps([each.name, _canonical(each.own_policy)]) for each in callees)
        covered = json.dumps([skill.digest, _canonical(skill.own_policy), reached])
        return f"sha256:{hashlib.sha256(covered.encode()).hexdigest()}"

    def approve(self, skill: Skill, by: str, reviewed: str | None = None) -> dict[str, Any]:
        self._change(self._key_of(skill), record := self.record_for(skill, by, reviewed))
        return record

    def record_for(self, skill: Skill, by: str, reviewed: str | None = None) -> dict[str, Any]:
        """`reviewed` is the digest that was shown. The skill is a snapshot, but its callees may have changed since."""
        from runner.review.text_diff import version_of
        from runner.review.widening import profile_of

        profile = profile_of(skill.ungranted, callees_of(skill, self._catalog.callee))
        record: dict[str, Any] = {
            "name": skill.name,
            "digest": self.digest(skill),
            "by": by,
            "at": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
            "files": _file_digests(skill),
            "policy": as_stored(profile.policy),
            "callees": {name: as_stored(policy) for name, policy in profile.callees.items()},
            "effects": profile.effects,
            "packages": profile.packages,
        }
        if reviewed not in (None, record["digest"]):
            raise Failure("conflict", f"{skill.name} is no longer what was reviewed.", "Review it again.")
        if skill.digest != skill.alone.digest:
            record["alone"] = self.digest(skill.alone)
        self.texts.keep(record["digest"], version_of(skill))
        return record

    def carry_over(self, skill: Skill, release: Skill) -> None:
        """A release has an approval of its own, which later edits to the skill leave alone."""
        if (standing := self.standing(skill)).state == "approved":
            self._change(self._key_of(release), standing.record)

    def revoke(self, source: str, version: str | None = None) -> bool:
        """Without a version, those of its releases too. Returns whether there was any."""
        own = self._key(source) + (f"{_RELEASE}{version}" if version else "")
        keys = [key for key in self._records() if key == own or key.startswith(own + _RELEASE)]
        for key in keys:
            self._change(key, None)
        return bool(keys)

    def forget_old_texts(self) -> None:
        records = (*self._records().values(), *all_team_approvals(self._home.installed))
        self.texts.keep_only(each.get("digest") for each in records)

    def _key_of(self, skill: Skill) -> str:
        return self._key(skill.source) + (f"{_RELEASE}{skill.version}" if skill.is_release else "")

    def _change(self, key: str, record: dict[str, Any] | None) -> None:
        try:
            with locked(self._home.state_folder("locks") / "approvals"):
                target = self.path.resolve()
                target.parent.mkdir(parents=True, exist_ok=True)
                replace_file(target, approvals_text(self._records() | {key: record}))
                self.forget_old_texts()
        except OSError as error:
            problem = f"{self.path} cannot be written: {error.strerror}."
            raise fault_of_home(error) or Failure("not_permitted", problem, "Check its folder.") from None

    def _records(self) -> dict[str, dict[str, Any]]:
        try:
            status = self.path.stat()
            return _read(self.path, status.st_ino, status.st_ctime_ns, status.st_size)
        except FileNotFoundError:
            return {}
        except (OSError, ValueError) as error:
            problem = f"Nothing runs until the approvals in {self.path} can be read: {error}."
            raise Failure("not_permitted", problem, "Ask the operator to correct or restore that file.") from None

    def _key(self, source: str) -> str:
        """The same on each machine of a team: by the Git URL's folder, or from the file, within its repository."""
        if within(source, installed := os.path.realpath(self._home.installed)):
            return "installed:" + Path(source).relative_to(installed).as_posix()
        folder = self.path.parent.resolve()
        top = next((each for each in (folder, *folder.parents) if (each / ".git").exists()), folder)
        is_shared = self._config.approvals and within(source, str(top))
        return Path(os.path.relpath(source, folder) if is_shared else source).as_posix()

    def changes_since(self, skill: Skill, record: dict[str, Any]) -> "tuple[list[Difference], list[str]]":
        """In what it may do, and the files that differ. Neither is known of a record that was edited by hand."""
        from runner.review.widening import Profile, compare, profile_of

        try:
            callees = {name: restored(policy) for name, policy in record["callees"].items()}
            old = Profile(restored(record["policy"]), record["effects"], record["packages"], callees)
            new = profile_of(skill.ungranted, callees_of(skill, self._catalog.callee))
            edited = sorted({name for name, _ in record["files"].items() ^ _file_digests(skill).items()})
            return compare(old, new, self._config.ceiling), edited
        except (Failure, AttributeError, KeyError, TypeError):
            return [], []

    def _what_changed(self, skill: Skill, record: dict[str, Any]) -> str:
        differences, edited = self.changes_since(skill, record)
        changes = [f"it {clipped(each.text)}" for each in differences[:6]] + [f"{listed(edited, 5)} changed"] * bool(
            edited
        )
        return f"{since(record)}, {'; '.join(changes) or 'it has changed'}."


def since(record: dict[str, Any]) -> str:
    return f"Since {record.get('by')} approved it on {record.get('at')}"


@functools.lru_cache(4)
def _read(path: Path, *_as_it_was: int) -> dict[str, dict[str, Any]]:
    return parse_approvals(path.read_bytes())


def approvals_text(records: Mapping[str, dict[str, Any] | None]) -> bytes:
    skills = {key: record for key, record in records.items() if record}
    return json.dumps({"format": FORMAT, "skills": skills}, indent=1, sort_keys=True).encode() + b"\n"


def parse_approvals(content: bytes) -> dict[str, dict[str, Any]]:
    """Raises ValueError."""
    stored = json.loads(content)
    if not isinstance(stored, dict) or stored.get("format") != FORMAT:
        raise ValueError(f"it is not of format {FORMAT}, so perhaps a newer runner wrote it")
    skills = stored.get("skills")
    if not isinstance(skills, dict) or not all(isinstance(record, dict) for record in skills.values()):
        raise ValueError("`skills` should map each source to its approval")
    return skills


def _canonical(policy: Policy) -> list[str]:
    return sorted(json.dumps([key, rule], sort_keys=True) for key, rules in as_stored(policy).items() for rule in rules)


def _file_digests(skill: Skill) -> dict[str, str]:
    from runner.review.approved_text import as_recorded
    from runner.review.text_diff import version_of

    return {name: as_recorded(content.mark) for name, content in version_of(skill).items()}
