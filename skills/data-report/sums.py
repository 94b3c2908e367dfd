"""The arithmetic of totals: in which columns a row is the sum of a run of other rows."""

from array import array
from collections.abc import Iterable, Sequence
from itertools import accumulate, filterfalse
from math import fsum, isclose, isnan
from statistics import fmean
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
    cancels: bool
    """Whether gains and losses keep the column's sum small, so that many addends prove nothing."""

    @property
    def digits(self) -> int:
        return digits_of(self.value)


def digits_of(value: float) -> int:
    """The significant ones. Each makes chance ten times less likely."""
    return len(f"{abs(value):.11e}".partition("e")[0].replace(".", "").rstrip("0"))


class Ledger:
    """The running sum of one column, read with one decimal mark."""

    def __init__(self, column: Column, mark: str) -> None:
        self.column, self.mark, self.values = column.name, mark, column.readings.values[mark]
        sample = [value for value in self.values[:200] if not isnan(value)]
        self._step = _step_of(sample)
        self._cancels = abs(sum(sample)) < sum(map(abs, sample)) / 2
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
        addends = self._counts[-1] - self._counts[start]
        if not value or not self.adds_up(value, self._sums[-1] - self._sums[start], addends):
            return None
        first = self._sums[start + 1] - self._sums[start]
        return Match(self.column, self.mark, value, addends, first, self._cancels)

    def adds_up(self, value: float, total: float, addends: int, share: float = ROUNDING) -> bool:
        """Whether rounding explains the difference, which is at most this share of the value."""
        miss, size = abs(total - value), abs(value)
        return miss <= share * size and miss <= self._step * (addends + 1) / 2 * (addends > 1) + 1e-9 * size

    def is_near_sum(self, at: int, rows: list[int]) -> bool:
        value, total = self.values[at], self.sum_of(rows)
        return abs(value - total) < 0.02 * abs(total) or (value != 0 and self.adds_up(value, total, len(rows), 0.05))

    def is_mean(self, at: int, rows: list[int]) -> bool:
        """It may be rounded, if it has more decimals than the rows have."""
        value, numbers = self.values[at], self.numbers(rows)
        if not numbers or min(numbers) == max(numbers):
            return False
        step = _step_of([value])
        return isclose(value, fmean(numbers), rel_tol=1e-3, abs_tol=0.51 * step * (step < _step_of(numbers[:200])))

    def numbers(self, rows: Iterable[int]) -> Sequence[float]:
        return array("d", filterfalse(isnan, map(self.values.__getitem__, rows)))

    def sum_of(self, rows: list[int]) -> float:
        return fsum(self.numbers(rows))

    def _amounts(self, rows: list[int]) -> list[float]:
        return [0.0 if isnan(value) else value for value in map(self.values.__getitem__, rows)]


def _step_of(numbers: Sequence[float]) -> float:
    """The last decimal place that any of them uses."""
    return 10.0 ** -next((n for n in range(9) if all(round(each, n) == each for each in numbers)), 9)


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
