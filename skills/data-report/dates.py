"""Dates, and which of them look like numbers."""

import re

_YEAR = r"(?:19|20)\d\d"
_MONTH = r"(?:0[1-9]|1[0-2])"
_DAY = r"(?:0[1-9]|[12]\d|3[01])"
_DATE = re.compile(rf"{_MONTH}\.{_YEAR}|\d\d?\. ?\d\d?\. ?(?:{_YEAR}|\d\d)\b.*|{_YEAR}-\d\d-\d\d.*")
# One cell of these could be a number, but hardly a whole column. The first is months or weeks.
_PERIODS = re.compile(rf"[0-5]?\d\.{_YEAR}"), re.compile(rf"{_YEAR}\.{_MONTH}")
_SHORT = re.compile(rf"{_DAY}\.{_MONTH}|{_MONTH}\.\d\d")


def is_year(cell: str) -> bool:
    return bool(re.fullmatch(_YEAR, cell))


def is_date(cell: str) -> bool:
    return bool(_DATE.fullmatch(cell))


def could_be_period(cell: str) -> bool:
    return any(form.fullmatch(cell) for form in (*_PERIODS, _SHORT))


def are_periods(cells: list[str]) -> bool:
    """Whether all are like 01.2025, 2025.01 or 01.25, and so dates rather than numbers."""
    if any(cell.startswith("0.") for cell in cells):
        return False
    if all(map(_SHORT.fullmatch, cells)):
        return any(cell.startswith("0") for cell in cells)
    return any(all(map(form.fullmatch, cells)) for form in _PERIODS)
