"""Finds the notes below a table: sources, footnotes, signatures and page numbers."""

import re
from itertools import pairwise

from dates import is_date
from header import MARGIN_ROWS, number_places
from numerals import is_number, is_word
from rows import Row

_REMARK = re.compile(r"[*†‡©#¹²³]|\(?\d\) |.*[^\W\d] ?[:：]( |$|[^\d/])|.*\S \S+ \S+ \S")


def find_notes(rows: list[Row], header: Row) -> tuple[list[Row], Row | None]:
    """The notes at the end of `rows`, and the last row above them if it could be one too."""
    if header.width == 1 or len(rows) < 2:
        return [], None
    body = rows[: min((len(rows) + 1) // 2, 200)]
    numeric = number_places(body)
    fewest = min(len(row.filled) for row in body)
    prose = {place for row in body for place, cell in enumerate(row.cells) if _REMARK.match(cell)}

    def has_figures(row: Row) -> bool:
        return any(is_number(row.cell(place)) for place in numeric)

    def is_misfit(row: Row) -> bool:
        return len(row.filled) < fewest or any(is_word(row.cell(place)) for place in numeric)

    def has_remark(row: Row) -> bool:
        """In place of its label or of a figure."""
        places = {row.cells.index(row.filled[0]), *numeric} - prose
        return any(
            _REMARK.match(row.cell(place)) or (place in numeric and is_date(row.cell(place))) for place in places
        )

    def is_unusual(row: Row) -> bool:
        return is_misfit(row) or (":" in row.filled[0] and has_remark(row))

    tail = range(len(rows) - 1, max(len(rows) - MARGIN_ROWS, 1) - 1, -1)
    gaps = [at for at, (above, row) in enumerate(pairwise(rows), 1) if row.line > above.line + 1]
    first_gap = gaps[0] if gaps else len(rows)  # a gap says little if the table itself has some

    def is_note(at: int) -> bool:
        row = rows[at]
        is_remark = has_remark(row)
        is_apart = at >= first_gap and all(map(is_misfit, rows[first_gap:at]))
        if has_figures(row):
            return is_misfit(row) and (is_apart or row.filled[0].endswith(":")) and len(row.filled) < header.width
        if row.width == 1:
            is_stub = len(row.cells) == 1 and not row.cells[0].isalnum()
            return at in gaps or is_apart or is_stub or is_remark or ": " in row.cells[0]
        return is_misfit(row) and (is_apart or is_remark)

    end = len(rows)
    for at in tail:
        if is_note(at):
            end = at  # with the rows below it, which have no figures
        elif has_figures(rows[at]) or not numeric:
            break
    last = rows[end - 1]
    is_odd = end > 2 and is_unusual(last) and not any(map(is_unusual, rows[max(end - 200, 0) : end - 1]))
    return rows[end:], last if is_odd else None
