"""Finds the subtotals of a pivot table, which look just like its other rows."""

from collections.abc import Iterator

from sums import ROUNDING, Ledger

MOST_LEVELS = 4


def outlines(ledger: Ledger, rows: list[int]) -> Iterator[list[int]]:
    """A grand total and then its subtotals, for each way in which all the rows form nested groups."""
    everything = ledger.sum_of(rows)
    for total, rest in ((rows[-1], rows[:-1]), (rows[-1], rows[-2::-1]), (rows[0], rows[1:])):
        whole = ledger.sum_of([total])
        levels = everything / whole - 1 if whole else 0  # each level adds up to the whole once
        for share in (1e-9, ROUNDING) if 1.5 < levels < MOST_LEVELS + 0.5 else ():
            if heads := _heads(ledger, rest, whole, round(levels), share):
                yield [total, *heads]


def _heads(ledger: Ledger, rows: list[int], whole: float, levels: int, share: float) -> list[int]:
    """The rows that open a group and add it up, but for this share."""
    heads: list[int] = []
    unmet = [(whole, 0.0, 0)]  # for each open group: its total, and the sum and count of its parts so far
    for at, following in zip(rows, [*rows[1:], None], strict=True):
        if not unmet:
            return []
        amount, (wanted, reached, count) = ledger.sum_of([at]), unmet.pop()
        unmet.append((wanted, reached + amount, count + 1))
        if len(unmet) < levels:
            heads.append(at)
            unmet.append((amount, 0.0, 0))
        elif following is None or ledger.sum_of([following]):  # a zero still belongs to the group above
            while unmet and ledger.adds_up(*unmet[-1], share):
                unmet.pop()
    return [] if unmet else heads
