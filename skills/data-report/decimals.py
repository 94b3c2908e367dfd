"""Decides whether a column's decimal mark is a point or a comma, from all that the file shows."""

import re
from collections import Counter
from functools import cached_property

from columns import Column
from dates import could_be_period, is_date
from numerals import is_currency
from problem import Problem, clipped

SAMPLE_CELLS = 500
OTHER = {".": ",", ",": "."}
USUAL_MARK = {";": ",", ",": "."}  # by separator
_RANK_OR_TIME = re.compile(r"\d+\.|([01]?\d|2[0-4])\.[0-5]\d")


class Decimals:
    def __init__(self, columns: list[Column], separator: str) -> None:
        self._columns = columns
        self._separator = separator

    def of(self, column: Column) -> tuple[str, bool]:
        """The mark, and whether it is an assumption that the reader should hear of."""
        marks = column.readings.marks
        if "." in marks and "," in marks:
            raise Problem(
                f"{clipped(column.name)!r} mixes decimal points and decimal commas: "
                f"{column.place(marks['.'])} and {column.place(marks[','])}.",
                "Write its numbers one way, or leave it out with `columns`.",
            )
        if shown := _shown_by(column):
            return shown, False
        if "?" not in marks:
            return ".", False
        if settled := self._by_context(marks["?"]):
            return settled
        raise Problem(
            f"In {clipped(column.name)!r}, {column.place(marks['?'])} could have a decimal mark "
            "or a thousands separator, and the rest of the file does not settle it.",
            'Set `decimal` to the file\'s decimal mark, "." or ",".',
        )

    def _by_context(self, cell: str) -> tuple[str, bool] | None:
        hints, usual = self._hints, USUAL_MARK.get(self._separator)
        if len(self._shown) == 1:
            (mark,) = self._shown
            # Between commas, a quoted "1,2" could be a list, and does not outweigh the custom by itself.
            if hints[OTHER[mark]] > 1 or (self._separator == mark == "," and "." in cell and not hints[mark]):
                return None
            return mark, bool(hints[OTHER[mark]]) or usual == OTHER[mark]
        votes = hints + Counter([usual] if usual else [])
        if self._shown or len(votes) > 1:
            return None
        if votes.total() > 1:
            return next(iter(votes)), True
        return (".", True) if "." in cell and not votes[","] else None  # as programs write it

    @cached_property
    def _shown(self) -> set[str]:
        """The marks that other columns prove."""
        witnesses = (column for column in self._columns if column.holds_numbers and not self._could_be_labels(column))
        return {mark for column in witnesses if (mark := _shown_by(column))}

    @cached_property
    def _hints(self) -> Counter[str]:
        """Weights for each mark, from habits of writing that prove nothing alone."""
        hints: Counter[str] = Counter()
        for column in self._columns:
            cells = column.cells[:SAMPLE_CELLS]
            if not column.holds_numbers:
                if column.holds_periods or any(is_date(cell) and "." in cell[:3] for cell in cells):
                    hints |= Counter({",": 1})  # dates with points go with decimal commas
            elif column.readings.marks.keys() == {"?"}:
                if_grouped = "," if "." in column.readings.marks["?"] else "."
                if any(map(is_currency, column.readings.units)):
                    hints |= Counter({if_grouped: 1})  # money rarely has three decimals
                is_padded = any(re.search(r"[.,]\d\d0", cell) for cell in cells)
                if is_padded and any(re.fullmatch(r"\D*[1-9]\d{0,2}\D*", cell) for cell in cells):
                    hints |= Counter({if_grouped: 2})  # whoever pads 1.2 to 1.200 would pad 900 too
        return hints

    def _could_be_labels(self, column: Column) -> bool:
        """A 1., a rising 1.1, 1.2, a 31.12 or an 8.30 is as likely a rank, a section, a day or a time as a number."""
        cells = [cell for cell in column.cells[:SAMPLE_CELLS] if cell]
        if not all(re.fullmatch(r"\d+\.|(\d\d?|\d{4})(\.\d\d?)?", cell) for cell in cells):
            return False
        parts = [[*map(int, cell.rstrip(".").split("."))] for cell in cells]
        return parts == sorted(parts) or all(could_be_period(cell) or _RANK_OR_TIME.fullmatch(cell) for cell in cells)


def _shown_by(column: Column) -> str | None:
    marks = column.readings.marks.keys() - {"?"}
    return marks.pop() if len(marks) == 1 else column.adds_up_with
