"""String operations on a long text, done a slice at a time for use in a thread.

A single call on a million lines would hold the GIL throughout, and so stall the event loop.
"""

from collections.abc import Iterable, Iterator
from itertools import islice

_SLICE = 100_000
_LINES = 4000


def split(text: str, separator: str = "\n") -> list[str]:
    lines, start = [], 0
    while start < len(text):
        if (end := text.find(separator, start + _SLICE)) < 0:
            end = len(text)
        lines += text[start:end].split(separator)
        start = end + 1
    return lines


def count_of(character: str, text: str) -> int:
    starts = range(0, len(text), _SLICE)
    return sum(text.count(character, start, start + _SLICE) for start in starts)


def pieces_of(lines: Iterable[str]) -> Iterator[str]:
    """The lines, joined a few thousand at a time. One string each would take far more memory."""
    remaining = iter(lines)
    while some := list(islice(remaining, _LINES)):
        yield "\n".join(some)


def lines_of(pieces: Iterable[str]) -> Iterator[str]:
    return (line for piece in pieces for line in piece.split("\n"))
