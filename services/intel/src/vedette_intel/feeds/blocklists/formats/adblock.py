"""Adblock rules, for Pi-hole and AdGuard Home."""

from vedette_intel.feeds.blocklists.formats.listing import Listing, Written


def write(listing: Listing) -> Written:
    lines = [f"||{name}^" for name in listing.entries]
    for spared in listing.protection.below(listing.entries):
        anchor = "||" if spared.with_subdomains else "|"
        lines.append(f"@@{anchor}{spared.name}^")
    return Written(listing.header("!"), lines)
