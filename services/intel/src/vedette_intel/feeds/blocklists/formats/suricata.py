"""For Suricata: addresses as IP reputation, domains as a dataset, and hashes for `filesha256`."""

from base64 import b64encode

from vedette_intel.feeds.blocklists.formats.listing import Listing, Output

# The last of Suricata's categories, since other sources number theirs from the start.
_CATEGORY = 59
_WORST = 127
_SHA256_LENGTH = 64


def write(listing: Listing) -> Output:
    if listing.type == "ip":
        lines = (f"{_as_range(each)},{_CATEGORY},{_WORST}" for each in listing.entries)
        return Output(listing.header("#"), lines)
    if listing.type == "domain":  # A dataset has no comments.
        return Output([], (b64encode(name.encode()).decode() for name in listing.entries))
    # An empty file would fail its rule too, so it gets a hash that no file has.
    return Output(listing.header("#"), listing.text or ["0" * _SHA256_LENGTH])


def can_hold(value: str) -> bool:
    """A file of hashes has one algorithm, and a hash of another length fails its rule."""
    is_hash = value.isalnum()
    return not is_hash or len(value) == _SHA256_LENGTH


def _as_range(entry: str) -> str:
    """Bare addresses go into the table of hosts, and Suricata stops reading when that is full."""
    if "/" in entry:
        return entry
    return f"{entry}/128" if ":" in entry else f"{entry}/32"
