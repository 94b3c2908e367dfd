"""Reads one cell: a number as people write it, with its sign, its grouping and its currency or unit."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from iso4217 import Currency

MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "-", "–", "—", "."})
DASHES = frozenset("-–—")
CURRENCY_CODES = frozenset(currency.code for currency in Currency)
LARGEST = 1e150  # so that sums and squares stay finite

_CURRENCY_WORD = re.compile(
    r"[dnsi]?kr|s?fr|zł|kč|ft|lei|лв|руб|р|грн|din|kn|tl|rs|rp|rm|rmb|ksh|bs|s/|euros?|円|元|원|đ|บาท|ر\.س|د\.إ", re.I
)
_MEASURE = re.compile(r"[mck]?m|[mk]?g|m?l|m?s|min|h|lbs?|oz|kWh|[kKMGT]B|°[CF]?")
_PLAIN = re.compile(r"-?(\d+)(?:([.,])(\d+))?")
# A point after a letter ends an abbreviation, as in kr.5. A dash after the mark stands for no cents, as in 12,-.
_PARTS = re.compile(
    r"(?P<before>(?:[^\d.,]|(?<=[^\W\d]|/)\.)*)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?)(?:(?P<no_cents>[.,])--?|(?P<exponent>[eE][-+]?\d+)|(?P<point>\.))?"
    r"(?P<after>\D*)"
)
_DIGITS = {
    # The third form is the Indian grouping, 12,34,567.
    ".": re.compile(r"(\d*|[1-9]\d{0,2}([,' ])\d{3}(?:\2\d{3})*|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.(\d*))?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}([.' ])\d{3}(?:\2\d{3})*)(?:,(\d+))?"),
}
_SIGNS = {"#": "", "+#": "", "-#": "-", "#-": "-", "(#)": "-", "(-#)": "-"}
_LOOK_ALIKES = str.maketrans("−–—‐‑－’‘ʼ´．，٫٬％٪（）", "------''''.,.,%%()", "\u200e\u200f\u061c")


class Numeral(NamedTuple):
    point: float | None
    """Its value if the decimal mark is a point."""
    comma: float | None
    unit: str = ""


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def is_number(cell: str) -> bool:
    return numeral(cell) is not None


def is_word(cell: str) -> bool:
    return not is_missing(cell) and not is_number(cell)


def is_currency(unit: str) -> bool:
    """A code, a usual abbreviation, or a sign with a country's letters, as in R$."""
    sign = re.fullmatch(r"[A-Za-z]{0,3} ?(\W)[A-Z]{0,3}", unit)
    is_sign = sign is not None and unicodedata.category(sign[1]) == "Sc"
    return is_sign or unit in CURRENCY_CODES or bool(_CURRENCY_WORD.fullmatch(unit))


def is_unit(unit: str) -> bool:
    return unit in ("%", "‰") or is_currency(unit) or bool(_MEASURE.fullmatch(unit))


def is_nil(cell: str) -> bool:
    """An accountant's zero: a dash beside a currency."""
    text = cell.translate(_LOOK_ALIKES)
    return "-" in text and (text[0] == "-") != (text[-1] == "-") and is_currency(text.strip("-. "))


def numeral(cell: str) -> Numeral | None:
    if len(cell) > 64:
        return None
    if plain := _PLAIN.fullmatch(cell):  # nearly every cell, so it is worth a short cut
        whole, mark, fraction = plain.groups("")
        value = float(cell.replace(",", "."))
        is_grouped = len(fraction) == 3 and len(whole) <= 3 and whole[0] != "0"
        other = float(cell.replace(mark, "")) if is_grouped else None if mark else value
        return Numeral(other, value) if mark == "," else Numeral(value, other)
    return _dressed(cell)


@lru_cache(maxsize=2**12)
def _dressed(cell: str) -> Numeral | None:
    if not (parts := _PARTS.fullmatch(cell.translate(_LOOK_ALIKES))):
        return Numeral(0.0, 0.0, cell.translate(_LOOK_ALIKES).strip("-. ")) if is_nil(cell) else None
    sign = _SIGNS.get(re.sub(r"[^-+()]", "", parts["before"]) + "#" + re.sub(r"[^-+()]", "", parts["after"]))
    before, after = (parts[side].strip("-+(). ") for side in ("before", "after"))
    if sign is None or not _suits(before, after, parts):
        return None
    digits = parts["digits"] + (f"{parts['no_cents']}0" if parts["no_cents"] else parts["point"] or "")
    point, comma = (_value(sign, digits, parts["exponent"] or "", mark) for mark in ".,")
    return None if point is None and comma is None else Numeral(point, comma, f"{before} {after}".strip())


def _suits(before: str, after: str, parts: re.Match[str]) -> bool:
    """Whether the text around the digits is a currency or a unit, and not part of a name such as R2 or PEN-12."""
    if re.search(r"[A-Za-z]-$", parts["before"]) and parts["digits"].isdigit():
        return False
    if before in ("R", "Q", "K", "L") and not after:  # rand, quetzal, kina and lempira
        return bool(re.search(r"[.,' ]\d\d", parts["digits"]))
    if before and after:
        return is_currency(before) and after in CURRENCY_CODES
    return is_unit(after) if after else before in ("", "%") or is_currency(before)


def _value(sign: str, digits: str, exponent: str, decimal: str) -> float | None:
    if not (match := _DIGITS[decimal].fullmatch(digits)):
        return None
    whole = re.sub(r"\D", "", match[1])
    value = float(f"{sign}{whole}.{match[3] or ''}{exponent}")
    return value if abs(value) < LARGEST else None
