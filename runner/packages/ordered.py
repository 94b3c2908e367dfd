"""The folders in the cache that hold what a command orders. A sandbox only ever gets a copy."""

import re
import time
from pathlib import Path
from typing import NamedTuple

from runner.base.home import Home
from runner.base.progress_monitor import Monitor
from runner.base.sealed import sealed
from runner.packages.folders import folder_for
from runner.packages.install import install
from runner.packages.installer import Installer
from runner.packages.model import Needs, OnTop, Workshop
from runner.packages.orders import ForNode, ForPython
from runner.packages.requirements import Line, declared, for_uv, parse_line, permit_url, read_files
from runner.packages.satisfied import present_in, unmet

_DAY = 24 * 3600


class Wish(NamedTuple):
    """An order for Python, checked."""

    lines: list[Line]
    lacking: list[str]
    on_top: OnTop
    wants_news: bool
    """Whether it is worth looking at the index although nothing is lacking."""


def wish_of(order: ForPython, own: Needs, may_install: bool) -> Wish:
    lines = read_files(tuple((name, text.encode()) for name, text in order.files), own.allow_urls)
    if may_install:
        lines += (parse_line("the group dev", text, own.allow_urls) for text in order.optional)
    if with_urls := [line for line in lines if line.url]:
        # The operator's word is about what the skill lists. A command could name any file of the host, or any server.
        listed = {line.url for line in (*declared(own), *for_uv(own))}
        for line in with_urls:
            permit_url(line.where, line.url in listed)
    stood_in_for = () if "--itself" in order.switches else ("pip", "uv")
    lines = [line for line in lines if line.name not in stood_in_for]
    present, switches = present_in(order.present), order.switches
    named = {line.name for line in lines if not line.constraint}
    pins = {name: f"{name}=={present[name].version}" for name in sorted(present) if name not in stood_in_for}
    others = tuple(pin for name, pin in pins.items() if name not in named)
    wants_news = bool(named and switches & {"--upgrade", "--reinstall"})
    on_top = OnTop(
        others if "--reinstall" in switches else tuple(pins.values()),
        others if wants_news else tuple(pins.values()),
        ("--no-deps",) * ("--no-deps" in switches) + ("--prerelease=allow",) * ("--pre" in switches),
    )
    lacking = unmet(lines, present, order.python, with_theirs="--no-deps" not in switches)
    return Wish(
        lines, [text for text in lacking if re.split(r"[^\w.-]", text)[0] not in stood_in_for], on_top, wants_news
    )


def python_folder(wish: Wish, workshop: Workshop, home: Home, monitor: Monitor) -> Path:
    """Holds only what the sandbox does not have yet."""
    target, run_in_sandbox = workshop
    day = time.time() // _DAY if wish.wants_news else None
    folder = folder_for(
        ("ordered", sorted((str(line), line.constraint) for line in wish.lines), *wish.on_top, day), target, home
    )
    installer = Installer(target, home, monitor, run_in_sandbox, on_top=wish.on_top)
    return sealed(folder, lambda draft: installer.add_python(draft, wish.lines, installer.builder()), monitor.check)


def node_folder(order: ForNode, workshop: Workshop, home: Home, monitor: Monitor) -> Path | None:
    """Never with URLs, which npm can allow only for all packages at once."""
    files = {"package.json": order.package, "package-lock.json": order.lock}
    needs = Needs(npm_files=tuple((name, text.encode()) for name, text in files.items() if text))
    return install(needs, workshop.target, home, monitor, workshop.run_in_sandbox)
