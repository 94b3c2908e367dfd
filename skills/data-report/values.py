"""Gives a column's numbers, and says what was assumed or not counted."""

import re
from collections import Counter
from math import isnan

from columns import Column
from decimals import SAMPLE_CELLS, Decimals
from numerals import CURRENCY_CODES, DASHES, is_missing, is_nil
from problem import clipped
from table import Table

TOP_ROWS = 5
_AMOUNT = re.compile(r"\D{0,8}\d[\d' ]*[.,]\d+([.,]\d+)?[^\d.]{0,8}\.?")


class Values:
    def __init__(self, table: Table, decimal: str | None = None, dash: str | None = None) -> None:
        self._decimals = Decimals(table.columns, table.separator)
        self._decimal = decimal
        self._dash = dash
        self.warnings: list[str] = []

    def read(self, column: Column) -> list[float | None] | None:
        """A value for each cell, or None for a column of text."""
        name, readings = repr(clipped(column.name)), column.readings
        if not column.holds_numbers:
            self._explain_text(name, column)
            return None
        units = {unit.casefold(): cell for unit, cell in readings.units.items() if unit}
        if "%" in units and readings.units.get("", "0").strip("0.,"):  # 0.15 beside 12% could be 15% or 0.15%
            units[""] = readings.units[""]
        if len(units) > 1:
            first, second, *_ = map(column.place, units.values())
            self.warnings.append(f"{name} counts as text, as it mixes units: {first} and {second}.")
            return None
        decimal, is_assumed = (self._decimal, False) if self._decimal else self._decimals.of(column)
        values = [None if isnan(value) else value for value in readings.values[decimal]]
        if all(value is None for value in values):
            self.warnings.append(f"{name} counts as text, as its decimal mark is not {decimal!r}.")
            return None
        if is_assumed:
            cell = readings.marks["?"]
            self.warnings.append(
                f"In {name}, {column.place(cell)} was read as {values[column.cells.index(cell)]:.15g}, "
                f"assuming that the decimal mark is {decimal!r}. If it is not, set `decimal`."
            )
        unread = Counter(cell for cell, value in zip(column.cells, values, strict=True) if value is None)
        if strays := [cell for cell in unread if not is_missing(cell)]:
            could_be_name = strays[0] in column.cells[: TOP_ROWS if strays[0].istitle() else 1]
            is_on_top = could_be_name and len(strays) == 1
            hint = " If that line holds the column names, set `header_line`." if is_on_top else ""
            self.warnings.append(
                f"In {name}, cells that are not numbers count as missing: "
                f"{sum(unread[cell] for cell in strays):,}, starting with {column.place(strays[0])}.{hint}"
            )
        return self._with_dashes(name, column, values)

    def _with_dashes(self, name: str, column: Column, values: list[float | None]) -> list[float | None]:
        nil = next(
            (cell for cell, value in zip(column.cells, values, strict=True) if value == 0 and is_nil(cell)), None
        )
        lone = next((cell for cell in column.cells if cell in DASHES), None)
        if self._dash:
            value = 0.0 if self._dash == "zero" else None
            cells = zip(column.cells, values, strict=True)
            return [value if cell in DASHES or (old == 0 and is_nil(cell)) else old for cell, old in cells]
        if nil:
            self.warnings.append(
                f"In {name}, a dash with a currency counts as 0, as in accounts, starting with {column.place(nil)}. "
                'If it means no value, set `dash` to "missing".'
            )
        if lone:
            self.warnings.append(
                f"In {name}, a lone dash counts as missing, starting with {column.place(lone)}. "
                'If it means 0, set `dash` to "zero".'
            )
        return values

    def _explain_text(self, name: str, column: Column) -> None:
        """Warns of text that a reader could take for numbers, or that bears on the numbers beside it."""
        readings = column.readings
        sample = [cell for cell in column.cells[:SAMPLE_CELLS] if not is_missing(cell)]
        if column.holds_periods:
            self.warnings.append(
                f"{name} counts as text, as it seems to hold dates: {column.place(readings.marks['.'])}."
            )
        elif readings.numbers and readings.numbers * 2 >= readings.words:
            self.warnings.append(f"{name} counts as text, as only {readings.numbers:,} of its cells hold a number.")
        elif sample and all(_AMOUNT.fullmatch(cell) and re.search(r"[^\d.,]", cell) for cell in sample):
            self.warnings.append(f"{name} counts as text, as {column.place(sample[0])} has no known currency or unit.")
        elif CURRENCY_CODES.issuperset(sample) and len(codes := CURRENCY_CODES.intersection(column.cells)) > 1:
            self.warnings.append(f"{name} holds {len(codes)} currencies. Amounts are averaged without conversion.")
