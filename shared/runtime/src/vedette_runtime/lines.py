"""A long text in a thread, a slice at a time.

One call on a million lines would keep the event loop from the GIL.
"""

from collections.abc import Iterator

_SLICE = 100_000
_LINES = 5000


def split(text: str, separator: str = "\n") -> list[str]:
    lines, start = [], 0
    while start < len(text):
        if (end := text.find(separator, start + _SLICE)) < 0:
            end = len(text)
        lines += text[start:end].split(separator)
        start = end + 1
    return lines


def count(text: str) -> int:
    """How many lines `split` would give, where none is empty."""
    return sum(piece.count("\n") for piece in _slices(text)) + bool(text)


def encoded(lines: list[str]) -> Iterator[bytes]:
    """Pieces of the lines, each line ended. Joining bytes does not hold the GIL."""
    for start in range(0, len(lines), _LINES):
        yield from map(str.encode, _slices("\n".join(lines[start : start + _LINES])))
        yield b"\n"


def _slices(text: str) -> Iterator[str]:
    return (text[start : start + _SLICE] for start in range(0, len(text), _SLICE))
