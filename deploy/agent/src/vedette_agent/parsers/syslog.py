"""The time and the sender that a logger puts before a program's words."""

import re
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from vedette_agent.parsers.values import LAST_SECOND

_MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]
_DAY = 86_400
_TIME = (
    r"(?P<iso>\d{4}-\d\d-\d\d[T ]\d\d:\d\d\S*)"
    r"|(?:\w{3} )?(?P<month>[^\s<]+) +(?P<day>\d{1,2}) (?P<clock>\d\d:\d\d:[\d.]+)(?: \d{4})?"
)
_PROGRAM = r"(?:/[\w/]+/)?(?P<program>[^\s:\[]++)"
# BusyBox and the BSDs add a facility and level. No field ends in a colon, as a program's name does.
_FIELDS = r"(?: +[^\s:]\S*(?<!:))?(?: [a-z0-9]+\.[a-z]+)?"
_FILE_NAME = r"(?:[A-Za-z/.][^\s:]*+:)?"  # grep adds it
_FORMATS = (
    re.compile(
        rf"{_FILE_NAME}(?:<\d+>)?(?:{_TIME})(?: <[a-z0-9.]+>)?{_FIELDS} {_PROGRAM}"
        r"(?:\[(?P<pid>\d+)\])?: (?:\[ID \d+ [a-z0-9.]+\] )?(?P<text>.*)"
    ),
    re.compile(rf"<\d+>1 (?:{_TIME}) \S+ {_PROGRAM} (?P<pid>\S+) \S+ - +(?P<text>.*)"),  # RFC 5424
)


class Line(NamedTuple):
    """With no `program`, no logger has put anything before the text."""

    at: float | None
    program: str
    pid: str
    text: str


def split(line: str, now: float) -> Line:
    for form in _FORMATS:
        if found := form.fullmatch(line):
            iso, month, day, clock, program, pid, text = found.groups()
            return Line(_time(iso, month, day, clock, now), program, pid or "", text)
    return Line(None, "", "", line)


@lru_cache(maxsize=1)  # the lines of one second come together
def _time(iso: str | None, month: str, day: str, clock: str, now: float) -> float:
    """A time with no zone is local. One that cannot be read is that of the reading."""
    with suppress(ValueError, OverflowError):
        if iso:
            return min(max(datetime.fromisoformat(iso).timestamp(), 0), LAST_SECOND)
        rest = f"{_MONTHS.index(month) + 1:02}-{int(day):02}T{clock}"
        return min(_readings(rest, now), key=lambda seconds: abs(now - seconds))
    return now


def _readings(without_year: str, now: float) -> list[float]:
    """The past times that it may mean: in either year, and twice when the clocks go back."""
    found, year = [], datetime.fromtimestamp(now + _DAY).year  # noqa: DTZ006
    for each in (year, year - 1):
        with suppress(ValueError):  # February 29
            moment = datetime.fromisoformat(f"{each}-{without_year}")
            found += [moment.replace(fold=fold).timestamp() for fold in (0, 1)]
    return [seconds for seconds in found if seconds < now + _DAY]
