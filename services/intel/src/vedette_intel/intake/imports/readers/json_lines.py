"""Reads a file with one JSON value on each line."""

from collections.abc import Iterable, Iterator

from vedette_intel.intake.imports.entry import Item, Notice, NotReadable
from vedette_intel.intake.imports.readers import documents
from vedette_intel.intake.imports.records.dates import Calendar
from vedette_schema.intel import Problem


def read(lines: Iterable[str], calendar: Calendar | None = None) -> Iterator[Item]:
    calendar = calendar or Calendar()
    noticed = False
    for number, line in enumerate(lines, start=1):
        text = line.strip().removesuffix(",")
        if not text or text.startswith(("#", "//", "```")):
            continue
        try:
            values = documents.parse(text)
        except NotReadable:
            yield Problem(number, "the line is not valid JSON")
            continue
        # An object on a line is a record, like one in an array, rather than a file's wrapper.
        records = [[value] if isinstance(value, dict) else value for value in values]
        for item in documents.items(records, calendar)[1]:
            if isinstance(item, Problem):
                yield Problem(number, item.cause)
            elif not isinstance(item, Notice):
                yield item
            elif not noticed:  # warn once, not for every line
                noticed = True
                yield Notice(f"Line {number}: {item.text}")
