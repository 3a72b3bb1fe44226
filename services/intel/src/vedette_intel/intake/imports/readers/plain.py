"""Reads a list with one indicator on each line."""

import re
from collections.abc import Iterable, Iterator

from vedette_intel.intake.imports.entry import Entry, Item
from vedette_intel.intake.imports.files import banners, log_lines
from vedette_intel.intake.imports.records import details, names
from vedette_schema.indicators import Indicator, InvalidIndicator, identify
from vedette_schema.intel import Problem
from vedette_schema.ip import IPV4

_COMMENT = re.compile(r"\A\s*+!|(?:\A|\s)(?:[#;]|//)")
_COLUMN = re.compile(r"[\s,;]+")
# Nearly every line of the largest lists, which needs none of the checks below.
_ADDRESS_AND_COUNT = re.compile(rf"({IPV4.pattern})(?:\t[0-9]{{1,9}})?")


def read(lines: Iterable[str]) -> Iterator[Item]:
    for number, line in enumerate(lines, start=1):
        if usual := _ADDRESS_AND_COUNT.fullmatch(line):
            yield Entry(Indicator("ip", usual[1]))
        elif text := (parts := _COMMENT.split(line, maxsplit=1))[0].strip():
            try:
                about = details.commented(parts[1]) if parts[1:] else None
                yield Entry(_indicator(text), about=about)
            except InvalidIndicator as error:
                if not (banners.may_mention(text) and banners.level(text)):
                    yield Problem(number, str(error))


def _indicator(text: str) -> Indicator:
    """The first column. A URL may hold spaces and commas, so only a tab ends one."""
    first, *rest = _COLUMN.split(text, maxsplit=2)
    if rest and (log := log_lines.kind(text)):
        raise InvalidIndicator(f"the line is from {log}")
    whole = _found(text.partition("\t")[0]) if rest else None
    indicator = whole or identify(first)
    if doubt := names.doubt(indicator, text):
        raise InvalidIndicator(f'"{indicator.value[:80]}" {doubt}')
    # The first column of a hosts file, or the start of a range, would be a false indicator.
    if rest and indicator.type == "ip" and not indicator.is_range and _pairs_up(rest):
        raise InvalidIndicator("the line holds more than one indicator")
    return indicator


def _pairs_up(rest: list[str]) -> bool:
    if rest[0] == "-":
        other = _found(rest[-1].partition(" ")[0])
        return other is not None and other.type == "ip"
    return rest[0] == "localhost" or _found(rest[0]) is not None


def _found(text: str) -> Indicator | None:
    if len(text) < 10 and text.isdecimal():  # the usual second column, and refusing is slow
        return None
    try:
        return identify(text)
    except InvalidIndicator:
        return None
