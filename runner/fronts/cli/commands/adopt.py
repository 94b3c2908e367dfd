"""runner adopt"""

import os
import shlex
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from runner.authoring.adopt.accept import destination, require_loadable, write_files
from runner.authoring.adopt.draft import Draft, draft_for
from runner.base.failure import Failure
from runner.base.words import listed
from runner.call.decide.operator_options import with_packages
from runner.call.host import Host
from runner.fronts.cli.arguments import add_skill
from runner.fronts.cli.output import agrees, print_json, say, text
from runner.fronts.cli.selection import opened_host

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
    add_skill(parser)
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--yes", action="store_true", help="accept the draft")
    either.add_argument("--dry-run", action="store_true", help="only show the draft")
    parser.add_argument("--overrides", action="store_true", help="put it under `overrides`, not beside the skill")
    parser.add_argument("--replace", action="store_true", help="let it replace a file that is there")


def run_adopt(arguments: Namespace) -> int:
    with opened_host(arguments, unless_restricted="adopting a skill") as host:
        skill = with_packages(host.catalog.find(arguments.skill), host.config)
        folder = destination(skill, host.catalog.overrides_of(skill.source), host.home, arguments.overrides)
        draft = draft_for(skill)
        require_loadable(skill, draft.files)
        report = {"skill": skill.name, **_report(draft, folder)}
        will_ask = bool(draft.files) and not (arguments.yes or arguments.dry_run)
        if not arguments.json or (will_ask and sys.stdin.isatty()):
            _show(report, to_stderr=arguments.json)
        if is_written := bool(draft.files) and not arguments.dry_run:
            _require_consent(report, arguments)
            write_files(draft.files, folder)
        needs_approval = is_written and _needs_approval(skill.source, host)
    if arguments.json:
        print_json(report | {"written": is_written, "needs_approval": needs_approval})
    elif is_written:
        say(text("adopted", "green"), text(f"{skill.name}: wrote {listed(list(draft.files))} in {folder}"))
        if needs_approval:
            say(text(f"It needs an approval before it runs: runner approve {shlex.quote(skill.source)}", "yellow"))
    elif not draft.files:
        say(text(f"There is nothing to add to {skill.name}."))
    return 0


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


def _require_consent(report: dict[str, Any], arguments: Namespace) -> None:
    if report["replaces"] and not arguments.replace:
        error = f"Nothing was written: the draft would replace {listed(report['replaces'])} in {report['folder']}."
        remedy = "Run it with --replace. What the file states is kept, and its comments are not."
        raise Failure("confirmation_required", error, remedy, details={"draft": report})
    if arguments.yes or agrees(f"Write {listed(list(report['files']))}?"):
        return
    error, remedy = "Nothing was written: the draft needs a yes.", "Read it, then run the command with --yes."
    raise Failure("confirmation_required", error, remedy, details={"draft": report})
