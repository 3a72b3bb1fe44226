"""Finds the protected names, URLs and mailboxes that lie under a listed value."""

import asyncio
from operator import attrgetter

from vedette_intel.indicators import store
from vedette_intel.model.cover import covering_values, host
from vedette_intel.model.protection import Protection
from vedette_runtime.db.queries import Queries
from vedette_schema.feeds import ListException
from vedette_schema.indicators import indicator_id
from vedette_schema.wire import Timestamp


async def exceptions(db: Queries, protection: Protection, now: Timestamp) -> list[ListException]:
    """Only digests, of those that a list needs, so that a feed's key cannot read the allowlist."""
    covers, ids, addresses = await asyncio.to_thread(_possible_covers, protection)
    rows = await store.find(db, ids, addresses)
    listed = {row.covers or row.value for row in rows if row.listed_at(now)}
    needed = (each for each, above in covers if not listed.isdisjoint(above))
    return sorted(needed, key=attrgetter("value"))


def _possible_covers(
    protection: Protection,
) -> tuple[list[tuple[ListException, list[str]]], list[str], list[str]]:
    """Each protected value with what could cover it; the ids of those; and the addresses."""
    covers, addresses = [], set()
    named = dict(protection.named())
    protected = {each.value for each in named}
    with_all_below = {each.value for each, with_subdomains in named.items() if with_subdomains}
    for indicator, with_subdomains in named.items():
        site, around = host(indicator), covering_values(indicator)
        if not with_all_below.isdisjoint(around) or (
            site and protection.reason(site.type, site.value)
        ):
            continue  # its host or a parent already spares it
        if above := [each for each in around if each not in protected]:
            covers.append((ListException(indicator_id(indicator.value), with_subdomains), above))
            if site and site.type == "ip":
                addresses.add(site.value)
    values = {each for _, above in covers for each in above}
    return covers, [indicator_id(each) for each in values], list(addresses)
