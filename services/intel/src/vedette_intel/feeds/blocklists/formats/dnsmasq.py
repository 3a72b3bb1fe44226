"""dnsmasq's configuration, in which the longest matching domain wins."""

from vedette_intel.feeds.blocklists.formats.listing import Listing, Output


def write(listing: Listing) -> Output:
    lines = [f"address=/{name}/" for name in listing.entries]
    for spared in listing.protection.below(listing.entries):
        lines.append(f"server=/{spared.name}/#")
        if not spared.with_subdomains:
            lines.append(f"address=/*.{spared.name}/")
    return Output(listing.header("#"), lines)
