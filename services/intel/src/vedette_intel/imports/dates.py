"""Dates as publishers and spreadsheets write them, where they have only one reading."""

import re

from vedette_schema.wire import EPOCH, Timestamp

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_UNIX_TIME = re.compile(r"([12][0-9]{9})(?:[0-9]{3}|\.[0-9]+)?")
_DATE = re.compile(r"([0-9]{1,4}|[a-z]{3,9})([-/. ])([0-9]{1,2}|[a-z]{3,9}),?\2([0-9]{1,4})(.*)")


def read(text: str) -> Timestamp | None:
    """None for what is no date, and for one such as 01/02/2024."""
    if match := _UNIX_TIME.fullmatch(text):
        return Timestamp.of(int(match[1]))
    if not (match := _DATE.fullmatch(text.lower())):
        return None
    first, separator, second, third, time = match.groups()
    try:
        year, month, day = _ordered(first, second, third, separator)
        date = f"{year}-{_month(month):02}-{int(day):02}"
        moment = Timestamp.parse(date + time.removesuffix("utc"))
    except ValueError:
        return None
    return moment if moment > EPOCH else None


def _ordered(first: str, second: str, third: str, separator: str) -> tuple[str, str, str]:
    """The year, month and day."""
    if first.isdigit() and len(first) == 4:
        return first, second, third
    if first.isalpha() or (second.isdigit() and int(second) > 12):
        return third, first, second
    if second.isalpha() or separator == "." or int(first) > 12 or int(first) == int(second):
        return third, second, first
    raise ValueError("either number could be the month")


def _month(text: str) -> int:
    return int(text) if text.isdigit() else _MONTHS.index(text[:3]) + 1
