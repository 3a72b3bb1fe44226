"""A set of labelled address ranges, for testing addresses and for cutting up other ranges."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable

import msgspec

from vedette_schema.ip import ranges_between, span


class _Range(msgspec.Struct, frozen=True, gc=False):
    last: int
    label: str
    around: "_Range | None"


class RangeSet:
    """Takes canonical addresses and ranges of either family, which may repeat, nest or adjoin."""

    def __init__(self, entries: Iterable[tuple[str, str]]) -> None:
        labels: dict[tuple[int, int], str] = {}
        for text, label in entries:
            labels.setdefault(span(text), label)

        self._firsts: list[int] = []
        self._ranges: list[_Range] = []
        # Runs are the ranges merged wherever they overlap or adjoin.
        self._run_firsts: list[int] = []
        self._run_lasts: list[int] = []
        for first, last in sorted(labels, key=lambda ends: (ends[0], -ends[1])):
            self._add(first, last, labels[first, last])

    def covering(self, value: str) -> str | None:
        """The label of the narrowest entry around an address or range, if all of it is covered.

        A range that takes several entries to cover gets the label of the lowest.
        """
        first, last = span(value)
        run = bisect_right(self._run_firsts, first) - 1
        if run < 0 or self._run_lasts[run] < last:
            return None
        entry = self._ranges[bisect_right(self._firsts, first) - 1]
        while entry.last < last and entry.around:
            entry = entry.around
        return entry.label

    def cut(self, range_text: str) -> list[str]:
        """The fewest addresses and ranges that remain of a range once this set is cut out."""
        first, last = span(range_text)
        runs = range(bisect_left(self._run_lasts, first), bisect_right(self._run_firsts, last))
        if not runs:
            return [range_text]
        pieces = []
        for run in runs:
            pieces += ranges_between(first, self._run_firsts[run] - 1)
            first = self._run_lasts[run] + 1
        return pieces + ranges_between(first, last)

    def _add(self, first: int, last: int, label: str) -> None:
        # CIDR ranges either nest or lie apart, and they arrive in order, the wider one first.
        around = self._ranges[-1] if self._ranges else None
        while around and around.last < first:
            around = around.around
        self._firsts.append(first)
        self._ranges.append(_Range(last, label, around))

        if self._run_lasts and first <= self._run_lasts[-1] + 1:
            self._run_lasts[-1] = max(last, self._run_lasts[-1])
        else:
            self._run_firsts.append(first)
            self._run_lasts.append(last)
