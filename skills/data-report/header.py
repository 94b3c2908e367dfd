"""Finds the row of column names among titles, export details and units."""

import re
from collections import Counter
from statistics import multimode

from dates import is_date, is_year
from numerals import DASHES, is_missing, is_number, is_unit, is_word
from problem import Problem
from rows import Row

MARGIN_ROWS = 20  # of export details above the table, or of notes below it


def find_header(rows: list[Row]) -> Row:
    """The first row as wide as the table, unless one between it and the numbers reads more like names."""
    usual = min(multimode(row.width for row in rows[len(rows) // 2 :]))
    width = max(usual, 2) if any(row.width > 1 for row in rows) else 1

    def is_full(row: Row) -> bool:
        return len(row.filled) + (not row.cells[0]) > max(width, row.width) / 2  # an index column has no name

    at = next((at for at, row in enumerate(rows) if row.width >= width and is_full(row)), 0)
    at += _export_details(rows[at : at + MARGIN_ROWS], width)
    if better := _better_names(rows[at:]):
        return better
    if not _is_data(rows[at]):
        return rows[at]
    if at and is_full(rows[at - 1]) and not _is_data(rows[at - 1]):
        return rows[at - 1]  # its last columns have no names
    raise Problem(
        f"Line {rows[at].line} holds numbers where the column names should be.",
        f"Add a row of names above it. If it does hold the names, set `header_line` to {rows[at].line}.",
    )


def number_places(rows: list[Row]) -> set[int]:
    """The columns that hold more numbers than words."""
    lead: Counter[int] = Counter()
    for row in rows:
        for place, cell in enumerate(row.cells):
            lead[place] += 0 if is_missing(cell) else 1 if is_number(cell) and not is_date(cell) else -1
    return set(+lead)


def _better_names(rows: list[Row]) -> Row | None:
    """A later row that names the columns, if the first is a title with several cells."""
    best, *below = rows
    body = rows[max(len(rows) // 2, 1) :]
    numeric = number_places([row for row in body if any(map(is_number, row.cells))])
    if not numeric:
        is_title = any(":" in cell or is_date(cell) for cell in best.cells)
        return below[0] if is_title and len(below) > 1 and _names(below[0]) > _names(best) else None
    years = {place for row in body for place, cell in enumerate(row.cells) if is_year(cell)}
    for row in rows[:MARGIN_ROWS]:
        cells = {place: row.cell(place) for place in numeric}
        figures = [cell for place, cell in cells.items() if is_number(cell) and (place in years or _is_figure(cell))]
        if len(figures) > len(numeric) / 2 and not any(":" in cell for cell in row.cells[:1] if is_word(cell)):
            break
        if _is_data(row) or row is best or sum(not is_missing(cell) for cell in cells.values()) <= len(numeric) / 2:
            continue
        lead = _names(row) - _names(best) - (not best.cells[0])
        # A row of data can hold words too: one alone, or "none" and "unknown" beside a proper name.
        is_stray = len(numeric) == 1 or (not row.cells[0].islower() and all(map(str.islower, cells.values())))
        is_dated = any(map(str.isdigit, "".join(best.cells))) and not any(map(str.isdigit, "".join(row.cells)))
        if _is_data(best) or lead > 0 or (lead == 0 and (is_dated or not is_stray)):
            best = row
    return None if best is rows[0] else best


def _names(row: Row) -> int:
    """How many of its cells could name a column. Details such as "As of: May", and units, could not."""
    details = re.compile(r".*(:|\d[./-]\d+[./-]\d).*|[(\[].*[)\]]|in .*")
    names = {cell for cell in row.cells if not (is_missing(cell) or _is_figure(cell) or is_unit(cell))}
    return sum(not details.fullmatch(name) for name in names)


def _export_details(rows: list[Row], width: int) -> int:
    """How many rows stand above a header that an empty line sets apart. They can be as wide as a narrow table."""
    gap = next((at for at in range(1, len(rows) - 1) if rows[at].line > rows[at - 1].line + 1), 0)
    if not gap or (gap > 1 and all(map(_is_data, rows[1:gap]))):
        return 0
    row, below = rows[gap : gap + 2]
    is_names = row.width >= width and not _is_data(row) and not any(map(is_missing, row.cells[:width]))
    return gap if is_names and below.line == row.line + 1 and _is_data(below) else 0


def _is_data(row: Row) -> bool:
    return any(map(_is_figure, row.cells))


def _is_figure(cell: str) -> bool:
    """Years and months make good column names, but other numbers rarely do."""
    return is_number(cell) and not is_year(cell) and not is_date(cell)


def starts_with_units(rows: list[Row]) -> bool:
    """Whether the first row has no number, and words above several columns of numbers and nowhere else."""
    if len(rows) < 2 or any(map(is_number, rows[0].cells)):
        return False
    if DASHES.issuperset(rows[0].filled):  # each column has no unit
        return True
    words = [place for place, cell in enumerate(rows[0].cells) if not is_missing(cell)]
    numeric = {place for row in rows[1:MARGIN_ROWS] for place, cell in enumerate(row.cells) if is_number(cell)}
    return numeric.issuperset(words) and len(words) > 1


def numbers_the_columns(row: Row, rows: list[Row]) -> bool:
    """As official tables do with 1, 2, 3 below the names. It is no data if each other row has a word somewhere."""
    if len(row.filled) < 3 or row.filled != [str(n) for n in range(1, len(row.filled) + 1)]:
        return False
    others = [each for each in rows[:MARGIN_ROWS] if each.cells != row.cells]
    return bool(others) and all(any(map(is_word, each.cells[: row.width])) for each in others)


def second_table(header: Row, rows: list[Row]) -> int | None:
    """The place of a row after an empty line that, like `header`, has a name above each figure of the next row."""

    def is_name(row: Row, place: int) -> bool:
        cell, known = row.cell(place), header.cell(place)
        if is_year(cell):
            return is_year(known) and row.cells[0] == header.cells[0]
        return is_word(cell) and not cell.startswith("#") and (known.islower() or not cell.islower())

    for gap in (at for at in range(2, len(rows) - 1) if rows[at].line > rows[at - 1].line + 1):
        at = gap + (len(rows[gap].filled) == 1 and gap + 2 < len(rows))  # past a title
        row, below = rows[at : at + 2]
        places = [place for place, cell in enumerate(below.cells) if _is_figure(cell)]
        is_names = len(row.filled) > 1 and not _is_data(row) and all(is_name(row, place) for place in places)
        if places and is_names and below.line == row.line + 1 and _is_data(rows[gap - 1]):
            return at
    return None
