"""Cuts a file into pieces that intel can read each on its own."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, islice

from vedette_schema import formats, tables
from vedette_schema.file_survey import FileSurvey
from vedette_schema.intel import ImportFormat

PIECE_LINES = 10_000
PIECE_CHARACTERS = 2 * 1024 * 1024

# In the other formats, what a line means depends on the lines around it.
CUT_FORMATS: frozenset[ImportFormat] = frozenset({"list", "hosts", "adblock", "jsonl", "csv"})


@dataclass(frozen=True)
class Piece:
    """Blank lines and comments stay in, so that intel's line numbers need only an offset."""

    lines_before: int
    lines: list[str]
    repeated: list[str] = field(default_factory=list)  # a table's header, and what is above it
    # What holds for the whole file. It comes last, where it moves no line and looks like no header.
    appended: list[str] = field(default_factory=list)

    def content(self) -> bytes:
        return "\n".join(self.repeated + self.lines + self.appended).encode()

    def line_in_file(self, line_sent: int) -> int:
        return self.lines_before + line_sent - len(self.repeated)


def pieces(
    lines: Iterable[str], format: ImportFormat = "list", whole: FileSurvey | None = None
) -> Iterator[Piece]:
    """`whole` is the file's survey. Without it, a banner holds only for the piece that it is in."""
    comments = whole.as_comments() if whole else []
    return (replace(piece, appended=comments) for piece in _cut(iter(lines), format))


def _cut(lines: Iterator[str], format: ImportFormat) -> Iterator[Piece]:
    if format != "csv":
        return _gathered(([line] for line in lines), [])
    head = formats.head(lines)
    layout = tables.layout(head)
    lines = chain(head, lines)
    preamble = list(islice(lines, layout.preamble if layout else 0))
    rows = _rows(lines, layout.delimiter if layout else ",")
    return _gathered(chain([preamble], rows), preamble)


def _gathered(records: Iterable[list[str]], preamble: list[str]) -> Iterator[Piece]:
    piece, characters = Piece(0, []), 0
    for record in records:
        piece.lines.extend(record)
        characters += sum(map(len, record))
        if len(piece.lines) >= PIECE_LINES or characters >= PIECE_CHARACTERS:
            yield piece
            piece, characters = Piece(piece.lines_before + len(piece.lines), [], preamble), 0
    if piece.lines:
        yield piece


def _rows(lines: Iterator[str], delimiter: str) -> Iterator[list[str]]:
    """The lines of each row: more than one where a quoted cell holds a line break."""
    taken: list[str] = []

    def noted() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            # A quote in a comment opens no cell.
            yield "\n" if len(taken) == 1 and line.startswith("#") else f"{line}\n"

    reader = csv.reader(noted(), delimiter=delimiter, skipinitialspace=True)
    while True:
        # The limit on a cell's size ends a quote that is never closed. Intel reports the row.
        with suppress(csv.Error):
            next(reader, None)
        if not taken:
            return
        yield taken.copy()
        taken.clear()
