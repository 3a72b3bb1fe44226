"""Ranges as single addresses, for the bouncers that cannot match a range."""

import asyncio
from collections.abc import Iterable
from ipaddress import ip_network

from vedette_domain.long_text import split
from vedette_intel.feeds.bouncers import store
from vedette_intel.feeds.bouncers.store import Bans
from vedette_runtime.db.queries import Queries
from vedette_schema.indicators import indicator_id
from vedette_schema.ranges import RangeSet
from vedette_schema.wire import Timestamp

# Limited because the firewall bouncer reads its whole set for every 200 addresses that it adds.
# This is half the capacity of the smallest ipset that it creates.
MOST_ADDRESSES = 32_768
# Keeps an answer small however many ranges have ended. The latest are lifted first.
_MOST_LIFTED = 8 * MOST_ADDRESSES


async def expand(db: Queries, key_id: str, bans: Bans, now: Timestamp) -> Bans:
    """Add the addresses of the smallest ranges. The ranges stay, as ipset and pf can use them."""
    if "/" not in bans.new and not bans.deleted:
        return bans
    current = await store.choose_ranges(db, key_id, MOST_ADDRESSES, now)
    new, deleted = split(bans.new, " "), split(bans.deleted, " ")
    ended = [value for value in deleted if "/" in value]
    expanded = await store.expanded_ranges(db, key_id, ended, _MOST_LIFTED) if ended else []

    def addresses_at_risk() -> dict[str, str]:
        return {indicator_id(each): each for each in _addresses(expanded) | _firsts(ended)}

    at_risk = await asyncio.to_thread(addresses_at_risk)
    listed = await store.listed_addresses(db, list(at_risk)) if at_risk else []

    def combine() -> Bans:
        leaving = _addresses(expanded).union(deleted)
        kept = _within(current, leaving | _firsts(ended)).union(listed)
        added = _addresses(set(current).intersection(new))
        # In nftables a range stands for its first address, so lifting it lifts that one too.
        added |= _firsts(ended) & kept
        return Bans(" ".join([*new, *added.difference(new)]), " ".join(leaving - kept))

    return await asyncio.to_thread(combine)


def _addresses(ranges: Iterable[str]) -> set[str]:
    return {str(address) for each in ranges for address in ip_network(each)}


def _within(ranges: list[str], values: set[str]) -> set[str]:
    """The single addresses among `values` that one of the ranges holds."""
    banned = RangeSet.of(ranges if values else [])
    return {value for value in values if "/" not in value and banned.overlaps(value)}


def _firsts(ranges: Iterable[str]) -> set[str]:
    return {each.partition("/")[0] for each in ranges}
