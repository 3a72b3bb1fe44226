"""Two nftables sets and no rules. `nft -f` applies a whole file as one transaction."""

from collections.abc import Iterator
from itertools import chain

from vedette_intel.feeds.blocklists.formats.listing import Listing, Output

_TABLE = "inet vedette"


def write(listing: Listing) -> Output:
    lines = chain(
        [f"add table {_TABLE}"],
        _replace_set("ipv4", (each for each in listing.entries if ":" not in each)),
        _replace_set("ipv6", (each for each in listing.entries if ":" in each)),
    )
    return Output(listing.header("#"), lines)


def _replace_set(family: str, entries: Iterator[str]) -> Iterator[str]:
    name = f"{_TABLE} blocked_{family}"
    yield f"add set {name} {{ type {family}_addr; flags interval; auto-merge; }}"
    yield f"flush set {name}"
    if first := next(entries, None):  # Empty braces are a syntax error.
        yield f"add element {name} {{"
        yield from (f"  {each}," for each in chain([first], entries))
        yield "}"
