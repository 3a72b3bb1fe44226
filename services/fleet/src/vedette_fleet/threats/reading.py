"""The summary of a period, and the feed that gives a SIEM each event once."""

import re
from collections.abc import Mapping
from datetime import timedelta

from vedette_fleet.threats import store
from vedette_fleet.threats.store import Place
from vedette_runtime.db.queries import Queries
from vedette_runtime.errors import Gone, Invalid
from vedette_schema.fleet import SummaryPeriod, ThreatEvent, ThreatFeed, ThreatSummary, TopAddress
from vedette_schema.wire import SEVERITIES, Timestamp, narrow

_HOURS: Mapping[SummaryPeriod, int] = {"1h": 1, "6h": 6, "24h": 24, "7d": 7 * 24, "30d": 30 * 24}
_CURSOR = re.compile(r"([0-9]{1,18})\.(evt_[0-9a-f]{23}|)\.([0-9a-f]{3}|)")


async def summary(
    db: Queries, org_id: str | None, period: SummaryPeriod, now: Timestamp
) -> ThreatSummary:
    since = now - timedelta(hours=_HOURS[period])
    severities = await store.ranking(db, "severity", org_id, since)
    attackers = await store.ranking(db, "attacker", org_id, since, limit=10)
    return ThreatSummary(
        period=period,
        total=sum(severities.values()),
        by_severity={**dict.fromkeys(SEVERITIES, 0), **severities},
        by_type=await store.ranking(db, "type", org_id, since),
        top_agents=await store.top_agents(db, org_id, since),
        top_source_ips=[TopAddress(ip, count) for ip, count in attackers.items()],
    )


async def feed(db: Queries, org_id: str | None, cursor: str | None, limit: int) -> ThreatFeed:
    last = await _place(db, cursor) if cursor else Place(0, "", "")
    rows = await store.received_after(db, org_id, last, limit + 1)
    if given := rows[:limit]:
        last = Place(given[-1].number, given[-1].id[:-3], given[-1].id[-3:])
    events = [narrow(row, ThreatEvent) for row in given]
    return ThreatFeed(events, f"{last.number}.{last.batch}.{last.index}", len(rows) > limit)


async def _place(db: Queries, cursor: str) -> Place:
    if not (parts := _CURSOR.fullmatch(cursor)):
        raise Invalid("cursor: is not a nextCursor of this feed")
    place = Place(int(parts[1]), parts[2], parts[3])
    if not await store.is_known(db, place):
        raise Gone("cursor: is from before a restore. Start again without one.")
    return place
