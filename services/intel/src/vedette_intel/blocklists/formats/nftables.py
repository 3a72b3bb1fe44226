"""Two nftables sets and no rules. `nft -f` applies a whole file as one transaction."""

from vedette_intel.blocklists.formats.listing import Listing, Written

_TABLE = "inet vedette"


def write(listing: Listing) -> Written:
    lines = [
        f"add table {_TABLE}",
        *_replace_set("ipv4", [each for each in listing.entries if ":" not in each]),
        *_replace_set("ipv6", [each for each in listing.entries if ":" in each]),
    ]
    return Written(listing.header("#"), lines)


def _replace_set(family: str, entries: list[str]) -> list[str]:
    name = f"{_TABLE} blocked_{family}"
    lines = [
        f"add set {name} {{ type {family}_addr; flags interval; auto-merge; }}",
        f"flush set {name}",
    ]
    if entries:  # Empty braces are a syntax error.
        lines += [f"add element {name} {{", *(f"  {each}," for each in entries), "}"]
    return lines
