"""The summary of a period, and the feed that gives a SIEM each event once."""

import asyncio
import re
from collections.abc import Mapping
from datetime import timedelta

from vedette_fleet.rollups import store as rollups
from vedette_fleet.threats import store
from vedette_fleet.threats.store import Place
from vedette_runtime.db import retention
from vedette_runtime.db.queries import Queries
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.errors import Gone, Invalid
from vedette_schema.fleet import (
    SummaryPeriod,
    ThreatEvent,
    ThreatFeed,
    ThreatSummary,
    TopAddress,
    TopAgent,
)
from vedette_schema.wire import SEVERITIES, narrow

_HOURS: Mapping[SummaryPeriod, int] = {"1h": 1, "6h": 6, "24h": 24, "7d": 7 * 24, "30d": 30 * 24}
_LONGEST = timedelta(hours=max(_HOURS.values()))
_PRUNING = "prune threats"
# A request that waited for its turn is dated before the one that it waited for.
_SKEW = timedelta(minutes=1)
_CURSOR = re.compile(r"([0-9]{1,18})\.(evt_[0-9a-f]{23}|)\.([0-9a-f]{3}|)")


async def summary(tx: Transaction, org_id: str | None, period: SummaryPeriod) -> ThreatSummary:
    """Brings the last answer's tallies up to date, so it costs only what has changed since.

    Keeping them as events arrive would cost a write for each attacker and period, so the first
    answer starts from the rollups.
    """
    name, length = _name(period, org_id), timedelta(hours=_HOURS[period])
    await tx.lock(_PRUNING, shared=True)
    await tx.lock(f"summary {name}")
    since, earlier = tx.now - length, await store.tallied(tx, name)
    # After a long pause, counting afresh is less work. A clock that was set back needs it too.
    if earlier and not -_SKEW < since - earlier.since < length / 2:
        await store.forget_summary(tx, name)
        earlier = None
    since = max(since, earlier.since) if earlier else since
    await store.tally(tx, name, org_id, since, earlier)

    severities = await store.ranking(tx, name, "severity")
    agents = await store.ranking(tx, name, "agent", limit=10)
    attackers = await store.ranking(tx, name, "attacker", limit=10)
    return ThreatSummary(
        period=period,
        total=sum(severities.values()),
        by_severity={**dict.fromkeys(SEVERITIES, 0), **severities},
        by_type=await store.ranking(tx, name, "type", limit=1000),
        top_agents=[TopAgent(*key.partition(" ")[::2], count) for key, count in agents.items()],
        top_source_ips=[TopAddress(ip, count) for ip, count in attackers.items()],
    )


def _name(period: SummaryPeriod, org_id: str | None) -> str:
    return f"{period} {org_id or ''}"


async def forget_counts(tx: Transaction, org_id: str) -> None:
    """Before all of an organisation's events are deleted: drop every count that includes them."""
    await tx.lock(_PRUNING)
    for period in _HOURS:
        await store.forget_summary(tx, _name(period, org_id))
        await store.forget_summary(tx, _name(period, None))
    await rollups.erase(tx, org_id)


async def prune(tx: Transaction, kept: timedelta) -> bool:
    """A deleted event could never be taken out of a count, so the counts that reach it go too."""
    if not await tx.try_lock(_PRUNING):  # waiting would hold up every summary behind it
        await asyncio.sleep(0.1)
        return True
    for name in await store.summaries_before(tx, tx.now - kept):
        await store.forget_summary(tx, name)
    more_rollups = await rollups.forget(tx, tx.now - min(kept, _LONGEST))
    more_receipts = await retention.prune(tx, "receipts", "at", kept)
    return await store.prune(tx, tx.now - kept) or more_receipts or more_rollups


async def feed(
    tx: Transaction, org_id: str | None, marked_org: str | None, cursor: str | None, limit: int
) -> ThreatFeed:
    last = await _place(tx, cursor) if cursor else Place(0, "", "")
    given, beyond = await store.received_after(tx, org_id, marked_org, last, limit)
    if given:
        last = Place(given[-1].number, given[-1].id[:-3], given[-1].id[-3:])
    events = [narrow(row, ThreatEvent) for row in given]
    return ThreatFeed(events, f"{last.number}.{last.batch}.{last.index}", beyond is not None)


async def _place(db: Queries, cursor: str) -> Place:
    if not (parts := _CURSOR.fullmatch(cursor)):
        raise Invalid("cursor: is not a nextCursor of this feed")
    place = Place(int(parts[1]), parts[2], parts[3])
    if not await store.is_known(db, place):
        raise Gone("cursor: is from before a restore. Start again without one.")
    return place
