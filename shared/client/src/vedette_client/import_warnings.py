"""Intel's warnings about the pieces of a file, merged into those of the whole."""

import re
from collections import Counter

from vedette_client.pieces import Piece

_KEPT = 10
_COUNTED = re.compile(r"([0-9,]+) (of .+)")
_LINE = re.compile(r"\ALine ([0-9]+): ")
_EXAMPLE = re.compile(r'such as ".*"')


class Warnings:
    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._others: dict[str, str] = {}

    def add(self, piece: Piece, warning: str) -> None:
        if counted := _COUNTED.fullmatch(warning):
            self._counts[counted[2]] += int(counted[1].replace(",", ""))
        elif len(self._others) < _KEPT:
            # Each piece gives its own line or example of one fault. The first stands for all.
            fault = _EXAMPLE.sub("", _LINE.sub("", warning))
            placed = _LINE.sub(lambda line: f"Line {piece.line_in_file(int(line[1]))}: ", warning)
            self._others.setdefault(fault, placed)

    def merged(self, received: int, repeats: int | None) -> list[str]:
        """`repeats` is how often a value recurred in a later piece, or None if that is unknown."""
        totals = []
        for text, count in self._counts.items():
            most = min(count, received)
            is_exact = repeats is not None and max(count - repeats, 1) >= most
            totals.append(f"{'' if is_exact else 'Up to '}{most:,} {text}")
        return [*totals, *self._others.values()]
