"""The summary of a period's events, and the pruning of events, which must keep it right."""

import asyncio
from collections.abc import Mapping
from datetime import timedelta
from itertools import islice

from msgspec.structs import replace

from vedette_fleet.records.rollups import store as rollups
from vedette_fleet.records.threats import store as threats
from vedette_runtime.db import retention
from vedette_runtime.db.transaction import Transaction
from vedette_schema.fleet import (
    SummaryPeriod,
    ThreatSummary,
    TopAddress,
    TopAgent,
)
from vedette_schema.wire import SEVERITIES

_HOURS: Mapping[SummaryPeriod, int] = {"1h": 1, "6h": 6, "24h": 24, "7d": 7 * 24, "30d": 30 * 24}
_LONGEST = timedelta(hours=max(_HOURS.values()))
_LIMITS: Mapping[threats.Facet, int] = {"severity": 4, "type": 1000, "agent": 10, "attacker": 10}
_PRUNING = "prune threats"
# A request that waited for the lock can have an earlier `now` than the one that held it.
_SKEW = timedelta(minutes=1)


async def summarise(tx: Transaction, org_id: str | None, period: SummaryPeriod) -> ThreatSummary:
    """Update the counts saved by the last request, which costs only what has changed since.

    Updating them as events arrive would cost a write for each attacker and period. A first request
    starts from the hourly rollups.
    """
    name, length = _name(period, org_id), timedelta(hours=_HOURS[period])
    await tx.lock(_PRUNING, shared=True)
    await tx.lock(f"summary {name}")
    since, earlier = tx.now - length, await threats.tallied(tx, name)
    # After a long pause, counting afresh is less work. A clock that was set back needs it too.
    if earlier and not -_SKEW < since - earlier.since < length / 2:
        await threats.forget_summary(tx, name)
        earlier = None
    since = max(since, earlier.since) if earlier else since
    await threats.tally(tx, name, org_id, since, earlier)

    counts = {facet: await threats.ranking(tx, name, facet, n) for facet, n in _LIMITS.items()}
    return _summary(period, counts)


async def summarise_matching(
    tx: Transaction,
    org_id: str | None,
    marked_org: str | None,
    period: SummaryPeriod,
    filters: threats.Filters,
) -> ThreatSummary:
    """Count the events themselves, since no counts are saved for a filter."""
    recent = replace(filters, since=tx.now - timedelta(hours=_HOURS[period]))
    rows = await threats.rankings(tx, org_id, marked_org, recent, max(_LIMITS.values()))
    counts = {
        facet: dict(islice(((row.key, row.count) for row in rows if row.facet == facet), n))
        for facet, n in _LIMITS.items()
    }
    return _summary(period, counts)


def _summary(
    period: SummaryPeriod, counts: Mapping[threats.Facet, dict[str, int]]
) -> ThreatSummary:
    return ThreatSummary(
        period=period,
        total=sum(counts["severity"].values()),
        by_severity={**dict.fromkeys(SEVERITIES, 0), **counts["severity"]},
        by_type=counts["type"],
        top_agents=[TopAgent(*key.partition(" ")[::2], n) for key, n in counts["agent"].items()],
        top_source_ips=[TopAddress(ip, n) for ip, n in counts["attacker"].items()],
    )


def _name(period: SummaryPeriod, org_id: str | None) -> str:
    return f"{period} {org_id or ''}"


async def forget_counts(tx: Transaction, org_id: str) -> None:
    """Before all of an organisation's events are deleted: drop every count that includes them."""
    await tx.lock(_PRUNING)
    for period in _HOURS:
        await threats.forget_summary(tx, _name(period, org_id))
        await threats.forget_summary(tx, _name(period, None))
    await rollups.erase(tx, org_id)


async def prune(tx: Transaction, kept: timedelta) -> bool:
    """Delete expired events, and return whether more may be left."""
    if not await release_expired(tx, kept):
        await asyncio.sleep(0.1)
        return True
    more_rollups = await rollups.forget(tx, tx.now - min(kept, _LONGEST))
    more_receipts = await retention.prune(tx, "receipts", "at", kept)
    return await threats.prune(tx, tx.now - kept) or more_receipts or more_rollups


async def release_expired(tx: Transaction, kept: timedelta) -> bool:
    """Drop the saved counts that include expired events, and return False if they are in use.

    An event that is gone could not be subtracted from them later.
    """
    if not await tx.try_lock(_PRUNING):  # waiting would hold up every summary behind it
        return False
    for name in await threats.summaries_before(tx, tx.now - kept):
        await threats.forget_summary(tx, name)
    await rollups.begin_after(tx, tx.now - kept)
    return True
