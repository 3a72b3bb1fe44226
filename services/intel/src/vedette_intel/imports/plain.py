"""Reads a list with one indicator on each line."""

import re
from collections.abc import Iterable, Iterator

from vedette_schema.indicators import Indicator, InvalidIndicator, identify
from vedette_schema.intel import Problem

_COMMENT = re.compile(r"(?:\A|\s)(?:[#;]|//)")
_COLUMN = re.compile(r"[\s,;]")


def read(lines: Iterable[str]) -> Iterator[Indicator | Problem]:
    for number, line in enumerate(lines, start=1):
        if text := _COMMENT.split(line, maxsplit=1)[0].strip():
            try:
                yield _indicator(text)
            except InvalidIndicator as error:
                yield Problem(number, str(error))


def _indicator(text: str) -> Indicator:
    """The first column. A URL may hold spaces and commas, so the whole cell is tried first."""
    cell = text.partition("\t")[0]
    try:
        return identify(cell)
    except InvalidIndicator:
        first, *rest = _COLUMN.split(cell, maxsplit=1)
        if not rest:
            raise
        return identify(first)
