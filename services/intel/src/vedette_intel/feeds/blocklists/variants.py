"""The ways in which a list can be asked for, and the writer for each."""

from collections.abc import Callable, Mapping
from itertools import islice
from typing import Literal

import msgspec

from vedette_domain.long_text import lines_of, pieces_of
from vedette_intel.feeds.blocklists.formats import (
    adblock,
    dnsmasq,
    hosts,
    nftables,
    plain,
    rpz,
    spreadsheet,
    suricata,
    wazuh,
    zeek,
)
from vedette_intel.feeds.blocklists.formats.listing import Listing, Output
from vedette_intel.feeds.blocklists.store import Selection
from vedette_intel.indicators.marked.visibility import View
from vedette_intel.indicators.revisions import any_score, listed_entries, members
from vedette_intel.model import reputation
from vedette_runtime.errors import Invalid
from vedette_schema.indicators import IndicatorType

FormatName = Literal[
    "plain", "hosts", "adblock", "dnsmasq", "rpz", "nftables", "csv", "zeek", "suricata", "wazuh"
]
KINDS: tuple[IndicatorType, ...] = ("ip", "domain", "hash", "url")


class Format(msgspec.Struct, frozen=True):
    write: Callable[[Listing], Output]
    kinds: tuple[IndicatorType, ...]
    media_type: str = "text/plain"
    can_hold: Callable[[str], bool] | None = None


FORMATS: Mapping[FormatName, Format] = {
    "plain": Format(plain.write, KINDS),
    "hosts": Format(hosts.write, ("domain",)),
    "adblock": Format(adblock.write, ("domain",)),
    "dnsmasq": Format(dnsmasq.write, ("domain",)),
    "rpz": Format(rpz.write, ("ip", "domain"), can_hold=rpz.can_hold),
    "nftables": Format(nftables.write, ("ip",)),
    "csv": Format(spreadsheet.write, KINDS, "text/csv"),
    "zeek": Format(zeek.write, KINDS, can_hold=zeek.can_hold),
    # No buffer of Suricata's holds both a URL's host and its path.
    "suricata": Format(suricata.write, ("ip", "domain", "hash"), can_hold=suricata.can_hold),
    "wazuh": Format(wazuh.write, KINDS, can_hold=wazuh.can_hold),
}


class Variant(msgspec.Struct, frozen=True):
    selection: Selection
    limit: int | None
    comments: bool
    format: FormatName = "plain"
    scheme: bool = True
    view: View | None = None  # for a reader who sees marked entries

    def __post_init__(self) -> None:
        kind = self.selection.type
        if kind not in FORMATS[self.format].kinds:
            fitting = ", ".join(name for name, each in FORMATS.items() if kind in each.kinds)
            raise Invalid(f"The {kind} blocklist has no format {self.format}. It has: {fitting}.")
        if not self.scheme and (kind, self.format) != ("url", "plain"):
            raise Invalid("scheme=false is only for the url blocklist in the format plain.")

    @property
    def revision(self) -> str:
        within_default = self.selection.threshold <= reputation.LISTED
        return (listed_entries if within_default else any_score)(self.selection.type)

    @property
    def members_revision(self) -> str | None:
        """Set if a score can change only this list's order, and none of its lines."""
        selection = self.selection
        # A CSV row holds its score, and a zone's serial must be the same in every worker.
        if selection.threshold != reputation.LISTED or self.limit or self.format in ("csv", "rpz"):
            return None
        return members(selection.type, selection.category)

    def choose(self, text: list[str]) -> list[str]:
        """The entries to serve. The limit applies last, so skipped entries do not use it up."""
        can_hold = FORMATS[self.format].can_hold
        if self.scheme and not can_hold and not self.limit:
            return text
        entries = lines_of(text)
        if not self.scheme:
            entries = plain.without_schemes(entries)
        return list(pieces_of(islice(filter(can_hold, entries), self.limit)))
