"""A set of indicators in eight bytes each, so that a file of millions fits in memory."""

from array import array
from bisect import bisect_left
from collections import defaultdict


class Distinct:
    def __init__(self) -> None:
        # In buckets, so that only a small part is ever unpacked into Python objects.
        self._buckets: defaultdict[int, array[int]] = defaultdict(lambda: array("Q"))
        self._sorted = True

    def add(self, indicator_id: str) -> None:
        number = _number(indicator_id)
        self._buckets[number & 0xFF].append(number)
        self._sorted = False

    @staticmethod
    def count(sets: list["Distinct"], without: list["Distinct"]) -> int:
        """How many are in any of `sets`, and in none of the others."""
        return sum(
            len(
                set()
                .union(*(each._buckets[key] for each in sets))
                .difference(*(each._buckets[key] for each in without))
            )
            for key in {key for each in sets for key in each._buckets}
        )

    def __len__(self) -> int:
        self._sort()
        return sum(map(len, self._buckets.values()))

    def __contains__(self, indicator_id: str) -> bool:
        self._sort()
        number = _number(indicator_id)
        bucket = self._buckets[number & 0xFF]
        return (at := bisect_left(bucket, number)) < len(bucket) and bucket[at] == number

    def _sort(self) -> None:
        if not self._sorted:
            for key, bucket in self._buckets.items():
                self._buckets[key] = array("Q", sorted(set(bucket)))
            self._sorted = True


def _number(indicator_id: str) -> int:
    return int(indicator_id[-16:], 16)
