"""Reads a JSON document, which may be STIX, a MISP event or anyone's export."""

import json
import re
from collections.abc import Iterator
from typing import Any

from vedette_domain.long_text import count_of
from vedette_intel.intake.imports.entry import Item, Marking, NotReadable
from vedette_intel.intake.imports.readers import exports, innocent_files, misp, stix
from vedette_intel.intake.imports.records import markings
from vedette_intel.intake.imports.records.dates import Calendar
from vedette_schema.intel import ImportFormat, Problem
from vedette_schema.wire import Object

# Numbers stay text, as in a table, so that none is too large to read.
# The hook changes nothing, but calling Python code lets other threads take the GIL.
_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=str, strict=False, object_hook=lambda each: each
)
# A parsed value takes some 100 bytes however short its text, so a limit on bytes is not enough.
MAX_VALUES = 2_000_000
_BETWEEN = re.compile(r"(?:\s++|(?:#|//|```).*+)*+")
_STRING_OR_LAST_COMMA = re.compile(r'("(?:[^"\\]|\\.)*+"?)|,(?=\s*+[\]}])', re.DOTALL)


def read(
    text: str, given: ImportFormat | None = None, calendar: Calendar | None = None
) -> tuple[ImportFormat, Iterator[Item]]:
    """A problem's `line` is the number of its record, as the parser keeps no positions."""
    values = parse(text)
    found, read_items = items(values, calendar or Calendar())
    if found == "json":
        innocent_files.screen_document(values)
    if given in ("stix", "misp") and found != given:
        wanted = "STIX objects" if given == "stix" else "MISP event or attributes"
        raise NotReadable(f"the file is JSON, but holds no {wanted}")
    return found, (
        Problem(item.line, f"record {item.line}: {item.cause}")
        if isinstance(item, Problem)
        else item
        for item in read_items
    )


def parse(text: str) -> list[Any]:
    """The values in the text. Tools such as jq write several, one after another."""
    counted(text)
    try:
        return _values(text)
    except NotReadable:
        # Deleting the last entry by hand tends to leave its comma behind.
        return _values(_STRING_OR_LAST_COMMA.sub(lambda match: match[1] or " ", text))


def counted(text: str, earlier: int = 0) -> int:
    """Roughly how many values the text adds to `earlier`. Refuses too many."""
    if (total := earlier + sum(count_of(mark, text) for mark in "{[,")) > MAX_VALUES:
        raise NotReadable(
            f"the file holds more than {MAX_VALUES:,} values in one document or line. Split it, "
            "or save it as JSON Lines"
        )
    return total


def _values(text: str) -> list[Any]:
    values, at = [], 0
    while (gap := _BETWEEN.match(text, at)) and gap.end() < len(text):
        try:
            value, at = _DECODER.raw_decode(text, gap.end())
        except json.JSONDecodeError as error:
            place = f"line {error.lineno}, column {error.colno}"
            raise NotReadable(f"the JSON is broken or cut short at {place}") from None
        except RecursionError:
            raise NotReadable("the JSON is nested too deeply") from None
        values.append(value)
    return values


def items(values: list[Any], calendar: Calendar) -> tuple[ImportFormat, Iterator[Item]]:
    tops = [each for value in values for each in (value if isinstance(value, list) else [value])]
    objects = [top for top in tops if isinstance(top, dict)]
    # Judged by content whatever format was asked for: read as a plain export, these formats
    # would give up the values that they mark as harmless.
    if found := stix.objects(objects):
        return "stix", markings.applied(
            _of_wrappers(objects, "objects"), stix.read(found, calendar)
        )
    if found := misp.events(objects):
        return "misp", markings.applied(
            _of_wrappers(objects, "response", "Event"), misp.read(found, calendar)
        )
    return "json", exports.read(values, calendar)


def _of_wrappers(tops: list[Object], *contents: str) -> Marking:
    """The marking of a bundle or wrapper. Neither standard has one, but publishers do."""
    wrappers = (top for top in tops if top.keys() & contents)
    return markings.within(
        [{k: v for k, v in top.items() if k not in contents} for top in wrappers]
    )
