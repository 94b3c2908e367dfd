"""Printing. Text from skills goes through `text`, so that neither rich nor the terminal obeys it."""

import json
import sys
from collections.abc import Iterable

from rich.console import Console
from rich.table import Table
from rich.text import Text

from runner.base.failure import Failure
from runner.base.progress_monitor import Monitor
from runner.base.result import failed
from runner.base.words import printable


def text(value: object, style: str = "") -> Text:
    return Text(printable(str(value)), style=style)


def say(*parts: Text | Table, to_stderr: bool = False) -> None:
    stream = sys.stderr if to_stderr else sys.stdout
    stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    console = Console(file=stream, width=None if stream.isatty() else 160)
    console.print(*parts, soft_wrap=not any(isinstance(part, Table) for part in parts))


def agrees(question: str) -> bool:
    """Only a person at a terminal can."""
    if not sys.stdin.isatty():
        return False
    print(f"{printable(question)} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def table(headings: Iterable[str], rows: Iterable[Iterable[Text]]) -> Table:
    made = Table(box=None, pad_edge=False)
    for heading in headings:
        made.add_column(heading, overflow="fold")
    for row in rows:
        made.add_row(*row)
    return made


def as_json(value: object) -> Text:
    return text(json.dumps(value, indent=2, ensure_ascii=False))


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def monitor_for(name: str) -> Monitor:
    return Monitor(lambda line: say(text(f"{name}:", "dim"), text(line), to_stderr=True))


def show_outcome(value: object, sentence: str, wants_json: bool) -> None:
    print_json(value) if wants_json else say(text(sentence))


def show_failure(failure: Failure, wants_json: bool) -> None:
    if wants_json:
        print_json(failed(failure).to_dict())
    else:
        say(text(failure.error, "red"), to_stderr=True)
        say(text(failure.suggestion), to_stderr=True)
