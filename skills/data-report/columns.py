"""A column of cells, and what it holds under each decimal mark."""

from array import array
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from itertools import repeat
from math import nan
from operator import itemgetter

from dates import are_periods, could_be_period
from numerals import is_missing, numeral
from problem import clipped


@dataclass
class Readings:
    values: dict[str, "array[float]"]
    """By decimal mark, with NaN where a cell is no number."""
    marks: dict[str, str] = field(default_factory=dict)
    """The first cell that only "." can read, that only "," can, and that they read differently ("?")."""
    units: dict[str, str] = field(default_factory=dict)
    """The first cell with each unit. That of a bare number is empty."""
    numbers: int = 0
    words: int = 0


@dataclass
class Column:
    name: str
    cells: list[str]
    lines: list[int]
    adds_up_with: str | None = None
    """The decimal mark, if its total is right with only one of them."""

    @cached_property
    def readings(self) -> Readings:
        found = Readings({".": array("d"), ",": array("d")})
        pairs = {}
        for cell, count in Counter(self.cells).items():
            if not (read := numeral(cell)):
                found.words += 0 if is_missing(cell) else count
                continue
            point, comma, unit = read
            found.numbers += count
            found.units.setdefault(unit, cell)
            if point != comma:
                found.marks.setdefault("." if comma is None else "," if point is None else "?", cell)
            pairs[cell] = (nan if point is None else point, nan if comma is None else comma)
        for side, values in enumerate(found.values.values() if pairs else ()):
            values.extend(map(itemgetter(side), map(pairs.get, self.cells, repeat((nan, nan)))))
        return found

    @cached_property
    def holds_periods(self) -> bool:
        """Whether its numbers are dates, such as 01.2025."""
        if self.readings.marks.keys() != {"."} or not could_be_period(self.readings.marks["."]):
            return False
        return are_periods([cell for cell in set(self.cells) if numeral(cell)])

    @property
    def holds_numbers(self) -> bool:
        return self.readings.numbers > self.readings.words and not self.holds_periods

    def place(self, cell: str) -> str:
        return f"{clipped(cell)!r} on line {self.lines[self.cells.index(cell)]}"
