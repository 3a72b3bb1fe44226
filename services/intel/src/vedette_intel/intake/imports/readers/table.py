"""Reads CSV and its relatives, a row at a time."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice, takewhile

from vedette_intel.intake.imports.entry import Entry, Item
from vedette_intel.intake.imports.files import banners, remarks, tables
from vedette_intel.intake.imports.records import fields, markings
from vedette_intel.intake.imports.records.dates import Calendar
from vedette_schema.intel import Problem
from vedette_schema.markings import rank


def read(lines: Iterable[str], calendar: Calendar | None = None) -> Iterator[Item]:
    calendar = calendar or Calendar()
    lines = iter(lines)
    head = list(islice(lines, tables.HEAD_LINES))
    layout = tables.layout(head) or tables.assumed(head)
    names = _names(layout.columns)
    skipped = layout.preamble
    titles = head[: skipped - 1] if skipped else takewhile(tables.is_comment, head)
    of_fingerprints = "fingerprints" in map(remarks.of_heading, titles)
    for number, cells in tables.rows(chain(head[skipped:], lines), layout.delimiter):
        if cells is None:
            yield Problem(skipped + number, "the row has an unclosed quote or a huge cell")
        elif cells != layout.columns:  # Files joined with cat repeat their header.
            for item in _row(names, cells, skipped + number, calendar):
                if of_fingerprints and isinstance(item, Entry) and item.indicator.type == "hash":
                    cause = f'"{item.indicator.value}" {remarks.FINGERPRINT}'
                    yield Problem(skipped + number, cause)
                else:
                    yield item


def _names(columns: list[str]) -> list[str]:
    # A lone column's name is often loose, as with addresses under "Domains".
    if len(columns) == 1:
        return ["value" if tables.kind(columns[0]) != "domain" else "domain"]
    # A second column of markings must not replace the first.
    return [
        f"{at}tlp" if tables.is_marking(column) else tables.key(column) or str(at)
        for at, column in enumerate(columns)
    ]


def _row(names: list[str], cells: list[str], line: int, calendar: Calendar) -> Iterator[Item]:
    record = dict(zip(names or map(str, range(len(cells))), cells, strict=False))
    overflows = bool(names) and any(cells[len(names) :])
    items = fields.read(record, line, calendar)
    if overflows:
        # A stray delimiter may have pushed the row's marking out of its column.
        shifted = cells[-len(names) :]
        moved = markings.within(dict(zip(names, shifted, strict=True)))
        items = markings.applied(moved, items)
    elif not names and any(rank(banners.level(cell)) for cell in cells):
        # With no header, a cell that says "amber" may well be a marking.
        items = markings.applied(markings.DOUBTFUL, items)
    for item in items:
        if overflows and isinstance(item, Entry) and item.indicator.type == "url":
            yield Problem(line, "the row has more cells than the header, so its URL may be cut")
        else:
            yield item
