"""Dates as publishers and spreadsheets write them."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from vedette_intel.intake.imports.entry import Notice
from vedette_intel.intake.imports.records import cells
from vedette_schema.intel import DateOrder
from vedette_schema.wire import EPOCH, Timestamp

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_UNIX_TIME = re.compile(r"([12][0-9]{9})(?:[0-9]{3}|\.[0-9]+)?")
# Spreadsheets count days. These are the years from 1982 to 2064.
_SERIAL = re.compile(r"[345][0-9]{4}(?:[.,][0-9]+)?")
_SERIAL_OF_1970 = 25_569
_ISO = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[ t][0-9]{2}:[0-9]{2}:[0-9]{2}z?)?")
_COMPACT = re.compile(r"20[0-9]{6}(?:t[0-9]{4,6}z?)?")
_DATE = re.compile(r"([0-9]{1,4}|[a-z]{3,9})([-/. ])([0-9]{1,2}|[a-z]{3,9}),?\2([0-9]{1,4})(.*)")
_ORNAMENTS = re.compile(r"\A(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? |(?<=[0-9])(?:st|nd|rd|th)\b")
_CLOCK = re.compile(r",?\s+([0-9]{1,2})(:[0-9:.]+)\s?([ap]m)?(.*)")
_NO_DATE = re.compile(r"[0:. -]+|never|false|true|(?:0001|1970)-01-01.*", re.IGNORECASE)


class Calendar:
    """Reads the dates of one file, and remembers what it had to leave unread."""

    def __init__(
        self, chosen: DateOrder | None = None, examples: Mapping[DateOrder, str] | None = None
    ) -> None:
        self._examples = examples or {}
        self._order = chosen or (next(iter(self._examples)) if len(self._examples) == 1 else None)
        self._ambiguous: str | None = None
        self._unreadable: str | None = None

    def read(self, text: str) -> Timestamp | None:
        if moment := read(text, self._order):
            return moment
        if read(text, "day-first"):
            self._ambiguous = self._ambiguous or text
        elif not _NO_DATE.fullmatch(text):
            self._unreadable = self._unreadable or text
        return None

    def notices(self) -> Iterator[Notice]:
        if self._ambiguous:
            cause = "nothing in the file says which"
            if self._examples:
                cause = f"the file has both {' and '.join(sorted(self._examples.values()))}"
            yield Notice(
                f"Dates such as {cells.shown(self._ambiguous)} are ambiguous and were left unread: "
                f"the day or the month may come first, and {cause}. Import it again with "
                "dates=day-first or dates=month-first (--dates in the command)."
            )
        if self._unreadable:
            yield Notice(
                f"Dates such as {cells.shown(self._unreadable)} could not be read and were left "
                "out. Write them as 2026-03-14 or 2026-03-14T11:30:00Z."
            )


def read(text: Any, order: DateOrder | None = None) -> Timestamp | None:
    """None for what is no date, and for one such as 01/02/2024 unless the order is given."""
    if not isinstance(text, str):
        return None
    if match := _UNIX_TIME.fullmatch(text):
        return Timestamp.of(int(match[1]))
    if _SERIAL.fullmatch(text):
        return Timestamp.of(round((float(text.replace(",", ".")) - _SERIAL_OF_1970) * 86_400))
    try:
        moment = _parse(text.strip().lower(), order)
    except ValueError:
        return None
    return moment if moment > EPOCH else None


def _parse(text: str, order: DateOrder | None) -> Timestamp:
    if _COMPACT.fullmatch(text) or _ISO.fullmatch(text):
        return Timestamp.parse(text)
    if not (match := _DATE.fullmatch(_ORNAMENTS.sub("", text))):
        raise ValueError("not a date")
    first, separator, second, third, time = match.groups()
    year, month, day = _ordered(first, second, third, order or _usual_order(separator))
    # 26-03-04 could as well begin with its year.
    if len(year) == 2 and (separator == "/" or month.isalpha()):
        year = f"{19 if year >= '70' else 20}{year}"
    date = f"{year}-{_month(month):02}-{int(day):02}"
    try:
        return Timestamp.parse(date + _time(time))
    except ValueError:
        # The day is worth having, also before a time such as "07:XX" or "10:00 EST".
        if not time.startswith((" ", ",", "t")):
            raise
        return Timestamp.parse(date)


def _usual_order(separator: str) -> DateOrder | None:
    return "day-first" if separator == "." else None


def _ordered(first: str, second: str, third: str, order: DateOrder | None) -> tuple[str, str, str]:
    """The year, month and day."""
    if first.isdigit() and len(first) == 4:
        return first, second, third
    if first.isalpha() or (second.isdigit() and int(second) > 12):
        return third, first, second
    if second.isalpha() or int(first) > 12 or int(first) == int(second) or order == "day-first":
        return third, second, first
    if order == "month-first":
        return third, first, second
    raise ValueError("either number could be the month")


def _month(text: str) -> int:
    return int(text) if text.isdigit() else _MONTHS.index(text[:3]) + 1


def _time(text: str) -> str:
    text = text.removesuffix("utc").removesuffix("gmt").removesuffix("(utc)")
    if not (match := _CLOCK.fullmatch(text)):
        return text
    hour, rest, half, zone = match.groups()
    hours = int(hour) % 12 + 12 * (half == "pm") if half else int(hour)
    return f" {hours:02}{rest}{zone}"
