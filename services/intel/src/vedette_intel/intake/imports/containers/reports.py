"""Divides a report into its prose and its tables of indicators."""

import re
from collections.abc import Iterable, Iterator

from vedette_intel.intake.imports.containers import parts, sheets
from vedette_intel.intake.imports.containers.parts import Part
from vedette_intel.intake.imports.files import remarks, tables

# A line of text, or the cells of a row. A heading may start as in Markdown.
Line = str | list[str]

_INDICATORS = re.compile(r"\b(?:iocs?|indicators?|c2|infrastructure)\b", re.IGNORECASE)
_MARKS = re.compile(r"\A#++ ")
_HEADING_WORDS = 6


def read(lines: Iterable[Line]) -> Iterator[Part]:
    prose: list[str] = []
    found: list[tuple[str, list[list[str]]]] = []
    passed: list[str] = []
    table: list[list[str]] | None = None
    heading, outline = "", remarks.Outline()
    for line in lines:
        if isinstance(line, str):
            prose.append(line)
            outline.read(line)
            # A page's footer may interrupt a table, so only a heading ends one.
            if _is_heading(line):
                heading, table = _MARKS.sub("", line), None
        elif outline.caveat:
            passed.append(outline.heading)
        elif parts.is_aside(heading):
            passed.append(heading)
        elif _is_header(line):
            found.append((heading, table := [line]))
        elif table and len(line) == len(table[0]):
            table.append(line)
        elif _INDICATORS.search(heading) and any(map(tables.holds, line)):
            found.append((heading, table := [line]))
        else:
            prose.append(f"| {' | '.join(line)} |")
    yield parts.of_text("", "\n".join(prose), "text")
    for number, (title, rows) in enumerate(found, 1):
        if len(rows) > 1 or not _is_header(rows[0]):
            # The reader of tables heeds a title such as "JA3 fingerprints".
            text = f"# {title}\n{sheets.as_text(rows, len(rows[0]))}"
            yield parts.of_text(f"table {number}", text, "csv")
    for title in dict.fromkeys(passed):
        yield parts.left_out(f"The table under {parts.shown(title)}", parts.NO_THREATS)


def _is_heading(line: str) -> bool:
    if _MARKS.match(line):
        return True
    is_short = len(line.split()) <= _HEADING_WORDS and not tables.holds(line)
    return is_short and bool(
        parts.is_aside(line) or _INDICATORS.search(line) or remarks.of_heading(line)
    )


def _is_header(row: list[str]) -> bool:
    """In "Domain | none found", the first cell is a row's label. A header is all short names."""
    return any(map(tables.kind, row)) and not any(
        tables.holds(cell) or len(cell.split()) > 4 or re.search(r"\w\[?\.\]?\w", cell)
        for cell in row
    )
