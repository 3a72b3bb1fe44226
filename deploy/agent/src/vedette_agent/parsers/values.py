"""Addresses, times and URLs, as logs write them."""

import re
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from urllib.parse import unquote

from vedette_schema import ip

_WITH_PORT = re.compile(r"\[([^\]]+)\](?::\d+)?|([\d.]+):\d+")
_TIME_FORMATS = (
    "%d/%b/%Y:%H:%M:%S %z",
    "%Y/%m/%d %H:%M:%S",
    "%a %b %d %H:%M:%S.%f %Y",
    "%a %b %d %H:%M:%S %Y",
)
LAST_SECOND = 2**33


def address(text: str) -> str | None:
    """The canonical spelling of one address, without its port or zone."""
    if ip.IPV4.fullmatch(text):
        return text
    if found := _WITH_PORT.fullmatch(text):
        text = found[1] or found[2]
    return None if "/" in text else ip.normalise(text.partition("%")[0])


@lru_cache(maxsize=128)
def seconds(text: str) -> float | None:
    """A time with no zone is local."""
    found = _seconds(text)
    return found if found is not None and 0 <= found < LAST_SECOND else None


def _seconds(text: str) -> float | None:
    with suppress(ValueError):
        number = float(text)
        return number / 1000 if number > LAST_SECOND else number
    with suppress(ValueError, OverflowError):
        return datetime.fromisoformat(text).timestamp()
    for form in _TIME_FORMATS:
        with suppress(ValueError, OverflowError):
            return datetime.strptime(text, form).timestamp()  # noqa: DTZ007
    return None


def decoded(path: str) -> str:
    """A URL without the log's escapes, and decoded twice, as attacks are often encoded twice."""
    return unquote(unquote(path.replace("\\x", "%").replace('\\"', '"')))
