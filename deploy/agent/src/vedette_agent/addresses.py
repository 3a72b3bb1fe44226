"""Arithmetic on sets of addresses and ranges."""

from bisect import bisect_left
from collections.abc import Iterable

from vedette_schema import ip


class Spans:
    """Values that are no address or range, such as an allowlist's domains, are passed over."""

    def __init__(self, values: Iterable[str]) -> None:
        self._spans: list[tuple[int, int]] = []
        for first, last in sorted(map(ip.span, addresses(values))):
            if self._spans and first <= self._spans[-1][1]:
                first, end = self._spans.pop()
                last = max(last, end)
            self._spans.append((first, last))

    def ranges(self) -> list[str]:
        """The same addresses, with no overlaps."""
        return [piece for span in self._spans for piece in ip.ranges_between(*span)]

    def touches(self, value: str) -> bool:
        first, last = ip.span(value)
        nearest = bisect_left(self._spans, first, key=lambda span: span[1])
        return nearest < len(self._spans) and self._spans[nearest][0] <= last

    def cut_from(self, value: str) -> list[str]:
        """The parts of an address or range that lie outside these spans."""
        first, last = ip.span(value)
        pieces = []
        nearest = bisect_left(self._spans, first, key=lambda span: span[1])
        for start, end in self._spans[nearest:]:
            if start > last:
                break
            pieces += ip.ranges_between(first, start - 1)
            first = end + 1
        return pieces + ip.ranges_between(first, last)


def addresses(values: Iterable[str]) -> set[str]:
    return {address for value in values if (address := ip.normalise(value))}


def supernets(address: str) -> set[str]:
    """An address, and every range around it."""
    return addresses(f"{address}/{bits}" for bits in range(129 if ":" in address else 33))
