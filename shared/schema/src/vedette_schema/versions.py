"""The versions of agents' updates."""

import re
from datetime import timedelta
from functools import lru_cache

from vedette_schema.wire import Timestamp

_VERSION = re.compile(r"v([0-9]{8})\.([0-9]{1,8})")
_MILLISECOND = timedelta(milliseconds=1)


@lru_cache(maxsize=64)  # each heartbeat's answer names one
def version(at: Timestamp) -> str:
    """A version names a change's day and millisecond. A counter would repeat after a restore."""
    midnight = at.replace(hour=0, minute=0, second=0, microsecond=0)
    return f"v{at:%Y%m%d}.{(at - midnight) // _MILLISECOND}"


def version_time(text: str | None) -> Timestamp | None:
    if not (parts := _VERSION.fullmatch(text or "")):
        return None
    try:
        return Timestamp.parse(parts[1]) + int(parts[2]) * _MILLISECOND
    except (ValueError, OverflowError):
        return None
