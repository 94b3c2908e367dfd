"""runner install, update and remove, with --into."""

import shlex
from argparse import Namespace

from runner.base.failure import Failure
from runner.base.words import counted
from runner.call.host import Host
from runner.catalog.installs.choose import Choice, choose, read_url
from runner.catalog.installs.proposal import fetch, require_a_skill
from runner.catalog.sources.tree import is_below
from runner.fronts.cli.output import monitor_for, print_json
from runner.fronts.cli.proposals import confirm, line, will_be_read
from runner.fronts.cli.team import show_plan, show_standing
from runner.team.editing import Editor
from runner.team.file import Entry
from runner.team.readiness import skills_of, standing_of


def install_into(editor: Editor, arguments: Namespace, host: Host) -> int:
    url, login = read_url(arguments.url)
    install, files, notes = fetch(editor.installed, url, login)
    require_a_skill(url, files)
    for path, each in files.skills(url).items():
        if isinstance(each.skill, Failure):
            notes.append(f"{path} gets no entry. {each.skill.error.replace(each.folder, path)}")
        else:
            editor.pin(url._replace(path=path, ref=install.pin), url.ref)
    return _conclude(editor, arguments, host, "Install", notes)


def update_into(editor: Editor, arguments: Namespace, host: Host) -> int:
    notes = []
    for entry, choice in _chosen(editor, arguments.names):
        ref = choice.ref or entry.stated.follow
        try:
            pin = editor.installed.revision(entry.url._replace(ref=ref), choice.login).pin
        except Failure as failure:
            raise entry.failing(failure) from None
        if ref and pin not in (ref.lower(), entry.url.ref):
            kind, usual = ("Digest", "latest version") if entry.url.is_bucket else ("Commit", "default branch")
            notes.append(f"{kind} {pin[:12]} is that of {ref}, which is followed in place of the {usual}.")
        editor.pin(entry.url._replace(ref=pin), ref)
    try:
        return _conclude(editor, arguments, host, "Update", notes)
    except Failure as failure:
        if failure.code in ("invalid_skill", "not_found"):
            remove = f"runner remove SKILL --into {shlex.quote(editor.team.given)}"
            failure.suggestion += f" Or update the others by name, or take that one out with: {remove}"
        raise


def remove_into(editor: Editor, arguments: Namespace, host: Host) -> int:
    editor.take_out(entry for entry, _ in _chosen(editor, arguments.names))
    return _conclude(editor, arguments, host, "Remove", [])


def _chosen(editor: Editor, names: list[str]) -> list[tuple[Entry, Choice]]:
    """A skill that lies inside another goes with that one."""
    chosen = [
        (entry, choice)
        for choice in choose(editor.installed, names)
        for entry in editor.team.entries
        if entry.url.repository == choice.install.url.repository and is_below(entry.url.path, choice.install.url.path)
    ]
    for name in names:
        if not {each.install for each in choose(editor.installed, [name])} & {each.install for _, each in chosen}:
            url = choose(editor.installed, [name])[0].install.url  # `name` may hold a password
            raise Failure("unknown_skill", f"{url} is not in {editor.team.given}.", "Leave out --into.")
    return chosen


def _conclude(editor: Editor, arguments: Namespace, host: Host, verb: str, notes: list[str]) -> int:
    team, plan = editor.team, editor.plan()
    plan = plan._replace(notes=list(dict.fromkeys([*plan.notes, *notes])))
    notes = []
    if team.checkout.changed:
        if will_be_read(arguments):
            show_plan(plan, arguments)
        confirm(arguments, f"{verb} {counted(len(plan.skills), 'skill')}, here and in {team.given}?", plan.to_dict())
        notes = editor.save(monitor_for, plan)
    waiting, more = standing_of(skills_of(team, host), host)
    if arguments.json:
        outcome = {"written": team.checkout.changed, "needs_approval": waiting, "notes": plan.notes + notes + more}
        print_json(plan.to_dict() | {"changed": bool(team.checkout.changed)} | outcome)
    else:
        state = "now has" if team.checkout.changed else "is as it was, with"
        line(f"{team.given} {state} {counted(len(team.entries), 'skill')}.")
        show_standing(team, waiting, notes + more)
    return 0
