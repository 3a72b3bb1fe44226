"""Lengths of time as rules and commands write them, such as 10m or 7d."""

import re

_DURATION = re.compile(r"[1-9][0-9]{0,5}[smhdw]")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


def seconds(text: str) -> int | None:
    """None if the text is not a duration."""
    return int(text[:-1]) * _SECONDS[text[-1]] if _DURATION.fullmatch(text) else None
