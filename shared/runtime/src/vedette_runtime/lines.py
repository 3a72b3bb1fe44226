"""A long text in a thread, a slice at a time.

One call on a million lines would keep the event loop from the GIL.
"""

from collections.abc import Iterable, Iterator
from itertools import islice

_SLICE = 100_000
_LINES = 5000


def split(text: str, separator: str = "\n") -> list[str]:
    return list(each_line(text, separator))


def each_line(text: str, separator: str = "\n") -> Iterator[str]:
    start = 0
    while start < len(text):
        if (end := text.find(separator, start + _SLICE)) < 0:
            end = len(text)
        yield from text[start:end].split(separator)
        start = end + 1


def count(text: str) -> int:
    """How many lines `split` would give, where none is empty."""
    return count_of("\n", text) + bool(text)


def count_of(character: str, text: str) -> int:
    return sum(piece.count(character) for piece in _slices(text))


def encoded(lines: Iterable[str]) -> Iterator[bytes]:
    """Pieces of the lines, each line ended."""
    remaining = iter(lines)
    while some := list(islice(remaining, _LINES)):
        yield from map(str.encode, _slices("\n".join(some)))
        yield b"\n"


def _slices(text: str) -> Iterator[str]:
    return (text[start : start + _SLICE] for start in range(0, len(text), _SLICE))
