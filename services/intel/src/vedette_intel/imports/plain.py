"""Reads a list with one indicator on each line."""

import re
from collections.abc import Iterable, Iterator

from vedette_schema.indicators import Indicator, InvalidIndicator, identify
from vedette_schema.intel import Problem

_COMMENT = re.compile(r"(?:\A|\s)(?:[#;]|//)")
_COLUMN = re.compile(r"[\s,;]+")


def read(lines: Iterable[str]) -> Iterator[Indicator | Problem]:
    for number, line in enumerate(lines, start=1):
        if text := _COMMENT.split(line, maxsplit=1)[0].strip():
            try:
                yield _indicator(text)
            except InvalidIndicator as error:
                yield Problem(number, str(error))


def _indicator(text: str) -> Indicator:
    """The first column. A URL may hold spaces and commas, so only a tab ends one."""
    first, *rest = _COLUMN.split(text, maxsplit=2)
    # The first column of a hosts file, or the start of a range, would be a false indicator.
    if rest and "/" not in first and (rest[0] == "-" or _is_indicator(rest[0])):
        raise InvalidIndicator("the line holds more than one indicator")
    cell = text.partition("\t")[0]
    return identify(cell if not rest or _is_indicator(cell) else first)


def _is_indicator(text: str) -> bool:
    try:
        identify(text)
    except InvalidIndicator:
        return False
    return True
