"""The arithmetic of totals: in which columns a row is the sum of a run of other rows."""

from array import array
from collections.abc import Iterable, Sequence
from itertools import accumulate
from math import fsum, isclose, isnan
from typing import NamedTuple

from columns import Column

ROUNDING = 0.002  # the most, as a share of a total, by which rounded figures may miss it


class Match(NamedTuple):
    column: str
    mark: str
    """The decimal mark under which it adds up."""
    value: float
    addends: int
    """That are not zero."""
    first: float
    """The first addend."""

    @property
    def digits(self) -> int:
        """The significant ones. Each makes chance ten times less likely."""
        return len(f"{abs(self.value):.11e}".partition("e")[0].replace(".", "").rstrip("0"))


class Ledger:
    """The running sum of one column, read with one decimal mark."""

    def __init__(self, column: Column, mark: str) -> None:
        self.column, self.mark, self.values = column.name, mark, column.readings.values[mark]
        sample = [value for value in self.values[:200] if not isnan(value)]
        self._step = 10.0 ** -next((n for n in range(9) if all(round(v, n) == v for v in sample)), 9)
        self.clear()

    def clear(self) -> None:
        self._sums, self._counts = array("d", [0]), array("I", [0])

    def add(self, rows: list[int]) -> None:
        amounts = self._amounts(rows)
        self._sums.extend(accumulate(amounts, initial=self._sums.pop()))
        self._counts.extend(accumulate(map(bool, amounts), initial=self._counts.pop()))

    def could_match(self, rows: list[int], starts: Iterable[int]) -> bool:
        """False if, while these rows are added, each sum stays beyond the largest of them."""
        amounts = self._amounts(rows)
        sums = list(accumulate(amounts, initial=self._sums[-1]))
        reach = max(map(abs, amounts)) * (1 + ROUNDING)
        low, high = min(sums) - reach, max(sums) + reach
        return reach > 0 and any(low <= self._sums[start] <= high for start in starts)

    def match(self, at: int, start: int) -> Match | None:
        """If row `at` is the sum of the rows that were added, from the one numbered `start` on."""
        value = self.values[at]
        miss = abs(self._sums[-1] - self._sums[start] - value)
        if not miss <= ROUNDING * abs(value) or not value:
            return None
        addends = self._counts[-1] - self._counts[start]
        if miss > self._step * (addends + 1) / 2 * (addends > 1) + 1e-9 * abs(value):
            return None
        return Match(self.column, self.mark, value, addends, self._sums[start + 1] - self._sums[start])

    def sum_of(self, rows: list[int]) -> float:
        return fsum(self._amounts(rows))

    def _amounts(self, rows: list[int]) -> list[float]:
        return [0.0 if isnan(value) else value for value in map(self.values.__getitem__, rows)]


def ledgers(columns: Sequence[Column]) -> list[Ledger]:
    """One for each column of numbers, or two if its decimal mark is open."""
    found = []
    for column in columns:
        marks = column.readings.marks.keys()
        if column.holds_numbers:
            found += [Ledger(column, mark) for mark in sorted(marks - {"?"}) or (".," if marks else ".")]
    return found


def are_proportional(matches: list[Match]) -> bool:
    """As a quantity and its price are. If one adds up by chance, so does the other."""
    return all(isclose(each.first / each.value, matches[0].first / matches[0].value) for each in matches)
