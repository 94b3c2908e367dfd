"""From the bytes of a CSV file to rows of cells."""

import csv
import io
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from numerals import is_number
from problem import Problem, clipped

SEPARATORS = "\t;|,"  # the comma loses ties, because it also stands in numbers and prose
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1b\x7f\u200b\ufeff\ufffe\uffff]")

csv.field_size_limit(2**31 - 1)


class Row(NamedTuple):
    line: int
    cells: tuple[str, ...]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    def cell(self, place: int) -> str:
        return self.cells[place] if place < len(self.cells) else ""

    @property
    def width(self) -> int:
        """Up to the last filled cell, since spreadsheets pad every row alike."""
        return max(place for place, cell in enumerate(self.cells, 1) if cell)


@lru_cache(maxsize=2**16)  # repeated cells then share one string, which saves memory
def tidy(cell: str) -> str:
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", cell)).split())


def read_lines(content: bytes, encoding: str | None) -> Iterator[str]:
    if content.startswith(WORKBOOKS):
        raise Problem("The file is a spreadsheet or an archive, not a CSV file.", "Export the sheet as CSV.")
    # Old code pages are not guessed: on a small file, a guess garbles names without any sign of it.
    encoding = encoding or json.detect_encoding(content)
    try:
        content.decode(encoding)
    except LookupError:
        raise Problem(f"{clipped(encoding)!r} is not a known encoding.", "Use a name such as cp1252.") from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise Problem(
            f"Line {line} is not text in the {error.encoding.upper()} encoding.",
            'Set `encoding`: Excel in Western Europe and the Americas writes "cp1252". Or save the file as UTF-8.',
        ) from None
    return io.TextIOWrapper(io.BytesIO(content), encoding, newline="")


def split_rows(lines: Iterable[str], separator: str, strict: bool) -> Iterator[Row]:
    """The rows that are not empty."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for record in reader:
            if any(cells := tuple(map(tidy, record))):
                yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error:
        raise Problem(
            f"A quoted cell in the row on line {line} is not closed, or has text after its closing quote.",
            'Close the quote, and write a quote inside a cell as "".',
        ) from None


def find_separator(lines: list[str]) -> str:
    """The one that splits the most rows in a run, and most evenly."""

    def fit(separator: str) -> int:
        rows = list(split_rows(lines, separator, strict=False))
        runs = [list(run) for splits, run in groupby(rows, lambda row: len(row.cells) > 1) if splits]
        run = max(runs, key=len, default=[])
        if not run or (len(rows) > 1 and len(run) == 1 and run[0] is not rows[0]):
            return 0
        if run[0] is not rows[0] and all(is_number(separator.join(row.cells)) for row in run):
            return 0  # a single column with decimal commas
        later = sum(len(row.cells) == 1 for row in rows if row.line > run[0].line)
        return 0 if later > sum(map(len, runs)) else len(run) + max(Counter(len(row.cells) for row in run).values())

    return max(SEPARATORS, key=fit)
