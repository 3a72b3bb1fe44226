"""Reads a file with one JSON value on each line."""

from collections.abc import Iterable, Iterator

from vedette_intel.imports import documents
from vedette_intel.imports.entry import Item, NotReadable
from vedette_schema.intel import Problem


def read(lines: Iterable[str]) -> Iterator[Item]:
    for number, line in enumerate(lines, start=1):
        text = line.strip().removesuffix(",")
        if not text or text.startswith(("#", "//")):
            continue
        try:
            values = documents.parse(text)
        except NotReadable:
            yield Problem(number, "the line is not valid JSON")
            continue
        # An object on a line is a record, like one in an array, rather than a file's wrapper.
        records = [[value] if isinstance(value, dict) else value for value in values]
        for item in documents.items(records)[1]:
            yield Problem(number, item.cause) if isinstance(item, Problem) else item
