"""What a writer takes, and what it gives."""

import math
from dataclasses import dataclass
from functools import cached_property

import msgspec

from vedette_intel.protection.rules import Protection
from vedette_runtime.lines import count, split
from vedette_schema.indicators import IndicatorType
from vedette_schema.markings import TLPS
from vedette_schema.wire import Timestamp

_TITLES = {"ip": "IP", "domain": "Domain", "hash": "Hash", "url": "URL"}


@dataclass(frozen=True)
class Listing:
    type: IndicatorType
    text: str  # the entries, worst first, a line each
    protection: Protection
    comments: bool
    changed_at: Timestamp
    now: Timestamp
    serial: int
    tlp: int = 0  # the rank of its strictest marking

    @cached_property
    def entries(self) -> list[str]:
        return split(self.text)

    def header(self, mark: str) -> list[str]:
        if not self.comments:
            return []
        return [
            f"{mark} Vedette {_TITLES[self.type]} Blocklist",
            f"{mark} Generated: {self.changed_at}",
            f"{mark} Total: {count(self.text)}",
            *([f"{mark} TLP:{TLPS[self.tlp].upper()}"] if self.tlp else []),
        ]


class Written(msgspec.Struct, frozen=True):
    head: list[str]  # The ETag leaves these lines out.
    lines: list[str]
    stale_at: float = math.inf  # when time alone changes a line, in seconds since 1970
