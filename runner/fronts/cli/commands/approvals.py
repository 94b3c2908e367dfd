"""runner approve and revoke"""

import getpass
import hashlib
import json
import os
from argparse import ArgumentParser, Namespace
from functools import partial
from typing import Any, NamedTuple

from runner.base.failure import Failure
from runner.base.words import counted
from runner.call.host import Host
from runner.fronts.cli import several
from runner.fronts.cli.arguments import add_into, add_skill
from runner.fronts.cli.commands.policy.explain import explain, show
from runner.fronts.cli.diffs import show_changes
from runner.fronts.cli.output import agrees, show_outcome
from runner.fronts.cli.selection import opened_host
from runner.fronts.cli.team import editing, save
from runner.review.approvals import since
from runner.review.findings import judge
from runner.review.text_diff import changes_between, version_of
from runner.skill.model import Skill
from runner.team.editing import Editor
from runner.team.file import Entry

_SINCE = "Approval"


class Reviewed(NamedTuple):
    skill: Skill
    """A snapshot, so what is shown is what is approved."""
    digest: str


def define_approve(parser: ArgumentParser) -> None:
    several.add_one_or_several(parser)
    parser.add_argument("--by", metavar="NAME", help="who approves (default: your login)")
    purpose = "only if it still has the digest that `policy explain --json` gave, or that came with the table"
    parser.add_argument("--digest", help=purpose)
    parser.add_argument("--yes", action="store_true", help="do not ask")


def run_approve(arguments: Namespace) -> int:
    with opened_host(arguments, unless_restricted="approving a skill") as host, editing(arguments, host):
        return _approve_one(arguments, host) if several.is_single(arguments, host) else _approve_many(arguments, host)


def _record(reviewed: Reviewed, arguments: Namespace, host: Host) -> dict[str, Any]:
    """All that is written, once the person has decided."""
    terms = (reviewed.skill, arguments.by or getpass.getuser(), reviewed.digest)
    if not (team := arguments.team):
        return host.approvals.approve(*terms)
    team.set_approval(_entry_in(team, reviewed.skill), record := host.approvals.record_for(*terms))
    return record


def _entry_in(team: Editor, skill: Skill) -> Entry:
    if skill.is_release:
        raise Failure("invalid_params", "A release is this machine's alone.", "Leave out --into, or the version.")
    return team.entry_as_the_team_has_it(skill.source)


def _kept_in(arguments: Namespace, host: Host) -> object:
    return arguments.team.team.approvals_name if arguments.team else host.approvals.path


def _approve_one(arguments: Namespace, host: Host) -> int:
    skill = host.catalog.find(reference := arguments.names[0])
    if host.approvals.digest(skill) != arguments.digest:  # else it was reviewed as it runs now
        host.catalog.may_bring_plugin = lambda _skill: True
        skill = host.catalog.find(reference)
    digest = arguments.digest or host.approvals.digest(skill)
    if not arguments.json:
        _show_detail(skill, host)
    if not (arguments.yes or agrees(f"Approve {skill.name}?")):
        raise Failure("confirmation_required", f"{skill.name} was not approved.", "Answer yes, or pass --yes.")
    record = _record(Reviewed(skill, digest), arguments, host)
    save(arguments.team)
    approval = {"source": skill.source} | {key: record[key] for key in ("name", "digest", "by", "at")}
    said = f"Approved {skill.name} as {record['digest'][:19]}, in {_kept_in(arguments, host)}."
    show_outcome(approval, said, arguments.json)
    return 0


def _show_detail(skill: Skill, host: Host) -> None:
    show(explain(skill, host), to_stderr=True)
    if (standing := host.approvals.standing(skill)).state == "changed" and (record := standing.record):
        now = version_of(skill)
        if changes := changes_between(host.approvals.texts.of(record, now), now):
            show_changes(f"{since(record)}:", changes)


def _approve_many(arguments: Namespace, host: Host) -> int:
    host.catalog.may_bring_plugin = lambda _skill: True
    entries = _decided(several.entries_for(arguments, host, partial(_entry, host, arguments.team)), arguments)
    entries = several.write_each(entries, lambda reviewed: _record(reviewed, arguments, host))
    save(arguments.team)
    count = sum(each.is_taken for each in entries)
    said = (
        f"Approved {counted(count, 'skill')}, in {_kept_in(arguments, host)}." if count else "Nothing new was approved."
    )
    show_outcome({"skills": _rows(entries, "approved")}, said + several.tally(entries), arguments.json)
    return int(any(each.has_failed for each in entries))


def _entry(host: Host, team: Editor | None, reference: str) -> several.Entry:
    skill = host.catalog.find(reference)
    digest, standing = host.approvals.digest(skill), host.approvals.standing(skill)
    verdict = judge(skill.name, skill.source, host.grants.added_to(skill), host.catalog, host.config, host.approvals)
    news = {"needed": "needed", "not needed": "none", "approved": "holds"}.get(standing.state, "")
    if standing.state == "changed" and standing.record:
        differences, edited = host.approvals.changes_since(skill, standing.record)
        wider = ["wider"] * any(each.direction == "wider" for each in differences)
        news = ", ".join([*wider, f"{counted(len(edited), 'file')} changed" if edited else "changed"])
    is_done = (_entry_in(team, skill).approval or {}).get("digest") == digest if team else standing.state == "approved"
    offer = None if is_done else Reviewed(skill, digest)
    return several.Entry(skill.name, skill.source, verdict, news, partial(_show_detail, skill, host), offer)


def _decided(entries: list[several.Entry], arguments: Namespace) -> list[several.Entry]:
    """Raises Failure without a yes."""
    offered = sorted((each.name, each.offer.digest) for each in entries if each.offer)
    digest = f"sha256:{hashlib.sha256(json.dumps(offered).encode()).hexdigest()}"
    if several.is_read(arguments):
        several.show_table(entries, _SINCE, arguments.detail, to_stderr=True)
    if not any(each.is_taken for each in entries):
        return entries
    if arguments.digest not in (None, digest):
        raise Failure("conflict", "These skills are no longer what was reviewed.", "Review them again.")
    if decided := entries if arguments.yes else several.agreed(entries, "Approve", _SINCE):
        return decided
    advice = f"Answer yes, or approve just what was shown with --yes --digest {digest}"
    details = {"digest": digest, "skills": _rows(entries, "proposed")}
    raise Failure("confirmation_required", "Nothing was approved.", advice, details=details)


def _rows(entries: list[several.Entry], outcome: str) -> list[dict[str, Any]]:
    return [each.to_dict(outcome) | ({"digest": each.offer.digest} if each.offer else {}) for each in entries]


def define_revoke(parser: ArgumentParser) -> None:
    add_skill(parser)
    parser.add_argument("--yes", action="store_true", help="has no effect, since it never asks")
    add_into(parser)


def run_revoke(arguments: Namespace) -> int:
    # An approval also pins a skill that needs none.
    with opened_host(arguments, unless_restricted="changing an approval") as host, editing(arguments, host) as team:
        try:
            source, version = host.catalog.split(arguments.skill)
        except Failure:  # its folder may be gone
            source, version = arguments.skill, None
        source = os.path.realpath(source)
        if team and (entry := team.entry_of(source)).approval:
            team.set_approval(entry, None)
            save(team)
        elif not (team or version) and (of_teams := host.approvals.of_teams(source)):
            error = f"{arguments.skill} has an approval from the team file {of_teams[0][0]}, so nothing was revoked."
            raise Failure("conflict", error, "First revoke that one, with --into and that file.", retryable=False)
        elif team or not host.approvals.revoke(source, version):
            advice = "`runner policy check` shows which have one."
            raise Failure("not_found", f"{arguments.skill} has no approval.", advice)
    show_outcome({"source": source, "revoked": True}, f"Revoked the approval of {source}.", arguments.json)
    return 0
