"""Finds the indicators in pasted text. No I/O."""

import re
from collections.abc import Iterator
from contextlib import suppress

from vedette_intel.intake.imports.entry import Entry, NotReadable
from vedette_intel.intake.imports.readers import dispatch
from vedette_schema.indicators import Indicator, InvalidIndicator, identify


def stated(text: str) -> list[Indicator]:
    """What an import would take, which is nothing from a text that it refuses, such as a log."""
    lines = text.lstrip("\ufeff").splitlines()
    try:
        _, items = dispatch.read(lambda: iter(lines), None)
        return [item.indicator for item in items if isinstance(item, Entry)]
    except NotReadable:
        return []


def mentioned(text: str) -> list[Indicator]:
    """Every word with the form of an indicator, file names and innocent links among them."""
    found = []
    for word in dict.fromkeys(_words(text)):
        bare = word.lstrip("\ufeff({*").rstrip(".,;:!?)}*'")
        with suppress(InvalidIndicator):
            found.append(identify(bare if "]:" in bare else bare.strip("[]")))
    return found


def _words(text: str) -> Iterator[str]:
    """Only a URL may hold the characters that part a log's or a table's fields."""
    for word in re.split(r"""[\s"<>|`]+""", text):
        start, scheme, rest = word.partition("://")
        *fields, last = re.split(r"[=,;'(]", start)
        yield from fields
        yield last + scheme + rest
