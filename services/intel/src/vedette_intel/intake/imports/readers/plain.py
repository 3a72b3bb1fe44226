"""Reads a list with one indicator on each line."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from vedette_intel.intake.imports.entry import Entry, Item
from vedette_intel.intake.imports.files import banners, log_lines, ranges, remarks, tables
from vedette_intel.intake.imports.records import details, names
from vedette_schema.indicators import Indicator, InvalidIndicator, identify
from vedette_schema.intel import Problem
from vedette_schema.ip import IPV4

_COMMENT = re.compile(r"\A\s*+!|(?:\A|\s)(?:[#;]|//)")
_COLUMN = re.compile(r"[\s,;]+")
# In `name##.banner` and the like, an adblock rule only hides a part of an innocent page.
_OTHER_COLUMN = re.compile(r"\||#(?![@?$%]{0,2}#)")
_WORD = re.compile(r"[^\W\d_]{2}")
# Nearly every line of the largest lists, which needs none of the checks below.
_ADDRESS_AND_COUNT = re.compile(rf"({IPV4.pattern})(?:\t[0-9]{{1,9}})?")


def read(lines: Iterable[str]) -> Iterator[Item]:
    lines = iter(lines)
    head = list(islice(lines, tables.HEAD_LINES))
    usual: remarks.Caveat | None = "files" if names.include_files(head) else None
    caveat: remarks.Caveat | None = None
    comments = _Comments()
    for number, line in enumerate(chain(head, lines), start=1):
        if not caveat and (address := _ADDRESS_AND_COUNT.fullmatch(line)):
            yield Entry(Indicator("ip", address[1]))
            continue
        is_word = line[:1].isalnum() and " " not in line and line.isprintable()
        text, *comment = (line,) if is_word else _COMMENT.split(line, maxsplit=1)
        if not (text := text.strip()):
            if comment:
                caveat = comments.after(line, comment[0], number, caveat)
            else:
                comments.skip(number)
            continue
        try:
            found = _indicators(text)
            if comment and remarks.clears(comment[0]):
                raise InvalidIndicator(f'"{found[0].value[:80]}" {remarks.HARMLESS}')
        except InvalidIndicator as error:
            if not (banners.may_mention(text) and banners.level(text)):
                yield Problem(number, str(error))
                caveat = _after(text, caveat)
            continue
        for each in found:
            if (caveat or usual) and (doubt := _doubt(each, text, caveat, usual)):
                yield Problem(number, f'"{each.value[:80]}" {doubt}')
            else:
                yield Entry(each, about=details.commented(comment[0]) if comment else None)


class _Comments:
    """Follows the caveat through the lines that are only a comment."""

    def __init__(self) -> None:
        self._outline = remarks.Outline()
        self._last = 0  # the last line that was a comment or blank
        self._opened = False  # whether this paragraph of comments has had words
        self._titled = False  # whether its first words gave the caveat

    def skip(self, number: int) -> None:
        self._last, self._opened, self._titled = number, False, False

    def after(
        self, line: str, comment: str, number: int, present: remarks.Caveat | None
    ) -> remarks.Caveat | None:
        follows = self._last == number - 1
        if not follows:
            self.skip(number)
        self._last = number
        # A feed's title stands some lines above its entries, with other notes between.
        if not _WORD.search(comment) or (follows and present == "fingerprints"):
            return present
        own = remarks.of_heading(comment)
        # Amid a feed's notes, "False positives:" is no title, and the next note ends it.
        is_note = self._titled or (follows and comment.lstrip("#; ").startswith("("))
        if is_note and not own and not remarks.names_threats(comment):
            return present
        self._titled = own in ("harmless", "victims") and (self._titled or not self._opened)
        self._opened = True
        self._outline.read(line)
        return (self._outline.caveat if line.startswith("##") else None) or own


def _after(text: str, present: remarks.Caveat | None) -> remarks.Caveat | None:
    """The caveat that holds after a line with no indicator, which may be a heading."""
    text = text.rstrip('",;\t ')
    if "." in text and not text.endswith(":"):
        return present
    is_heading = text.endswith(":") or len(text.split(maxsplit=3)) <= 3
    return remarks.of_heading(text) or (None if is_heading else present)


def _doubt(found: Indicator, text: str, caveat: str | None, usual: str | None) -> str | None:
    if usual and found.type == "domain" and names.may_be_file(found.value, text):
        return "may be a file name"
    return remarks.doubt(found, caveat)


def _indicators(text: str) -> list[Indicator]:
    """The first column. A URL may hold spaces and commas, so only a tab ends one."""
    first, *rest = _COLUMN.split(text, maxsplit=2)
    if rest and (log := log_lines.kind(text)):
        raise InvalidIndicator(f"the line is from {log}")
    if rest and (ends := ranges.ends(text)):
        return ranges.between(*ends)
    try:
        indicator = (_found(text.partition("\t")[0]) if rest else None) or identify(first)
    except InvalidIndicator:
        if ends := ranges.ends(text):
            return ranges.between(*ends)
        cut, *rest = _OTHER_COLUMN.split(text, maxsplit=2)
        if not (rest and (found := _found(cut))):
            raise
        first, indicator = cut, found
    if doubt := names.doubt(indicator, text):
        raise InvalidIndicator(f'"{indicator.value[:80]}" {doubt}')
    return [_beside(indicator, text[len(first) :], rest) if rest else indicator]


def _beside(indicator: Indicator, remark: str, rest: list[str]) -> Indicator:
    """The subject of a line that has more columns."""
    if indicator.type != "url" and remarks.clears(remark):
        raise InvalidIndicator(f'"{indicator.value[:80]}" {remarks.HARMLESS}')
    if indicator.type not in ("ip", "domain") or indicator.is_range:
        return indicator
    other = _found(rest[0])
    if other and names.is_host(indicator, other):
        return other
    # The first column of a hosts file, or the start of a range, would be a false indicator.
    if indicator.type == "ip" and (other or rest[0] == "localhost"):
        cells = [indicator.value, *" ".join(rest).split(maxsplit=2)]
        if block := ranges.unlabelled(cells):
            return block
        raise InvalidIndicator("the line holds more than one indicator")
    return indicator


def _found(text: str) -> Indicator | None:
    if len(text) < 10 and text.isdecimal():  # the usual second column, and refusing is slow
        return None
    try:
        return identify(text)
    except InvalidIndicator:
        return None
