"""What a daemon runs: the commands that clients hand over, and their sessions."""

import os
import socket
from argparse import Namespace
from collections.abc import Callable
from contextlib import suppress

from runner.api import Runner
from runner.base.result import Result
from runner.call.request import Caller
from runner.catalog.catalog import Catalog
from runner.fronts.cli.commands import shell
from runner.fronts.cli.commands.handed_over import Clients
from runner.fronts.daemon.process import Daemon
from runner.fronts.daemon.register import Entry
from runner.fronts.notices import note
from runner.policy.presets import preset_path

_ELSEWHERE = note(
    "This is a new session. The one of the same name was started with other variables, another config or another "
    "installation of the runner.",
    "To reach that one, call as you did then. See `runner daemon status`.",
)


def be_the_daemon(listener: int, daemon_id: str, folder: str, config: str) -> None:
    def in_a_session(runner: Runner, arguments: Namespace, caller: Caller, call: Callable[[], Result]) -> Result:
        return _registered(daemon, _entry_for(runner, arguments, caller), call)

    daemon = Daemon(daemon_id, folder, config or None)
    clients = Clients(daemon.runner, daemon.working, in_a_session)
    daemon.serve(socket.socket(fileno=listener), clients.answer, clients.describe)


def _registered(daemon: Daemon, entry: Entry, call: Callable[[], Result]) -> Result:
    """The entry stays for as long as the client may believe that the session is there."""
    is_new, is_also_elsewhere = daemon.register.claim(entry, daemon.id)
    result = call()
    is_held = daemon.holds(entry)
    with suppress(OSError):  # the command has run, so its result must get through
        if is_held or is_new or result.data.get("code") == "not_found":
            daemon.register.note(entry, daemon.id, is_held)
    return shell.noting(result, [_ELSEWHERE] if is_also_elsewhere and is_held else [])


def _entry_for(runner: Runner, arguments: Namespace, caller: Caller) -> Entry:
    """Raises Failure, so that a command which is plainly wrong does not use up the news of a lost session."""
    shell.check(arguments)
    with runner._using() as host:
        source = host.catalog.serving(arguments.skill).source
        _anchor(arguments, host.catalog)
        return Entry(arguments.session, source, host.scope, caller.user, caller.conversation)


def _anchor(arguments: Namespace, catalog: Catalog) -> None:
    """A session is decided on again between commands, when no thread is in the client's folder."""
    _, version = catalog.split(arguments.skill)
    if not os.path.isabs(catalog.locate(arguments.skill.removesuffix(f"@{version}" if version else ""))):
        arguments.skill = os.path.join(os.getcwd(), arguments.skill)
    if arguments.policy and not preset_path(arguments.policy):
        arguments.policy = os.path.join(os.getcwd(), arguments.policy)
