"""Finds the table in a CSV file as people save it, and says which lines are not part of it."""

import re
from collections.abc import Collection
from itertools import chain, islice
from typing import NamedTuple

from columns import Column
from header import find_header, numbers_the_columns, second_table, starts_with_units
from notes import find_notes
from problem import Problem, clipped
from rows import Row, find_separator, read_lines, split_rows
from totals import find_totals

SAMPLE_LINES = 500
LINES_IN_WARNING = 10


class Table(NamedTuple):
    columns: list[Column]
    separator: str
    warnings: list[str]


def read_table(
    content: bytes,
    encoding: str | None = None,
    separator: str | None = None,
    header_line: int | None = None,
    skip_lines: Collection[int] = (),
    keep_lines: Collection[int] = (),
) -> Table:
    skip, keep = set(skip_lines), set(keep_lines)
    rest = read_lines(content, encoding)
    start = list(islice(rest, SAMPLE_LINES + (header_line or 0)))
    if start and (declared := re.fullmatch(r'"?sep=(.)"?\s*', start[0])):  # Excel's convention
        separator, start[0] = separator or declared[1], ""
    if header_line:
        start[: header_line - 1] = [""] * min(header_line - 1, len(start))
    separator = separator or find_separator(start)
    sample = list(split_rows(start, separator, strict=False))
    if not sample:
        where = f" from line {header_line} on" if header_line else ""
        raise Problem(f"The file is empty{where}.", "Name a CSV file with a header and at least one row.")
    header = sample[0] if header_line else find_header(sample)

    warnings = []
    if header is not sample[0]:
        warnings.append(
            f"Line {header.line} was taken as the header, and the text above it was left out. "
            "If that is wrong, set `header_line`."
        )
    start[: header.line - 1] = [""] * (header.line - 1)  # a title need not be valid CSV
    header, *rows = split_rows(chain(start, rest), separator, strict=True)
    if repeats := [row.line for row in rows if row.cells == header.cells and len(header.filled) > 1]:
        warnings.append(f"Repeats of the header were left out, the first on line {repeats[0]}.")
        rows = [row for row in rows if row.cells != header.cells]
    if both := skip & keep:
        raise Problem(f"Line {min(both)} is in both `skip_lines` and `keep_lines`.", "Name it in one of them.")
    if unknown := (skip | keep).difference(row.line for row in rows):
        raise Problem(
            f"No row of the table starts on line {min(unknown)}.", "Count the file's lines from 1, as the warnings do."
        )
    if skip:
        warnings.append(f"{_named([row for row in rows if row.line in skip])} left out, as `skip_lines` asks.")
        rows = [row for row in rows if row.line not in skip]
    if (at := second_table(header, rows)) and rows[at].line not in keep:
        warnings.append(
            f"Line {rows[at].line} seems to be the header of a second table, so it and all below it were left out. "
            "To read that table, set `header_line`. To count it with the first, put that line in `keep_lines`."
        )
        rows = rows[:at]
    if rows and numbers_the_columns(first := rows[0], rows) and first.line not in keep:
        warnings.append(f"Line {first.line}, which numbers the columns, was left out wherever it stands.")
        rows = [row for row in rows if row.cells != first.cells]
    if starts_with_units(rows) and rows[0].line not in keep:
        warnings.append(f"Line {rows.pop(0).line} was left out as a row of units.")
    notes, odd = find_notes(rows, header)
    if notes := [row for row in notes if row.line not in keep]:
        rows = [row for row in rows if row.line < notes[0].line or row not in notes]
    if not rows:
        raise Problem(f"The file has a header on line {header.line} but no rows.", "Export it again with its data.")

    columns = _columns(header, rows)
    totals = find_totals(rows, columns, keep)
    for found, kind in (
        ([rows[at] for at in sorted(totals.sums)], "a total or subtotal"),
        ([rows[at] for at in sorted(totals.others)], "a summary or a heading"),
        (notes, "a note or a total below the table"),
    ):
        if found:
            warnings.append(f"{_named(found)} left out as {kind}. To count a line as data, put it in `keep_lines`.")
    left_out = totals.sums | totals.others
    doubts = {rows[at]: reason for at, reason in totals.doubts.items()}
    if odd and odd.line not in keep and odd not in (rows[at] for at in left_out):
        doubts.setdefault(odd, "it is unlike the rows above, and could be a note")
    for reason in dict.fromkeys(doubts.values()):
        found = sorted(row for row in doubts if doubts[row] == reason)
        warnings.insert(
            0, f"{_named(found)} counted as data, but {reason}. To leave a line out, put it in `skip_lines`."
        )
    if left_out:
        rows = [row for at, row in enumerate(rows) if at not in left_out]
        columns = _columns(header, rows)
    for column in columns:
        column.adds_up_with = totals.marks.get(column.name)
    width = header.width
    if short := [row.line for row in rows if len(row.cells) < width]:
        warnings.append(
            f"Rows shorter than the header: {len(short):,}, starting with line {short[0]}. "
            "Their last cells count as missing."
        )
    return Table(columns, separator, warnings)


def _named(rows: list[Row]) -> str:
    """The start of a sentence about these rows."""
    listing = ", ".join(f"{row.line} ({clipped(row.filled[0])!r})" for row in rows[:LINES_IN_WARNING])
    more = f" and {len(rows) - LINES_IN_WARNING:,} more" if len(rows) > LINES_IN_WARNING else ""
    return f"Line {listing} was" if len(rows) == 1 else f"Lines {listing}{more} were each"


def _columns(header: Row, rows: list[Row]) -> list[Column]:
    width = len(header.cells)
    if long := next((row for row in rows if any(row.cells[width:])), None):
        raise Problem(
            f"Line {long.line} has {long.width} cells, but the header on line {header.line} has {width}.",
            "Put quotes around cells that contain the separator. If the header is another line, set `header_line`.",
        )
    columns: dict[str, Column] = {}
    lines = [row.line for row in rows]
    given = set(header.cells)
    for place, title in enumerate(header.cells):
        cells = [row.cells[place] if place < len(row.cells) else "" for row in rows]
        if title or any(cells):
            name = stem = title or f"column {place + 1}"
            copy = 1
            while name in columns or (name != title and name in given):
                copy += 1
                name = f"{stem} ({copy})"
            columns[name] = Column(name, cells, lines)
    return list(columns.values())
