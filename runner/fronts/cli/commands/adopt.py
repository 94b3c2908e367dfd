"""runner adopt"""

import os
import shlex
import sys
from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from runner.authoring.adopt.accept import destination, loaded_with, with_draft, write_files
from runner.authoring.adopt.draft import Draft, draft_for
from runner.authoring.adopt.yamltext import marks_in
from runner.base.failure import Failure
from runner.base.words import counted, listed
from runner.call.decide.operator_options import with_packages
from runner.call.host import Host
from runner.fronts.cli import several
from runner.fronts.cli.commands.policy.check import show_findings
from runner.fronts.cli.output import agrees, print_json, say, show_outcome, text
from runner.fronts.cli.selection import opened_host
from runner.fronts.cli.team import editing, save
from runner.review.findings import judge
from runner.skill.model import Skill
from runner.team.editing import Editor

if TYPE_CHECKING:
    from runner.authoring.with_model.endpoint import Model

_ADDS = "Adds"
_HINTS = {
    "hosts": "Hosts in the source, for `domains` in policy.yaml",
    "variables": "Environment variables, for `env` or `secrets` in policy.yaml",
    "programs": "Programs, for `needs.programs` in skill.yaml",
    "npm": "npm packages in its instructions, which `installs: true` lets a command install",
    "apt": "Debian packages in its instructions, for `needs.apt` in skill.yaml",
    "packages": "Packages that it can do without, for requirements.txt",
    "modules": "Modules whose package is not known, and may have another name. Look in its documents, or ask its owner",
}


def define_adopt(parser: ArgumentParser) -> None:
    several.add_one_or_several(parser)
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--yes", action="store_true", help="accept the draft")
    either.add_argument("--dry-run", action="store_true", help="only show the draft")
    parser.add_argument("--overrides", action="store_true", help="put it under `overrides`, not beside the skill")
    parser.add_argument("--replace", action="store_true", help="let it replace a file that is there")
    purpose = "have this model, at $OPENAI_BASE_URL, draft descriptions, use_when and test requests too"
    parser.add_argument("--model", metavar="NAME", help=purpose)


class Proposed(NamedTuple):
    skill: Skill
    files: dict[str, str]
    folder: Path
    report: dict[str, Any]


def run_adopt(arguments: Namespace) -> int:
    model = None
    if arguments.model is not None:
        from runner.authoring.with_model.endpoint import Model

        model = Model(arguments.model)
    with opened_host(arguments, unless_restricted="adopting a skill") as host, editing(arguments, host):
        return (_adopt_one if several.is_single(arguments, host) else _adopt_many)(arguments, host, model)


def _propose(reference: str, arguments: Namespace, host: Host, model: "Model | None") -> Proposed:
    skill = with_packages(found := host.catalog.find(reference), host.config)
    folder = destination(skill, host.catalog.overrides_of(skill.source), host.home, arguments.overrides)
    if team := arguments.team:
        folder = team.folder_of(team.entry_as_the_team_has_it(skill.source))
    draft = draft_for(skill)
    drafted = loaded_with(skill, draft.files)
    if model:
        from runner.authoring.with_model.drafts import added_to

        host.approvals.require_for_reading(found)
        draft = added_to(draft, drafted, skill, folder, model)
    return Proposed(skill, draft.files, folder, {"skill": skill.name, **_report(draft, folder)})


def _write(proposed: Proposed, team: Editor | None) -> None:
    """All that is written, once the person has decided."""
    if team:
        entry = team.entry_of(proposed.skill.source)
        team.put(entry, {name: content.encode() for name, content in proposed.files.items()})
        team.to_lock.add(entry.url[:2])
    else:
        write_files(proposed.files, proposed.folder)


def _adopt_one(arguments: Namespace, host: Host, model: "Model | None") -> int:
    skill, files, folder, report = proposed = _propose(arguments.names[0], arguments, host, model)
    will_ask = bool(files) and not (arguments.yes or arguments.dry_run)
    if not arguments.json or (will_ask and sys.stdin.isatty()):
        _show(report, to_stderr=arguments.json)
    if is_written := bool(files) and not arguments.dry_run:
        _require_consent(report, arguments)
        _write(proposed, arguments.team)
        save(arguments.team)
    needs_approval = is_written and _needs_approval(skill.source, host)
    if arguments.json:
        print_json(report | {"written": is_written, "needs_approval": needs_approval})
    elif is_written:
        say(text("adopted", "green"), text(f"{skill.name}: wrote {listed(list(files))} in {folder}"))
        if needs_approval:
            command = shlex.join(["runner", "approve", skill.source, *_into(arguments)])
            say(text(f"It needs an approval before it runs: {command}", "yellow"))
    elif not files:
        say(text(f"There is nothing to add to {skill.name}."))
    return 0


def _adopt_many(arguments: Namespace, host: Host, model: "Model | None") -> int:
    entries = several.entries_for(arguments, host, partial(_entry, arguments, host, None))
    if model:  # only now, so that nothing is sent of a skill that is left out
        entries = [_with_model(each, arguments, host, model) for each in entries]
    entries = _decided(entries, arguments)
    if not arguments.dry_run:
        entries = several.write_each(entries, partial(_write, team=arguments.team))
        save(arguments.team)
    written = [each.source for each in entries if each.source and each.is_taken and not arguments.dry_run]
    waiting = [source for source in written if _needs_approval(source, host)]
    rows = _rows(entries, "proposed" if arguments.dry_run else "adopted")
    said = f"Adopted {counted(len(written), 'skill')}." if written else "Nothing was written."
    skills = [row | {"needs_approval": row["source"] in waiting} for row in rows]
    show_outcome({"skills": skills}, said + several.tally(entries), arguments.json)
    if waiting and not arguments.json:
        where = [word for folder in arguments.skills for word in ("--skills", folder)]
        command = shlex.join(["runner", "approve", *(arguments.names or ["--all"]), *where, *_into(arguments)])
        say(text(f"{len(waiting)} of them cannot run without an approval: {command}", "yellow"))
    return int(any(each.has_failed for each in entries))


def _into(arguments: Namespace) -> list[str]:
    return ["--into", arguments.into] if arguments.team else []


def _with_model(entry: several.Entry, arguments: Namespace, host: Host, model: "Model") -> several.Entry:
    if entry.is_left_out or entry.failure or not (entry.source and entry.verdict):
        return entry
    version = entry.name.removeprefix(entry.verdict.name)
    try:
        return _entry(arguments, host, model, entry.source + version)._replace(name=entry.name)
    except Failure as failure:
        return entry._replace(offer=None, failure=failure, show_detail=lambda: None)


def _entry(arguments: Namespace, host: Host, model: "Model | None", reference: str) -> several.Entry:
    """It is rated as it would be with its draft."""
    skill, files, _, report = proposed = _propose(reference, arguments, host, model)
    drafted = host.grants.added_to(with_draft(skill, files, host.catalog) if files else skill)
    verdict = judge(skill.name, skill.source, drafted, host.catalog, host.config, host.approvals)

    def show_detail() -> None:
        say(text(skill.name, "bold"), text(f"{verdict.risk} risk"), text(skill.source, "dim"), to_stderr=arguments.json)
        _show(report, to_stderr=arguments.json)
        show_findings([each._asdict() for each in verdict.findings], to_stderr=arguments.json)

    parts = [
        counted(len(report["actions"]), "action") * bool(report["actions"] and "skill.yaml" in files),
        "policy" * ("policy.yaml" in files),
        counted(len(report["packages"]), "package") * bool(report["packages"]),
        "a model's words" * bool(model and any(map(marks_in, files.values()))),
    ]
    news = ", ".join(filter(None, parts)) or ", ".join(files) or "nothing"
    failure = None if arguments.dry_run else _objection_to_replacing(report, arguments)
    return several.Entry(skill.name, skill.source, verdict, news, show_detail, proposed if files else None, failure)


def _decided(entries: list[several.Entry], arguments: Namespace) -> list[several.Entry]:
    """Raises Failure without a yes."""
    if several.is_read(arguments):
        details = ["all"] if arguments.model else arguments.detail  # a model's words are always shown
        several.show_table(entries, _ADDS, details, to_stderr=arguments.json)
    if arguments.yes or arguments.dry_run or not any(each.is_taken for each in entries):
        return entries
    if decided := several.agreed(entries, "Adopt", _ADDS):
        return decided
    error, remedy = "Nothing was written: the drafts need a yes.", "Read them with --detail, then run it with --yes."
    raise Failure("confirmation_required", error, remedy, details={"skills": _rows(entries, "proposed")})


def _rows(entries: list[several.Entry], outcome: str) -> list[dict[str, Any]]:
    return [each.to_dict(outcome) | ({"draft": each.offer.report} if each.offer else {}) for each in entries]


def _needs_approval(source: str, host: Host) -> bool:
    """Accepting a draft is no approval, which also covers the skill's code."""
    state = host.approvals.standing(host.catalog.find(source)).state
    return host.config.approval != "never" and state in ("needed", "changed")


def _report(draft: Draft, folder: Path) -> dict[str, Any]:
    known = [package for package in draft.packages if package.name]
    suggestions = {
        "packages": [each.name for each in known if each.is_optional],
        "modules": [each.module for each in draft.packages if not each.name],
    }
    return {
        "folder": str(folder),
        "files": draft.files,
        "replaces": [name for name in draft.files if os.path.lexists(folder / name)],
        "actions": draft.typed,
        "packages": [
            {"name": each.name, "module": each.module, "guessed": False} for each in known if not each.is_optional
        ],
        "suggestions": draft.hints._asdict() | suggestions,
        "notes": draft.notes,
    }


def _show(report: dict[str, Any], to_stderr: bool) -> None:
    """What needs a decision comes last, next to the question."""
    lines = []
    for name, content in report["files"].items():
        replaces = " (replaces the one that is there)" * (name in report["replaces"])
        lines += [text(os.path.join(report["folder"], name) + replaces, "bold"), text(content)]
    lines += [text(f"{name}: {', '.join(names) or 'args only'}") for name, names in report["actions"].items()]
    lines += [text(note) for note in report["notes"]]
    lines += [text(f"{_HINTS[key]}: {', '.join(names)}") for key, names in report["suggestions"].items() if names]
    for line in lines:
        say(line, to_stderr=to_stderr)


def _objection_to_replacing(report: dict[str, Any], arguments: Namespace) -> Failure | None:
    if arguments.replace or not report["replaces"]:
        return None
    error = f"Nothing was written: the draft would replace {listed(report['replaces'])} in {report['folder']}."
    remedy = "Run it with --replace. What the file states is kept, and its comments are not."
    return Failure("confirmation_required", error, remedy, details={"draft": report})


def _require_consent(report: dict[str, Any], arguments: Namespace) -> None:
    if objection := _objection_to_replacing(report, arguments):
        raise objection
    if arguments.yes or agrees(f"Write {listed(list(report['files']))}?"):
        return
    error, remedy = "Nothing was written: the draft needs a yes.", "Read it, then run the command with --yes."
    raise Failure("confirmation_required", error, remedy, details={"draft": report})
