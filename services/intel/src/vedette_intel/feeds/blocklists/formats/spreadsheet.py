"""CSV, from the store's detailed entries."""

import math
from collections.abc import Iterator

import msgspec

from vedette_intel.feeds.blocklists.formats.listing import Listing, Output
from vedette_intel.feeds.blocklists.store import Details
from vedette_intel.model import reputation
from vedette_schema.indicators import IndicatorType
from vedette_schema.markings import TLPS
from vedette_schema.wire import Timestamp

_HEADER = "value,type,reputation,category,firstSeen,lastSeen"
_FORMULA_STARTS = ("=", "+", "-", "@")
_decode = msgspec.json.Decoder(Details).decode


def write(listing: Listing) -> Output:
    output = Output([_HEADER + ",tlp" * bool(listing.tlp)], ())
    output.pieces = _rows(listing, output)
    return output


def _rows(listing: Listing, output: Output) -> Iterator[str]:
    now = listing.now.timestamp()
    for entry in map(_decode, listing.entries):
        score = 0
        if not entry.pinned:
            score = reputation.reputation(entry.vouched, entry.community, now, listing.type)
            output.stale_at = min(output.stale_at, _fades_from(score, entry, listing.type))
        category = min(entry.categories, key=lambda c: (-entry.categories[c], c), default="")
        seen = f"{Timestamp.of(entry.first_seen)},{Timestamp.of(entry.last_seen)}"
        tlp = f",{TLPS[entry.tlp]}" if listing.tlp else ""
        yield f"{cell(entry.value)},{listing.type},{score},{category},{seen}{tlp}"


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
    # Where the locale splits at semicolons, what follows one starts a cell.
    for start in _FORMULA_STARTS:
        text = text.replace(f";{start}", f";'{start}")
    if any(mark in text for mark in ',;"'):
        return '"' + text.replace('"', '""') + '"'
    return text
