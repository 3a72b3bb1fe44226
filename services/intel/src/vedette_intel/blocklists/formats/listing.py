"""What a writer takes, and what it gives."""

import math

import msgspec

from vedette_intel.protection.rules import Protection
from vedette_schema.indicators import IndicatorType
from vedette_schema.wire import Timestamp

_SLICE = 100_000
_TITLES = {"ip": "IP", "domain": "Domain", "hash": "Hash", "url": "URL"}


class Listing(msgspec.Struct, frozen=True):
    type: IndicatorType
    text: str  # the entries, worst first, a line each
    protection: Protection
    comments: bool
    changed_at: Timestamp
    now: Timestamp
    serial: int

    @property
    def entries(self) -> list[str]:
        return split(self.text)

    def header(self, mark: str) -> list[str]:
        if not self.comments:
            return []
        total = self.text.count("\n") + bool(self.text)
        return [
            f"{mark} Vedette {_TITLES[self.type]} Blocklist",
            f"{mark} Generated: {self.changed_at}",
            f"{mark} Total: {total}",
        ]


def split(text: str) -> list[str]:
    """A slice at a time: one call on a million lines would keep the event loop from the GIL."""
    lines, start = [], 0
    while start < len(text):
        if (end := text.find("\n", start + _SLICE)) < 0:
            end = len(text)
        lines += text[start:end].split("\n")
        start = end + 1
    return lines


class Written(msgspec.Struct, frozen=True):
    head: list[str]  # The ETag leaves these lines out.
    lines: list[str]
    stale_at: float = math.inf  # when time alone changes a line, in seconds since 1970
