"""The input and output of a format's writer."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import msgspec

from vedette_domain.long_text import lines_of
from vedette_intel.model.protection import Protection
from vedette_schema.indicators import IndicatorType
from vedette_schema.markings import TLPS
from vedette_schema.wire import Timestamp

_TITLES = {"ip": "IP", "domain": "Domain", "hash": "Hash", "url": "URL"}


@dataclass(frozen=True)
class Listing:
    type: IndicatorType
    text: list[str]  # the entries, worst first, in pieces of whole lines
    protection: Protection
    comments: bool
    changed_at: Timestamp
    now: Timestamp
    serial: int
    tlp: int = 0  # the rank of its strictest marking

    @property
    def entries(self) -> Iterator[str]:
        """One at a time: a list of a million strings would take five times the text's memory."""
        return lines_of(self.text)

    def header(self, mark: str) -> list[str]:
        if not self.comments:
            return []
        total = sum(piece.count("\n") + 1 for piece in self.text)
        return [
            f"{mark} Vedette {_TITLES[self.type]} Blocklist",
            f"{mark} Generated: {self.changed_at}",
            f"{mark} Total: {total}",
            *([f"{mark} TLP:{TLPS[self.tlp].upper()}"] if self.tlp else []),
        ]


class Output(msgspec.Struct):
    head: list[str]  # The ETag leaves these lines out.
    pieces: Iterable[str]  # each of one or more whole lines
    # When time alone changes a line, in seconds since 1970. Known once `pieces` has been read.
    stale_at: float = math.inf
