"""Adblock rules, for Pi-hole and AdGuard Home."""

from vedette_intel.feeds.blocklists.formats.listing import Listing, Output


def write(listing: Listing) -> Output:
    lines = [f"||{name}^" for name in listing.entries]
    for spared in listing.protection.below(listing.entries):
        anchor = "||" if spared.with_subdomains else "|"
        lines.append(f"@@{anchor}{spared.name}^")
    return Output(listing.header("!"), lines)
