"""Times as people read and type them: in the local zone, or as a span from now."""

import re
import time
from datetime import datetime

import click

from vedette_schema import durations
from vedette_schema.wire import Timestamp

_UNITS = (("d", 86_400), ("h", 3600), ("min", 60), ("s", 1))


def local(moment: datetime) -> str:
    try:
        return f"{moment.astimezone():%Y-%m-%d %H:%M:%S}"
    except (OverflowError, ValueError):  # the year 9999 may end before that local time
        return str(moment)


def span(seconds: float) -> str:
    """The two largest units, as in `3 h 5 min`."""
    parts: list[str] = []
    rest = round(seconds)
    for name, size in _UNITS:
        count, rest = divmod(rest, size)
        if count or parts:
            parts.append(f"{count} {name}" if count else "")
    return " ".join(filter(None, parts[:2])) or "0 s"


def ago(moment: datetime | None) -> str:
    return f"{span(max(0, time.time() - moment.timestamp()))} ago" if moment else "never"


def ending(moment: datetime | None) -> str:
    return local(moment) if moment else "never"


def from_now(duration: str, option: str) -> Timestamp:
    if not (seconds := _seconds(duration)):
        raise click.BadParameter("expected a number and s, m, h, d or w", param_hint=option)
    return Timestamp.of(time.time() + seconds)


def past(context: click.Context, option: click.Parameter, text: str | None) -> Timestamp | None:
    """An option's callback, which reads `2h` as two hours ago, and a time with no zone as local."""
    if text is None:
        return None
    if seconds := _seconds(text):
        return Timestamp.of(max(0, time.time() - seconds))
    try:
        return Timestamp.of(datetime.fromisoformat(text.strip().upper()).timestamp())
    except (ValueError, OverflowError):
        expected = "expected a span such as 2h or 7d, or a time such as '2026-03-07 12:00'"
        raise click.BadParameter(expected) from None


def _seconds(duration: str) -> int | None:
    found = re.fullmatch(r"([1-9][0-9]{0,4}) ?([smhdw])", duration.strip())
    return durations.seconds(found[1] + found[2]) if found else None
