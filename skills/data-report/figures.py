"""From a table of text to typed columns, and from those to figures."""

from difflib import get_close_matches
from typing import Any

import pandas as pd
from columns import Column
from numerals import is_missing
from problem import Problem, clipped
from rows import tidy
from table import Table
from values import Values

STATISTICS = ("mean", "median", "min", "max")
TOP_VALUES = 3


def typed(
    table: Table, names: list[str] | None, decimal: str | None, dash: str | None
) -> tuple[pd.DataFrame, list[str]]:
    """The chosen columns, as floats or as text, and the warnings from reading them."""
    reader = Values(table, decimal, dash)
    series = {}
    for column in [_named(name, table.columns) for name in dict.fromkeys(names)] if names else table.columns:
        if (values := reader.read(column)) is not None:
            series[column.name] = pd.Series(values, dtype=float)
        else:
            series[column.name] = pd.Series([None if is_missing(cell) else cell for cell in column.cells], dtype=object)
    return pd.DataFrame(series), reader.warnings


def describe(column: pd.Series) -> dict[str, Any]:
    missing = int(column.isna().sum())
    if column.dtype == float:
        # Fifteen digits drop binary noise such as 0.30000000000000004.
        middle = {name: float(f"{column.agg(name):.15g}") for name in ("mean", "median")}
        return {"type": "number", **middle, "min": float(column.min()), "max": float(column.max()), "missing": missing}
    counts = column.value_counts()
    top = [{"value": clipped(value, 80), "count": int(count)} for value, count in counts.head(TOP_VALUES).items()]
    return {"type": "text", **dict.fromkeys(STATISTICS), "missing": missing, "distinct": len(counts), "top": top}


def _named(name: str, columns: list[Column]) -> Column:
    wanted = tidy(name)
    exact = [column for column in columns if column.name == wanted]
    if len(found := exact or [column for column in columns if column.name.casefold() == wanted.casefold()]) == 1:
        return found[0]
    known = [column.name for column in columns]
    hint = "".join(f"Did you mean {clipped(near)!r}? " for near in get_close_matches(wanted, known, 1))
    listing = clipped(", ".join(repr(clipped(each)) for each in known), 1000)
    raise Problem(f"The file has no column {clipped(name)!r}.", f"{hint}Its columns are {listing}.")
