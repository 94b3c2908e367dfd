"""Printing. Text from skills goes through `text`, so that neither rich nor the terminal obeys it."""

import json
import sys
from collections.abc import Callable, Iterable, Sequence
from itertools import zip_longest
from typing import TYPE_CHECKING, TextIO

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.table import Table
from rich.text import Text

from runner.base.failure import Failure
from runner.base.progress_monitor import Monitor
from runner.base.result import failed
from runner.base.words import printable

if TYPE_CHECKING:
    from runner.engine.protocol import Check

RISK_STYLES = {"low": "cyan", "medium": "yellow", "high": "red"}
LONGEST_WHOLE_WORD = 32
"""A trace id."""


def text(value: object, style: str = "") -> Text:
    return Text(printable(str(value)), style=style)


def say(*parts: Text | Table, to_stderr: bool = False) -> None:
    console = _console(sys.stderr if to_stderr else sys.stdout)
    console.print(*parts, soft_wrap=not any(isinstance(part, Table) for part in parts))


def _console(stream: TextIO) -> Console:
    stream.reconfigure(errors="backslashreplace")  # type: ignore[attr-defined]
    return Console(file=stream, width=None if stream.isatty() else 160)


def print_line(line: str) -> None:
    """For very many lines, over which `say` would take a hundred times as long."""
    encoding = sys.stdout.encoding
    print(printable(line).encode(encoding, "backslashreplace").decode(encoding))


def agrees(question: str) -> bool:
    """Only a person at a terminal can."""
    return sys.stdin.isatty() and answer_to(f"{question} [y/N]").lower() in ("y", "yes")


def answer_to(question: str) -> str:
    print(f"{printable(question)} ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip()


def table(headings: Iterable[str], rows: Iterable[Iterable[Text]]) -> Table:
    made = Table(box=None, pad_edge=False)
    for heading in headings:
        made.add_column(heading, overflow="fold")
    for row in rows:
        made.add_row(*row)
    return made


def with_whole_words(made: Table, to_stderr: bool) -> Table:
    """Narrows the columns that can break between words, if that is enough. Left alone, rich breaks names too."""
    cells = [[str(each) for each in (column.header, *column.cells)] for column in made.columns]
    widths = [max(map(cell_len, column)) for column in cells]
    least = [max(cell_len(word) for cell in column for word in cell.split()) for column in cells]
    room = _console(sys.stderr if to_stderr else sys.stdout).width - 2 * (len(cells) - 1)
    if sum(least) <= room:
        while sum(widths) > room:
            widths[max(range(len(cells)), key=lambda at: widths[at] / least[at])] -= 1
        for column, width in zip(made.columns, widths, strict=True):
            column.width = width
    return made


def print_long_table(headings: Sequence[str], rows: Callable[[], Iterable[Sequence[object]]]) -> None:
    """Looks like `table`, and holds one row at a time. It goes through `rows` twice, first for the columns' widths.

    A cell that has no heading gets a line of its own, below its row.
    """
    console, widths, gap = _console(sys.stdout), list(map(cell_len, headings)), "  "
    words = widths.copy()
    for row in rows():
        cells = [printable(str(cell)) for cell in row]
        widths = [max(width, cell_len(cell)) for width, cell in zip(widths, cells, strict=False)]
        words = [max(word, *map(cell_len, cell.split(" "))) for word, cell in zip(words, cells, strict=False)]
    least = [*(min(word, LONGEST_WHOLE_WORD) for word in words[:-1]), cell_len(headings[-1])]
    widths = _narrowed(widths, least, console.width - len(gap) * (len(widths) - 1))

    def folded(cell: object, width: int) -> list[str]:
        if (plain := str(cell)).isprintable() and cell_len(plain) <= width:
            return [plain]
        return [line.plain for line in text(cell).wrap(console, width, overflow="fold")]

    def lines_of(row: Sequence[object]) -> list[str]:
        lines = zip_longest(*map(folded, row, widths), fillvalue="")
        below = (gap + line for cell in row[len(widths) :] for line in folded(cell, max(console.width - len(gap), 2)))
        return [*(gap.join(map(set_cell_size, line, widths)) for line in lines), *below]

    say(text("\n".join(lines_of(headings)), "bold"))
    for row in rows():
        print_line("\n".join(lines_of(row)))


def _narrowed(widths: list[int], least: list[int], room: int) -> list[int]:
    """The last gives way first. If even `least` does not fit, the terminal wraps the lines, and an id stays whole."""
    if sum(least) > room:
        return [min(width, 2 * LONGEST_WHOLE_WORD) for width in widths]
    widths = [min(width, room) for width in widths]
    widths[-1] = min(widths[-1], max(room - sum(widths[:-1]), least[-1]))
    while sum(widths) > room:
        widths[max(range(len(widths)), key=lambda at: widths[at] - least[at])] -= 1
    return widths


def as_json(value: object) -> Text:
    return text(json.dumps(value, indent=2, ensure_ascii=False))


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def print_json_list(items: Iterable[object]) -> None:
    """What `print_json` prints for a list of them, holding one at a time."""
    is_empty = True
    for item in items:
        print("[" if is_empty else ",", json.dumps([item], indent=2)[2:-2], sep="\n", end="")
        is_empty = False
    print("[]" if is_empty else "\n]")


def monitor_for(name: str) -> Monitor:
    return Monitor(lambda line: say(text(f"{name}:", "dim"), text(line), to_stderr=True))


def show_outcome(value: object, sentence: str, wants_json: bool) -> None:
    print_json(value) if wants_json else say(text(sentence))


def show_checks(checks: "Iterable[Check]") -> None:
    styles = {"ok": "green", "warning": "yellow", "failed": "red"}
    for check in checks:
        say(text(f"{check.state:7}", styles[check.state]), text(f"{check.name}: {check.found}"))
        if check.remedy:
            say(text(f"        {check.remedy}"))


def show_failure(failure: Failure, wants_json: bool) -> None:
    if wants_json:
        print_json(failed(failure).to_dict())
    else:
        say(text(failure.error, "red"), to_stderr=True)
        say(text(failure.suggestion), to_stderr=True)
