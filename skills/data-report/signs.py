"""What, besides arithmetic, marks a row as a total: its label, its shape and its place."""

from collections.abc import Iterator
from math import isnan

from columns import Column
from dates import is_date
from labels import is_total, mentions_total
from numerals import is_number, numeral
from rows import Row
from sums import Ledger


class Signs:
    """Rows are given by their place in the table."""

    def __init__(self, rows: list[Row], columns: list[Column], ledgers: list[Ledger]) -> None:
        self._rows = rows
        self._columns = columns
        self._ledgers = ledgers
        self._texts = [column.cells for column in columns if not column.holds_numbers]

    def opens_group(self, at: int, data: list[int]) -> bool:
        """A heading or an empty line does. So does a first row that is a total of what follows it."""
        is_heading = len(self._rows[at].filled) == 1 and not self.figures(at)
        return is_heading or (
            bool(data) and (self.is_apart(at, data[-1]) or (len(data) == 1 and self.is_named(data[0])))
        )

    def are_one_group(self, run: list[int]) -> bool:
        has_heading = any(
            len(cells := self._rows[at].cells) - cells.count("") == 1 and not self.figures(at) for at in run
        )
        return not has_heading and not self.is_apart(run[0], run[-1])

    def named(self) -> Iterator[int]:
        """The rows with a word for a total in their first cell, or with nothing but that in another."""
        for cells, names in ((self._columns[0].cells, mentions_total), *((each, is_total) for each in self._texts)):
            if words := set(filter(names, set(cells))):
                yield from (at for at, cell in enumerate(cells) if cell in words)

    def is_apart(self, at: int, other: int) -> bool:
        return abs(self._rows[at].line - self._rows[other].line) > abs(at - other)

    def is_akin(self, at: int, total: int, data: int) -> bool:
        """Whether its label shares a word with that of a total, which a row of data does not have."""
        own, known, plain = (set(" ".join(self.labels(each)).split()) for each in (at, total, data))
        return any(word.isalpha() for word in own & known - plain)

    def figures(self, at: int) -> int:
        """How many of its columns hold a number other than zero."""
        return len({ledger.column for ledger in self._ledgers if ledger.values[at] and not isnan(ledger.values[at])})

    def is_named(self, at: int) -> bool:
        return any(map(mentions_total, self.labels(at)))

    def labels(self, at: int) -> list[str]:
        return [self._columns[0].cells[at], *(cells[at] for cells in self._texts)]

    def is_bare(self, at: int, run: list[int]) -> bool:
        """Whether it lacks a label, a date or a serial number that all the rows of its run have."""
        run = [each for each in run if self.figures(each)]
        for column in self._columns:
            cell = column.cells[at]
            if column.holds_numbers and column is not self._columns[0]:
                continue  # any row can miss a figure
            for has in (bool, is_number, is_date):
                if not has(cell) and all(has(column.cells[each]) for each in run):
                    return True
        return False

    def is_unlike(self, at: int, run: list[int]) -> bool:
        """Whether it has figures, but lacks the first cell or the unit that all the rows of `run` have."""

        def has_unit(cell: str) -> bool:
            return bool((read := numeral(cell)) and read.unit)

        first = self._columns[0].cells
        lacks_label = not first[at] and all(first[each] for each in run)
        lacks_unit = any(
            is_number(cells[at]) and not has_unit(cells[at]) and all(has_unit(cells[each]) for each in run)
            for cells in (column.cells for column in self._columns)
        )
        return bool(self.figures(at)) and (lacks_label or lacks_unit)
