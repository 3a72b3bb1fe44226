"""SQL for exposures."""

import msgspec

from vedette_runtime.db.bulk import batch, rows_of
from vedette_runtime.db.queries import Queries, Where, Window, columns
from vedette_runtime.db.transaction import Transaction
from vedette_schema.events import IndicatorChange
from vedette_schema.exposures import ExposedHost, Exposure
from vedette_schema.wire import Collection, Timestamp

_MAX_HOSTS = 100

# OFFSET 0 holds the plan to one probe of each index for each indicator. Most find nothing.
# The second condition mirrors `threats.mentions.reports`.
_SEARCH = f"""
    WITH hosts AS (
        SELECT org_id, listed.id, listed.type, listed.value, agent_id, hostname, count(*),
            min(timestamp) AS first_seen, max(timestamp) AS last_seen,
            row_number() OVER (PARTITION BY org_id, listed.id ORDER BY count(*) DESC, agent_id)
                AS place
        FROM {rows_of("entries")} listed,
            LATERAL (SELECT org_id, agent_id, hostname, type, attacker, timestamp FROM threats
                     WHERE attacker = listed.value OR indicators @> ARRAY[listed.id]
                     OFFSET 0) seen
        WHERE seen.type <> 'blocklist_hit' AND NOT (
            (attacker IS NOT DISTINCT FROM listed.value
             OR listed.type = 'hash' AND seen.type = 'malware_detected')
            AND org_id IN (SELECT id FROM organisations WHERE share_intel))
        GROUP BY org_id, listed.id, listed.type, listed.value, agent_id, hostname),
    saved AS (
        INSERT INTO exposures ({columns(Exposure)})
        SELECT org_id, id, type, value, sum(count), count(*),
            jsonb_agg(jsonb_build_object('agentId', agent_id, 'hostname', hostname, 'count', count)
                      ORDER BY place) FILTER (WHERE place <= {_MAX_HOSTS}),
            min(first_seen), max(last_seen), %(now)s
        FROM hosts GROUP BY org_id, id, type, value
        ON CONFLICT (org_id, indicator_id) DO UPDATE SET count = excluded.count,
            host_count = excluded.host_count, hosts = excluded.hosts,
            first_seen = excluded.first_seen, last_seen = excluded.last_seen
            WHERE excluded.count > exposures.count OR excluded.last_seen > exposures.last_seen
        RETURNING org_id, indicator_id, value)
    SELECT org_id, count(*), (array_agg(value ORDER BY value))[:10] AS values FROM saved
    WHERE NOT EXISTS (SELECT FROM exposures known  -- as it was before this statement
                      WHERE known.org_id = saved.org_id AND known.indicator_id = saved.indicator_id)
    GROUP BY org_id ORDER BY org_id"""


class News(msgspec.Struct):
    org_id: str
    count: int
    values: list[str]


async def search(tx: Transaction, listed: list[IndicatorChange]) -> list[News]:
    """Save the exposures to these indicators, and sum up those that are new."""
    found = await tx.all(News, _SEARCH, **batch(listed), now=tx.now)
    for news in found:
        tx.count("exposures", news.org_id, news.count)
    return found


async def page(
    db: Queries, org_id: str | None, since: Timestamp | None, window: Window
) -> Collection[Exposure]:
    found = await db.page(
        Exposure,
        select=columns(Exposure),
        source="exposures",
        where=Where().equal(org_id=org_id).given("found_at >= %(since)s", since=since),
        order="found_at DESC, org_id, indicator_id",
        window=window,
        total=None if since else await db.total("exposures", org_id),
    )
    for exposure in found.data:
        exposure.hosts = msgspec.convert(exposure.hosts, list[ExposedHost])
    return found
