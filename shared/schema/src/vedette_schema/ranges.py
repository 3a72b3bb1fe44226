"""Arithmetic on IP addresses and CIDR ranges, for the services and the agent alike."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, summarize_address_range
from socket import AF_INET, AF_INET6, inet_pton
from typing import Self

import msgspec

# IPv6 addresses are numbered from here, so that one sorted list can hold both families.
_IPV6_BASE = 1 << 128


class _Entry(msgspec.Struct, frozen=True, gc=False):
    last: int
    label: str
    parent: "_Entry | None"  # the narrowest entry that contains this one


class RangeSet:
    """Labelled addresses and ranges of either family, which may repeat, nest or adjoin.

    Every value must be well formed, as `ip.normalise` returns it.
    """

    def __init__(self, entries: Iterable[tuple[str, str]]) -> None:
        labels: dict[tuple[int, int], str] = {}
        for text, label in entries:
            labels.setdefault(_bounds(text), label)

        self._firsts: list[int] = []
        self._entries: list[_Entry] = []
        # A run is a stretch of addresses with no gap: entries merged where they overlap or adjoin.
        self._run_firsts: list[int] = []
        self._run_lasts: list[int] = []
        for first, last in sorted(labels, key=lambda ends: (ends[0], -ends[1])):
            self._add(first, last, labels[first, last])

    @classmethod
    def of(cls, values: Iterable[str]) -> Self:
        """A set in which each value is its own label."""
        return cls((value, value) for value in values)

    def overlaps(self, value: str) -> bool:
        """Whether any address of `value` is in the set."""
        first, last = _bounds(value)
        run = bisect_right(self._run_firsts, last) - 1
        return run >= 0 and self._run_lasts[run] >= first

    def covering(self, value: str) -> str | None:
        """The label of the narrowest entry around an address or range, if all of it is covered.

        A range that takes several entries to cover gets the label of the lowest.
        """
        first, last = _bounds(value)
        run = bisect_right(self._run_firsts, first) - 1
        if run < 0 or self._run_lasts[run] < last:
            return None
        entry = self._entries[bisect_right(self._firsts, first) - 1]
        while entry.last < last and entry.parent:
            entry = entry.parent
        return entry.label

    def outermost(self) -> list[str]:
        """The labels of the entries that no other contains. They cover the set with no overlap."""
        return [entry.label for entry in self._entries if not entry.parent]

    def cut(self, value: str) -> list[str]:
        """The fewest addresses and ranges that remain of `value` once this set is cut out."""
        first, last = _bounds(value)
        runs = range(bisect_left(self._run_lasts, first), bisect_right(self._run_firsts, last))
        if not runs:
            return [value]
        pieces = []
        for run in runs:
            pieces += _summarise(first, self._run_firsts[run] - 1)
            first = self._run_lasts[run] + 1
        return pieces + _summarise(first, last)

    def _add(self, first: int, last: int, label: str) -> None:
        # CIDR ranges either nest or lie apart, and they arrive in order, the wider one first.
        parent = self._entries[-1] if self._entries else None
        while parent and parent.last < first:
            parent = parent.parent
        self._firsts.append(first)
        self._entries.append(_Entry(last, label, parent))

        if self._run_lasts and first <= self._run_lasts[-1] + 1:
            self._run_lasts[-1] = max(last, self._run_lasts[-1])
        else:
            self._run_firsts.append(first)
            self._run_lasts.append(last)


def _bounds(value: str) -> tuple[int, int]:
    """The numbers of the first and last address of an address or range."""
    # This runs for every entry of a list, and ipaddress takes several times as long to parse one.
    address, _, prefix = value.partition("/")
    if ":" in address:
        bits, number = 128, _IPV6_BASE + int.from_bytes(inet_pton(AF_INET6, address))
    else:
        bits, number = 32, int.from_bytes(inet_pton(AF_INET, address))
    if not prefix:
        return number, number
    host_mask = (1 << bits - int(prefix)) - 1
    return number & ~host_mask, number | host_mask


def _summarise(first: int, last: int) -> list[str]:
    """The fewest CIDR ranges from `first` to `last`. A single address has no prefix."""
    if first > last:
        return []
    kind, base = (IPv6Address, _IPV6_BASE) if first >= _IPV6_BASE else (IPv4Address, 0)
    return [
        str(each if each.prefixlen < each.max_prefixlen else each.network_address)
        for each in summarize_address_range(kind(first - base), kind(last - base))
    ]
