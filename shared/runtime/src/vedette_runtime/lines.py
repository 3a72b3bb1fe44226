"""Splitting a long text in a thread."""

_SLICE = 100_000


def split(text: str) -> list[str]:
    """A slice at a time: one call on a million lines would keep the event loop from the GIL."""
    lines, start = [], 0
    while start < len(text):
        if (end := text.find("\n", start + _SLICE)) < 0:
            end = len(text)
        lines += text[start:end].split("\n")
        start = end + 1
    return lines
