"""runner daemon"""

import time
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from typing import Any

from runner.base.home import Home
from runner.base.paths import absolute
from runner.base.units import size_text
from runner.base.words import counted
from runner.config.load import load_config
from runner.config.model import Config
from runner.fronts.cli.output import show_outcome
from runner.fronts.daemon.client import Offer, is_ci, why_no_server
from runner.fronts.daemon.control import ask, ask_each, stop_all
from runner.fronts.daemon.register import Register
from runner.fronts.daemon.starting import MOST_UNASKED, last_words, why_no_daemon
from runner.fronts.daemon.wire import address, daemons
from runner.fronts.streams import Streams

_NONE = "No background runner is running."


def define_daemon(parser: ArgumentParser) -> None:
    parser.add_argument("verb", choices=("status", "stop"))


def run_daemon(arguments: Namespace) -> int:
    home = Home.locate()
    if arguments.verb == "stop":
        count = stop_all(home)
        said = f"Stopped {counted(count, 'background runner')}." if count else _NONE
        show_outcome({"stopped": count}, said, arguments.json)
        return 0
    running, server = list(ask_each(home, "status").values()), None
    with suppress(OSError):
        server = ask(address(), "status")
    why_not = _why_not_handed_over(home, absolute(arguments.config) if arguments.config else None)
    lines = [line for each in running for line in _in_words("Running", each)] or [_NONE]
    lines += _in_words("`runner serve` is running", server) if server else []
    lines.append(f"A command from here {f'runs by itself: {why_not}' if why_not else 'is handed over'}.")
    status = {"running": bool(running), "daemons": running, "server": server, "not_handed_over": why_not or None}
    show_outcome(status, "\n".join(lines), arguments.json)
    return 0


def _why_not_handed_over(home: Home, config: str | None) -> str:
    offer = Offer(["list", *(["--config", config] if config else [])], lambda *_: None)
    if why := why_no_server():
        return why
    if call := offer.make([address(), *([] if is_ci() else daemons())], Streams(), "probe"):
        call.withdraw()
        return ""
    reasons = dict.fromkeys([*offer.refusals.values(), _about_starting(home, load_config(home, config))])
    return "; ".join(reasons)


def _about_starting(home: Home, config: Config) -> str:
    register = Register(home)
    if why := why_no_daemon(config):
        return why
    if len(living := register.living()) >= MOST_UNASKED:
        return f"no more start while there are {MOST_UNASKED}"
    said = "" if living else last_words(register)
    return "it starts a daemon for the next" + (f", though the last one ended with: {said}" if said else "")


def _in_words(start: str, status: dict[str, Any]) -> list[str]:
    config = f", with {status['config']}" if status["config"] else ""
    load = f"{counted(len(status['sessions']), 'session')}, {counted(status['commands'], 'command')} at work"
    since = _clock(status["started"], "%Y-%m-%d %H:%M:%S")
    return [
        f"{start} as pid {status['pid']} since {since}, version {status['version']}{config}: "
        f"{load}, {status['served']} so far.",
        *(
            f"  warm: {each['skill']} {each['runs']} in {each['workspace']}, "
            f"{counted(each['ready'], 'spare')}, {size_text(each['memory_bytes'])}"
            for each in status["warm"]
        ),
        *(f"  declined {each['command']} at {_clock(each['time'])}: {each['why']}" for each in status["refusals"]),
    ]


def _clock(moment: float, form: str = "%H:%M:%S") -> str:
    return time.strftime(form, time.localtime(moment))
