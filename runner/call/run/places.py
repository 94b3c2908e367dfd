"""Between the paths that a command's caller knows and those of its sandbox."""

import os
import re

from runner.base.paths import outermost, real_path, within
from runner.base.words import clipped, listed
from runner.call.plan import Plan
from runner.guest import layout
from runner.staging.spellings import can_be_linked
from runner.staging.view import View, in_sandbox

_KEPT_BY_PROGRAMS = (".cache", ".local", ".npm", ".venv")


def room_for_links(plan: Plan) -> tuple[str, ...]:
    """Folders that a sandbox must have from its start. An agent's later commands may bring more names in the home."""
    command = plan.request.command
    if not command:
        return ()
    expects_more = command.session and (command.spellings or command.reports_cwd or command.overlaps)
    names = [*dict(plan.spellings), *(os.path.join(home, "any") for home in _homes(plan) if expects_more)]
    return tuple(os.path.dirname(name) for name in names if can_be_linked(name) and not within(name, "/tmp"))


def private_links(plan: Plan, view: View) -> list[tuple[str, str]]:
    """For the supervisor to make in the sandbox's own folders: above all, `~/…` for what is shown of the home."""
    homes, grant = _homes(plan), plan.grant
    shown = {path: path for path in (grant.workspace, *(access.path for access in grant.accesses))}
    in_home = {
        layout.HOME + in_sandbox(name).removeprefix(in_sandbox(home)): in_sandbox(target)
        for name, target in (shown | dict(view.aliases) | dict(view.unplaced)).items()
        for home in homes
        if within(os.path.dirname(name), home)
    }
    kept = [place for _, place in view.elsewhere]
    links = [(name, in_home[name]) for name in outermost(in_home) if not any(within(name, each) for each in kept)]
    return links + [each for each in view.unplaced if each[0] in dict(plan.spellings)]


def unlinked_note(name: str, target: str) -> str:
    spelt = "~" + name.removeprefix(layout.HOME) if within(name, layout.HOME) else name
    return f"In the sandbox, {spelt} does not lead to the host's files, and no change to it is applied. Use {target}."


def home_note(plan: Plan, skill_folder: str) -> str | None:
    """For an agent's command, whose model means the person's home. Reading or writing the sandbox's is no error."""
    command, grant, homes = plan.request.command, plan.grant, sorted(_homes(plan))
    if not (command and command.spellings and homes):
        return None
    shown = [skill_folder, grant.workspace, *dict(plan.spellings), *(each.named_as for each in grant.accesses)]
    any_spelling = "|".join(map(re.escape, ["~", "$HOME", "${HOME}", *homes]))
    # Whatever is cut short at a quote or an escape may go on into what is shown.
    found = re.findall(rf"""(?<![\w/])(?:{any_spelling})"?/([^\s'"`;&|<>()\\$*?{{]*)(\S?)""", command.text)

    def is_shown(rest: str, next_sign: str) -> bool:
        paths = [os.path.normpath(os.path.join(home, rest)) for home in homes]
        may_go_on = next_sign in ("\\", '"', "'", "$")
        return any(
            within(path, top) or (top.startswith(path) and (may_go_on or top[len(path)] == " "))
            for path in paths
            for top in shown
        )

    apart = [rest for rest, sign in found if not (rest.startswith(_KEPT_BY_PROGRAMS) or is_shown(rest, sign))]
    if not apart:
        return None
    return (
        f"In the sandbox, {listed([f'~/{clipped(rest)}' for rest in dict.fromkeys(apart)], 3)} is not the user's: its "
        "home shows only the workspace and this skill, and nothing that is written elsewhere in it reaches the user."
    )


def starting_folder(plan: Plan, view: View) -> str:
    """By the link to the skill's folder, where there is one. Empty for the workspace."""
    if not (folder := plan.folder):
        return ""
    links = ((name, place) for name, place in view.aliases if place.startswith(layout.PREFIX))
    spelt = (in_sandbox(name) + folder[len(place) :] for name, place in links if f"{folder}/".startswith(f"{place}/"))
    return next(spelt, folder)


def folder_on_the_host(said: str, plan: Plan) -> str | None:
    """Where a sandbox says that a command ended, if the next may start there. Spelt as its caller would."""
    skill, grant, command = plan.skill, plan.grant, plan.request.command
    assert command
    own = {layout.PLUGIN: skill.plugin.source} if skill.plugin and skill.plugin.inner else {layout.SKILL: skill.source}
    places = own | {in_sandbox(path): path for path in (grant.workspace, *(each.path for each in grant.accesses))}
    place = next((place for place in places if f"{said}/".startswith(f"{place}/")), None)
    if place is None or not said.isprintable():
        return None
    path = places[place] + said.removeprefix(place).replace("/", os.sep)
    if real_path(path) != path or not os.path.isdir(path):
        return None
    if place in own:
        is_shown = os.path.isdir(skill.mounted[0] + said.removeprefix(place))
    else:
        is_shown = path == grant.workspace or grant.can_read(path) or any(within(e.path, path) for e in grant.accesses)
    if not is_shown:
        return None
    start = os.path.normpath(os.path.join(grant.named_as, command.cwd or "."))
    names = [start, *dict(plan.spellings), grant.named_as]
    spelt = (name + path.removeprefix(real) for name in names if within(path, real := real_path(name)))
    return next(spelt, path)


def _homes(plan: Plan) -> set[str]:
    """As it is spelt, and where it lies. A server's is nothing to its callers."""
    home = os.path.normpath(os.path.expanduser("~"))
    is_personal = plan.scope == plan.grant.workspace
    return {home, real_path(home)} if is_personal and os.path.isabs(home) and home != os.sep else set()
