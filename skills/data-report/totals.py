"""Tells totals and subtotals from data.

A row that adds up is a total if something else speaks for it too: its label, its shape, several columns, many digits,
or a whole scheme of subtotals. Otherwise it stays, and the doubt is named.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import zip_longest
from math import isclose, isnan

import labels
from columns import Column
from outline import outlines
from rows import Row
from signs import Signs
from sums import Match, are_proportional, digits_of, ledgers

RECENT_STARTS = 4  # how many runs of rows, one within another, are tried for each row
LAST_ROWS = 6
STATISTIC_ROWS = 10
BLOCK_ROWS = 256

ADDS_UP = "it equals the sum of other rows, and could be a total"
NAMED = "it is named like a total, though the figures do not add up to it"
NEARLY = "it is close to the sum of the other rows, and could be a total"
MEASURE = "it equals the count, the least or the most of the rows above, and could be a summary"
UNLIKE = "it is unlike the other rows, and could be a heading, a note or a total"
MEAN = "it equals or follows the mean of the rows above, and could be a summary"
FOLLOWS = "it follows a total of all the rows above, and could be a tax, an average or a note"


@dataclass
class Totals:
    """Rows by their place in the table."""

    sums: set[int] = field(default_factory=set)
    others: set[int] = field(default_factory=set)
    """Averages, and the headings of groups."""
    doubts: dict[int, str] = field(default_factory=dict)
    marks: dict[str, str] = field(default_factory=dict)
    """The decimal mark of each column whose totals show it."""


@dataclass
class Sum:
    at: int
    run: range
    """What it adds up, among the rows of data that were passed."""
    matches: list[Match]
    is_sure: bool
    heading: int | None

    @property
    def is_striking(self) -> bool:
        """Among many rows, small numbers often add up by chance."""
        return any(match.addends > 1 and match.addends + match.digits > 3 for match in self.matches)


def find_totals(rows: list[Row], columns: list[Column], keep: set[int]) -> Totals:
    return _Search(rows, columns, keep).run()


class _Search:
    def __init__(self, rows: list[Row], columns: list[Column], keep: set[int]) -> None:
        self._rows = rows
        self._kept = {at for at, row in enumerate(rows) if row.line in keep}
        self._ledgers = ledgers(columns)
        self._signs = Signs(rows, columns, self._ledgers)
        self._found = Totals()
        self._is_closed = False  # by a total at the very end, or start, of the table
        self._has_grand_total = False

    def run(self) -> Totals:
        if not self._ledgers:
            return self._found
        self._take_statistics()
        self._take_sums(self._left())
        # Totals also stand above their rows. A grand total below those shows only once they are gone.
        if self._take_sums(self._left()[::-1]):
            self._take_sums(self._left())
        self._take_outline()
        self._take_named()
        if not self._is_closed:
            self._doubt_the_end()
        if not self._has_grand_total:
            self._doubt_the_edges()
        gone = self._found.sums | self._found.others | self._kept
        self._found.doubts = {at: reason for at, reason in self._found.doubts.items() if at not in gone}
        return self._found

    def _left(self) -> list[int]:
        gone = self._found.sums | self._found.others
        return [at for at in range(len(self._rows)) if at not in gone]

    def _take_statistics(self) -> None:
        """Averages and the like, among the totals at the end."""
        found = {}
        for at in range(len(self._rows) - 1, max(len(self._rows) - STATISTIC_ROWS, 1), -1):
            label = self._rows[at].filled[0]
            if not (labels.is_statistic(label) or labels.measure(label) or labels.mentions_total(label)):
                break
            found[at] = label
        body = range(min(found, default=0))
        categories = {self._rows[at].filled[0] for at in body}
        found = {at: label for at, label in found.items() if label not in categories and at not in self._kept}
        named = {at for at, label in found.items() if labels.is_statistic(label)}
        measured = {
            at
            for at, label in found.items()
            if (measure := labels.measure(label))
            and any((numbers := each.numbers(body)) and measure(numbers) == each.values[at] for each in self._ledgers)
        }
        if named or len(measured) > 1:
            self._found.others |= named | measured
        self._doubt(measured, MEASURE)

    def _take_outline(self) -> None:
        """A whole outline is surer than anything that was found row by row."""
        rows = [at for at in range(len(self._rows)) if at not in self._found.others]
        found = [(outline, ledger) for ledger in self._ledgers for outline in outlines(ledger, rows)]
        if not found:
            return
        sums, ledger = max(found, key=lambda each: len(each[0]))
        if len(sums) < 3 or self._found.sums.issuperset(sums) or self._kept.intersection(sums):
            return
        # Small or repeated values, and two short groups, can add up by chance.
        digits = sum(map(digits_of, set(ledger.numbers(sums))))
        is_short = len(sums) == 3 and len(rows) < 7
        if self._signs.is_named(sums[0]) or digits > len(sums) + (3 if is_short else 1):
            self._found.sums, self._found.doubts = set(sums), {}
            self._is_closed = self._has_grand_total = True
        else:
            self._doubt(sums, ADDS_UP)

    def _take_sums(self, order: list[int]) -> bool:
        while order and not self._signs.figures(order[-1]):
            order.pop()
        sums, is_scheme = self._walk(order, trusting=True), False
        if not all(each.is_sure for each in sums):
            groups = {each.run.start for each in sums}
            if len(sums) > 1 and sums[-1].at == order[-1] and len(groups) > 1:
                is_akin = all(self._signs.is_akin(each.at, sums[0].at, order[0]) for each in sums)
                is_wide = all(len({match.column for match in each.matches}) > 1 for each in sums)
                is_scheme = is_akin or is_wide or (len(sums) > 2 and sums[-1].run.start == 0)
                self._doubt((each.at for each in sums), ADDS_UP)
            elif len(sums) > 1 and sums[-1].at == order[-1]:  # as the net and the gross amount of an invoice
                is_scheme = all(any(match.digits > 2 for match in each.matches) for each in sums)
                self._doubt((each.at for each in sums if each.is_striking), ADDS_UP)
            elif len(sums) > 1 and all(each.is_striking for each in sums):
                self._doubt((each.at for each in sums), ADDS_UP)
            if not is_scheme:
                sums = self._walk(order, trusting=False)
        taken = [each for each in sums if each.is_sure or is_scheme]
        if taken and taken[-1].at == order[-1]:
            self._is_closed = True
            self._has_grand_total |= taken[-1].run.start == 0
        if self._has_grand_total:  # the rows that it adds up are data
            self._found.doubts = {at: reason for at, reason in self._found.doubts.items() if reason != ADDS_UP}
        else:
            self._doubt((each.at for each in sums if each.at == order[-1] or each.is_striking), ADDS_UP)
        self._found.sums.update(each.at for each in taken)
        headings = {each.heading for each in taken if each.heading is not None}
        self._found.others.update(headings - self._kept if len(headings) > 1 else ())
        for each in taken:
            for match in each.matches:
                if match.addends > 1 and (mark := self._only_mark(each, match.column)):
                    self._found.marks[match.column] = mark
        if taken and taken[0].run.start == 0 and len({each.run.start for each in taken}) == 1:
            after = order[order.index(taken[0].at) + 1 :]
            self._doubt(after if len(after) < LAST_ROWS else (), FOLLOWS)
        return bool(taken)

    def _only_mark(self, total: Sum, column: str) -> str | None:
        marks = [match.mark for match in total.matches if match.column == column]
        is_open = sum(ledger.column == column for ledger in self._ledgers) > 1
        return marks[0] if is_open and len(marks) == 1 else None

    def _walk(self, order: list[int], trusting: bool) -> list[Sum]:
        """The rows that add up a run of those before them. If `trusting`, even doubtful ones close their run."""
        for ledger in self._ledgers:
            ledger.clear()
        sums: list[Sum] = []
        data: list[int] = []
        starts: list[int] = []  # of the runs that are still open, besides the whole table

        def open_starts() -> list[int]:
            return [*starts[: -RECENT_STARTS - 1 : -1], 0]

        def add(rows: list[int]) -> None:
            data.extend(rows)
            for ledger in self._ledgers:
                ledger.add(rows)

        def candidates() -> Iterator[tuple[int, int | None]]:
            """Each row with the next. Most blocks of a long table can hold no total, and are added at once."""
            for first in range(0, len(order), BLOCK_ROWS):
                block = order[first : first + BLOCK_ROWS]
                is_plain = len(data) > 1 and self._signs.are_one_group([data[-1], *block])
                if is_plain and not any(ledger.could_match(block, open_starts()) for ledger in self._ledgers):
                    add(block)
                else:
                    yield from zip_longest(block, order[first + 1 : first + BLOCK_ROWS + 1])

        for at, following in candidates():
            found = None
            if at not in self._kept:
                for start in open_starts():
                    matches = [match for ledger in self._ledgers if (match := ledger.match(at, start))]
                    if matches and (judged := self._judge(at, data, start, matches, sums, following is None)):
                        found = judged if not found or judged.is_sure > found.is_sure else found
            if found and not found.is_sure and following is not None and self._is_doubled(at, following):
                found = None  # as 30 is in 10, 20, 30, 60
            if found:
                sums.append(found)
            if found and (found.is_sure or trusting):
                starts = [start for start in starts if start <= found.run.start] + [len(data)]
                continue
            if len(data) not in starts[-1:] and self._signs.opens_group(at, data):
                starts.append(len(data))
            add([at])
        return sums

    def _judge(
        self, at: int, data: list[int], start: int, matches: list[Match], earlier: list[Sum], is_last: bool
    ) -> Sum | None:
        by_column = list({match.column: match for match in matches}.values())
        addends = max(match.addends for match in matches)
        digits = sum(match.digits for match in by_column)
        figures = self._signs.figures(at)
        is_full = len(by_column) == figures
        is_most = len(by_column) * 2 >= figures
        is_named, is_bare = self._signs.is_named(at), self._signs.is_bare(at, data[start : start + 200])
        is_apart = is_last and self._signs.is_apart(at, data[-1]) and not self._signs.is_apart(data[-1], data[0])
        is_whole = is_last and any(re.fullmatch(r"100([.,]0+)? ?%", cell) for cell in self._rows[at].cells)
        if addends == 1:  # a group of one row, or only a repeated value
            above, label = self._rows[data[-1]].filled[0], self._rows[at].filled[0]
            is_alone = sum(bool(self._signs.figures(each)) for each in data[start : start + 3]) == 1
            is_akin = (above in label and above != label) or any(
                self._signs.is_akin(at, each.at, data[-1]) for each in earlier[-1:]
            )
            if not (is_full and is_alone and (is_named or is_bare or is_akin)):
                return None
            is_sure = is_named and not self._signs.is_named(data[-1]) and (start > 0 or at > data[-1])
        elif is_named or ((is_bare or is_apart) and (is_most or digits > 2)) or (is_whole and is_full):
            is_sure = True
        elif len(by_column) > 1 and is_most:
            weight = 2 if any(match.cancels for match in by_column) else addends
            is_sure = weight > 2 if are_proportional(by_column) else digits + weight > (4 if is_last else 6)
        else:
            is_sure = is_last and addends > 2 and digits > 2 and digits + min(addends, 5) > 6
        if not (is_sure or is_full or (is_last and (is_most or digits + addends > 3)) or (is_most and digits > 2)):
            return None
        heading = None if self._signs.figures(data[start]) else data[start]
        return Sum(at, range(start, len(data)), matches, is_sure, heading)

    def _take_named(self) -> None:
        """Totals that do not add up, as when rows were filtered out, or when the column holds rates."""
        left = self._left()
        last, label = left[-1], self._rows[left[-1]].filled[0]
        if last not in self._kept and labels.is_total(label) and self._outweighs(last, left[:-1]):
            self._found.sums.add(last)
        elif labels.mentions_total(label):
            self._doubt([last], NAMED)
        self._doubt(self._signs.named(), NAMED)

    def _outweighs(self, at: int, others: list[int]) -> bool:
        """Whether, in some column, it is about as large as all the others together."""
        return len(others) > 1 and any(abs(each.values[at]) >= 0.9 * abs(each.sum_of(others)) for each in self._ledgers)

    def _doubt_the_edges(self) -> None:
        """A first or last row that nearly adds up, or that has another shape than the rest."""
        left = self._left()
        if len(left) < 4:
            return
        for at, rest in ((left[0], left[1:]), (left[-1], left[:-1])):
            if any(each.is_near_sum(at, rest) for each in self._ledgers):
                self._doubt([at], NEARLY)
            elif self._signs.is_unlike(at, left[1 : min(200, len(left) - 1)]):
                self._doubt([at], UNLIKE)

    def _doubt_the_end(self) -> None:
        """Last rows that add up with subtotals unseen, or that are the mean of the rest."""
        left = self._left()
        for end in range(max(len(left) - 2, 3), len(left)):
            at, above = left[end], left[:end]
            filled = [each for each in self._ledgers if not isnan(each.values[at])]
            halves = (each.values[at] and isclose(2 * each.values[at], each.sum_of(above)) for each in filled)
            if filled and at == left[-1] and end > 4 and all(halves):
                self._doubt([at], ADDS_UP)
            elif filled and all(each.is_mean(at, above) for each in filled):
                self._doubt(left[end:], MEAN)

    def _is_doubled(self, at: int, following: int) -> bool:
        return any(each.values[at] and 2 * each.values[at] == each.values[following] for each in self._ledgers)

    def _doubt(self, places: Iterable[int], reason: str) -> None:
        for at in places:
            self._found.doubts.setdefault(at, reason)
