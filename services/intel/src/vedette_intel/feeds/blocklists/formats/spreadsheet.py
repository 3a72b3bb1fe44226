"""CSV, from the store's detailed entries."""

import math
import re
from collections.abc import Iterator
from functools import lru_cache

import msgspec

from vedette_intel.feeds.blocklists.formats.listing import Listing, Output
from vedette_intel.feeds.blocklists.store import Details
from vedette_intel.model import reputation
from vedette_schema.indicators import IndicatorType
from vedette_schema.markings import TLPS
from vedette_schema.wire import Timestamp

_HEADER = "value,type,reputation,category,firstSeen,lastSeen"
_FORMULA_STARTS = ("=", "+", "-", "@")
_NEEDS_QUOTES = re.compile('[,;"]')
# Where the locale splits at semicolons, what follows one starts a cell. One that has an apostrophe
# already gets another, so that a reader can take ours off again.
_INNER_FORMULA = re.compile(";(?='*+[=+@-])")
_decode = msgspec.json.Decoder(Details).decode


def write(listing: Listing) -> Output:
    output = Output([_HEADER + ",tlp" * bool(listing.tlp)], ())
    output.pieces = _rows(listing, output)
    return output


def _rows(listing: Listing, output: Output) -> Iterator[str]:
    now = listing.now.timestamp()

    @lru_cache(maxsize=1024)  # the entries of one import or batch share their details
    def other_cells(details: str) -> str:
        entry, score = _decode(details), 0
        if not entry.pinned:
            score = reputation.reputation(entry.vouched, entry.community, now, listing.type)
            output.stale_at = min(output.stale_at, _fades_from(score, entry, listing.type))
        category = min(entry.categories, key=lambda c: (-entry.categories[c], c), default="")
        seen = f"{Timestamp.of(entry.first_seen)},{Timestamp.of(entry.last_seen)}"
        tlp = f",{TLPS[entry.tlp]}" if listing.tlp else ""
        return f"{listing.type},{score},{category},{seen}{tlp}"

    for line in listing.entries:
        value, _, details = line.partition("\t")
        yield f"{cell(value)},{other_cells(details)}"


def _fades_from(score: int, entry: Details, kind: IndicatorType) -> float:
    """When the rounded reputation next rises."""
    needed = reputation.evidence_for(score)
    community = entry.community if needed < reputation.COMMUNITY_CAP else None
    level = reputation.larger(entry.vouched, community)
    if level is None or needed <= 0:
        return math.inf
    return (level - math.log2(needed)) * reputation.HALF_LIFE[kind]


def cell(text: str) -> str:
    """Quote a value, and keep a spreadsheet from running it as a formula."""
    if text.startswith(_FORMULA_STARTS):
        text = f"'{text}"
    if not _NEEDS_QUOTES.search(text):
        return text
    return '"' + _INNER_FORMULA.sub(";'", text).replace('"', '""') + '"'
