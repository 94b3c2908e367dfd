"""runner prune"""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from platform import python_version
from typing import NamedTuple

from runner.base.failure import Failure
from runner.base.locks import locked
from runner.base.presence import door_shut
from runner.base.units import size_text
from runner.base.words import counted
from runner.call.host import Host
from runner.engine.docker import leftovers
from runner.engine.native.etc import last_made
from runner.fronts.cli.arguments import add_where
from runner.fronts.cli.output import agrees, print_json, say, table, text
from runner.fronts.cli.selection import chosen, opened_host
from runner.fronts.daemon.control import stop_the_idle
from runner.images import naming
from runner.images.daemon import Daemon
from runner.images.unused import build_containers, remove_image, unused_images
from runner.packages.folders import folder_for
from runner.packages.install import identity
from runner.packages.model import Target
from runner.packages.npm_scripts import built_folder
from runner.packages.unused import remove_files, remove_notes, unused_files
from runner.skill.model import Skill
from runner.staging.undo_store import kept_calls, surplus


class Item(NamedTuple):
    kind: str
    name: str
    bytes: int
    remove: Callable[[], bool]


def define_prune(parser: ArgumentParser) -> None:
    add_where(parser)
    parser.add_argument("--all", action="store_true", help="also remove what skills use, and all that undo keeps")
    parser.add_argument("--dry-run", action="store_true", help="only say what would be removed")
    parser.add_argument("--yes", action="store_true", help="do not ask")


def run_prune(arguments: Namespace) -> int:
    with opened_host(arguments) as host, ExitStack() as opened:
        with suppress(Failure):  # then it counts as at work
            stop_the_idle(host.home)
        in_use = [] if arguments.all else chosen(host, [], with_agents=True)
        current = [each.skill for each in in_use if isinstance(each.skill, Skill)]
        items, notes, swept = _in_cache(host, current), [], 0
        try:
            daemon = opened.enter_context(closing(Daemon()))
            swept = 0 if arguments.dry_run else leftovers.sweep(daemon, host.home)  # as each start of the engine does
            items += _on_daemon(daemon, host, current)
        except Failure as failure:
            notes.append(f"Images were not looked at. {failure.error}")
        with door_shut(host.home) as is_idle:
            items = items if is_idle else []
        kept = _kept_for_undo(host, arguments.all)
        if (items or kept) and not (arguments.dry_run or arguments.yes):
            _confirm(items + kept)
        if kept and not arguments.dry_run:
            with locked(host.home.state_folder("journal") / "lock"):
                kept = [item for item in kept if _removed(item, notes)]
        if is_idle and not arguments.dry_run:
            with door_shut(host.home) as is_idle:
                items = [item for item in items if is_idle and _removed(item, notes)]
                if is_idle:
                    remove_notes(host.home)
    if not is_idle:
        notes.append("Another runner is at work, so images and the cache stay. Prune again when it has ended.")
    _report(items + kept, swept, notes, arguments)
    return 0


def _with_parts(skills: list[Skill]) -> list[Skill]:
    return [*skills, *(skill.for_action(name) for skill in skills for name in skill.parts)]


def _in_cache(host: Host, current: list[Skill]) -> list[Item]:
    """An image has its own copy of its packages, so only the native engine's are kept."""
    kept = {Path(each) for skill in current for each in (skill.mounted[0], skill.alone.snapshot)}
    kept |= {*last_made(host.home)}
    target = Target(python_version())
    packages = {folder_for(identity(skill.needs), target, host.home) for skill in _with_parts(current)}
    kept |= packages | {built_folder(each, target, host.home) for each in packages}
    unused = unused_files(host.home, kept)
    return [Item(files.kind, str(files.path), files.size(), partial(remove_files, files)) for files in unused]


def _kept_for_undo(host: Host, wants_all: bool) -> list[Item]:
    calls = kept_calls(host.home)
    calls = calls if wants_all else surplus(calls, host.config.undo)
    return [Item("undo", call.trace_id, call.size, call.remove) for call in calls]


def _on_daemon(daemon: Daemon, host: Host, current: list[Skill]) -> list[Item]:
    def remove_container(container: str) -> bool:
        leftovers.remove(daemon, container)
        return True

    tags = {
        naming.tag_of(skill, host.config.docker, each, host.home)
        for skill in _with_parts(current)
        for each in naming.PLATFORMS
    }
    containers = build_containers(daemon, host.home)
    return [
        *(Item("container", name, 0, partial(remove_container, each)) for each, name in containers.items()),
        *(
            Item("image", ", ".join(image.names) or image.id, image.bytes, partial(remove_image, daemon, image))
            for image in unused_images(daemon, tags, containers)
        ),
    ]


def _removed(item: Item, notes: list[str]) -> bool:
    try:
        if item.remove():
            return True
        notes.append(f"{item.name} stays, since it is in use.")
    except (Failure, OSError) as error:
        notes.append(f"{item.name} stays. {error}")
    return False


def _confirm(items: list[Item]) -> None:
    if sys.stdin.isatty():
        _show(items, to_stderr=True)
    if agrees(f"Remove {_in_sum(items)}?"):
        return
    error = f"Nothing was pruned: it would remove {_in_sum(items)}, and that needs a yes."
    raise Failure("confirmation_required", error, "Run it with --yes, or see the list with --dry-run.")


def _report(items: list[Item], swept: int, notes: list[str], arguments: Namespace) -> None:
    if arguments.json:
        removed = [{"kind": item.kind, "name": item.name, "bytes": item.bytes} for item in items]
        print_json({"dry_run": arguments.dry_run, "removed": removed, "dead_sandboxes": swept, "notes": notes})
        return
    if items and (arguments.dry_run or arguments.yes):
        _show(items)
    if swept:
        say(text(f"Removed the sandboxes of runners that died: {swept}."))
    verb = "It would remove" if arguments.dry_run else "Removed"
    say(text(f"{verb} {_in_sum(items) if items else 'nothing'}."))
    for note in notes:
        say(text(note, "yellow"), to_stderr=True)


def _show(items: list[Item], to_stderr: bool = False) -> None:
    rows = ((text(item.kind), text(size_text(item.bytes)), text(item.name)) for item in items)
    say(table(("Kind", "Size", "Name"), rows), to_stderr=to_stderr)


def _in_sum(items: list[Item]) -> str:
    return f"{counted(len(items), 'item')} ({size_text(sum(item.bytes for item in items))})"
