"""Refuses files that are full of addresses, but are not about threats."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from vedette_intel.intake.imports.files import tables
from vedette_intel.intake.imports.readers import reference_data, server_logs
from vedette_schema.intel import ImportFormat

_SAMPLE = 300
_MAX_DEPTH = 4


def screen_head(head: list[str], format: ImportFormat) -> None:
    server_logs.refuse_lines(head)
    if format == "jsonl":
        _screen(_json_lines(head))
    elif format in ("csv", "list", "text") and (layout := tables.layout(head)):
        rows = tables.rows(head[layout.preamble :], layout.delimiter)
        _screen(dict(zip(layout.columns, row, strict=False)) for _, row in rows if row)


def screen_document(values: list[Any]) -> None:
    _screen(_unwrapped(values[0], 0) if len(values) == 1 else values)


def _screen(values: Iterable[Any]) -> None:
    # Other values become empty records, so that they count against it being a log or database.
    records = [each if isinstance(each, dict) else {} for each in islice(values, _SAMPLE)]
    server_logs.refuse_records(records)
    reference_data.refuse(records)


def _json_lines(head: list[str]) -> Iterator[Any]:
    for line in head:
        with suppress(ValueError, RecursionError):
            yield json.loads(line.strip().removesuffix(","))


def _unwrapped(value: Any, depth: int) -> Iterator[Any]:
    """The items of a document's lists, and of its objects that are keyed by indicators."""
    if isinstance(value, list):
        yield from value
    elif isinstance(value, dict) and depth < _MAX_DEPTH:
        if all(map(tables.holds, islice(value, _SAMPLE))):
            yield from ({key: each} for key, each in value.items())
        elif nested := [each for each in value.values() if isinstance(each, list | dict)]:
            for each in nested:
                yield from _unwrapped(each, depth + 1)
        elif not depth:
            yield value
