"""The source of a Wazuh CDB list: keys without values. It has no comments."""

from collections.abc import Iterator
from ipaddress import IPv4Network

from vedette_intel.feeds.blocklists.formats.listing import Listing, Output


def write(listing: Listing) -> Output:
    keys = listing.entries
    if listing.type == "ip":  # Ranges may overlap, and a key must be unique.
        keys = iter(dict.fromkeys(key for entry in keys for key in _address_keys(entry)))
    return Output([], (f'"{key}":' if ":" in key else f"{key}:" for key in keys))


def can_hold(value: str) -> bool:
    """Wazuh matches a prefix only up to a dot, and has no way to escape a quote."""
    is_ipv6_range = ":" in value and "/" in value and "://" not in value
    return not is_ipv6_range and '"' not in value


def _address_keys(entry: str) -> Iterator[str]:
    """A range as prefixes of whole octets, such as `203.0.113.`, or else as its addresses."""
    if "/" not in entry:
        yield entry
        return
    network = IPv4Network(entry)
    octets = (network.prefixlen + 7) // 8
    for part in network.subnets(new_prefix=octets * 8):
        *kept, rest = f"{part.network_address}.".split(".", octets)
        yield ".".join(kept) + ("." if rest else "")
