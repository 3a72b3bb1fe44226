"""Finds the records in a JSON export of no particular standard."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

from vedette_intel.intake.imports.entry import Item, Marking
from vedette_intel.intake.imports.files import tables
from vedette_intel.intake.imports.records import cells, details, fields, markings
from vedette_intel.intake.imports.records.dates import Calendar
from vedette_schema.indicators import InvalidIndicator
from vedette_schema.wire import Object

_MAX_DEPTH = 12
_CONTAINERS = re.compile(
    r"data|results?|items|entries|records|rows|hits|threats|vulnerabilities|objects|feed|list"
    r"|(?:block|black|deny)list|iocs|indicators|observables"
)
_ASIDES = re.compile(
    r"meta|link|ref|author|contact|publisher|provider|source.|licen[cs]e|info$|pagination|paging"
    r"|note|comment|tag|removed|deleted|expired|white|allow|benign|exclu|ignore|falsepos"
    r"|victim|target|filename|quer(?:y|ies)|request|error|warning|detail"
)


# A record, with the marking of all that encloses it.
_Marked = tuple[Object, Marking]


def read(values: list[Any], calendar: Calendar) -> Iterator[Item]:
    records = (each for value in values for each in _records(value, "data", {}, 0))
    for number, (record, marking) in enumerate(records, start=1):
        yield from markings.applied(marking, fields.read(record, number, calendar))


def _records(value: Any, name: str, shared: Object, depth: int) -> Iterator[_Marked]:
    """`name` is the key that holds the value, and `shared` what its parents say of it."""
    if depth > _MAX_DEPTH:
        return
    if isinstance(value, dict):
        yield from _within(value, name, shared, depth)
    elif isinstance(value, list):
        title = _of_title(value[0]) if value else markings.UNMARKED
        for each in value:
            if isinstance(each, list) and all(isinstance(cell, str) for cell in each):
                if _CONTAINERS.fullmatch(name):
                    yield shared | {str(at): cell for at, cell in enumerate(each)}, title
            else:
                yield from _marked(title, _records(each, name, shared, depth + 1))
    elif isinstance(value, str) and tables.kind(name):
        yield shared | {name: value}, markings.UNMARKED
    elif isinstance(value, str) and _CONTAINERS.fullmatch(name):
        yield shared | {"value": value}, markings.UNMARKED


def _within(value: Object, name: str, shared: Object, depth: int) -> Iterator[_Marked]:
    record = fields.keyed(value.items())
    nested = {key: each for key, each in record.items() if isinstance(each, list | dict)}
    holders = [key for key in record if tables.kind(key) and isinstance(record[key], str)]
    inner = {key: each for key, each in nested.items() if _CONTAINERS.fullmatch(key)}
    lists = {key: each for key, each in nested.items() if tables.kind(key)}
    # A lone URL, host or address next to a list of records is the publisher's, not a threat.
    wraps = inner or (depth == 0 and (lists or any(map(_is_collection, nested.values()))))
    subject = any(tables.kind(key) in ("any", "hash", "cve") for key in holders)
    if subject or (holders and not wraps):
        yield shared | _typed(record, name), markings.UNMARKED
    elif not holders and value and all(map(_is_indicator, value)):
        for key, each in value.items():
            said = fields.keyed(each.items()) if isinstance(each, dict) else {}
            yield shared | said | {"indicator": key}, markings.within(each)
    elif not nested:
        if depth and _CONTAINERS.fullmatch(name):
            yield record, markings.UNMARKED
    else:
        context = shared | details.relevant(record)
        context.pop("type", None)
        children = (inner | lists) or {
            key: each
            for key, each in value.items()
            if isinstance(each, list | dict) and not _ASIDES.search(tables.key(key))
        }
        held, rest = [], record.copy()
        for key, child in children.items():
            records = _records(child, tables.key(key), context, depth + 1)
            if first := next(records, None):
                held.append(chain([first], records))
                rest.pop(tables.key(key), None)
        # A marking in a part without records, such as a header, covers the records beside it.
        yield from _marked(markings.within(rest), chain.from_iterable(held))
        if holders and not held and not inner:
            yield shared | record, markings.UNMARKED


def _marked(marking: Marking, records: Iterator[_Marked]) -> Iterator[_Marked]:
    if marking == markings.UNMARKED:
        return records
    return ((record, markings.strictest(marking, own)) for record, own in records)


def _of_title(first: Any) -> Marking:
    """The marking of a list's first item, if that describes the list and is no record."""
    record = first if isinstance(first, dict) else {"title": first}
    for key, each in record.items():
        if tables.kind(key) or isinstance(each, list | dict) or tables.holds(str(each)):
            return markings.UNMARKED
    return markings.within(record)


def _typed(record: Object, name: str) -> Object:
    """A "value" is of the type that its list is named for, unless it gives its own."""
    return record if "type" in record or name == "data" else record | {"type": name}


def _is_collection(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _is_indicator(key: str) -> bool:
    try:
        return bool(cells.read(key, None))
    except InvalidIndicator:
        return False
