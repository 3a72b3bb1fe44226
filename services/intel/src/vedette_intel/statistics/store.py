"""SQL for the rollups."""

import msgspec

from vedette_runtime.db.queries import Queries, Where
from vedette_runtime.db.transaction import Transaction
from vedette_schema.indicators import IndicatorType
from vedette_schema.wire import Timestamp

Cell = tuple[str, int, str, str]  # facet, hour, type, key


class Bucket(msgspec.Struct):
    hour: int
    created: int
    sightings: int


class EmergingIndicator(msgspec.Struct):
    value: str
    type: IndicatorType
    first_seen: Timestamp
    recent: int


def add(tx: Transaction, rows: list[tuple[str, int, str, str, int, int]]) -> None:
    """Add new indicators and sightings to cells, in sorted order to avoid deadlocks."""
    tx.gather(
        """INSERT INTO rollups
           SELECT (r->>0) COLLATE "C", (r->>1)::int, (r->>2) COLLATE "C", (r->>3) COLLATE "C",
               sum((r->>4)::bigint), sum((r->>5)::bigint)
           FROM jsonb_array_elements(%(rows)s::jsonb) r GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4
           ON CONFLICT (facet, hour, type, key) DO UPDATE SET
               created = rollups.created + excluded.created,
               sightings = rollups.sightings + excluded.sightings""",
        rows,
    )


async def hourly(
    db: Queries, first_hour: int, kind: str | None, category: str | None
) -> list[Bucket]:
    where = _since("category" if category else "all", first_hour).equal(type=kind, key=category)
    return await db.all(
        Bucket,
        f"""SELECT hour, sum(created)::bigint AS created, sum(sightings)::bigint AS sightings
            FROM rollups WHERE {where} GROUP BY hour""",
        **where.params,
    )


async def ranking(
    db: Queries, facet: str, first_hour: int, last_hour: int | None = None, kind: str | None = None
) -> dict[str, int]:
    """Sightings by key, the most first."""
    where = _since(facet, first_hour).equal(type=kind).given("hour <= %(last)s", last=last_hour)
    return await db.ranked(
        f"""SELECT key, sum(sightings)::bigint AS count FROM rollups WHERE {where}
            GROUP BY key HAVING sum(sightings) > 0 ORDER BY 2 DESC, 1""",
        **where.params,
    )


async def count_sources(db: Queries) -> int:
    return int(await db.value("SELECT count(*) FROM counters WHERE name = 'source' AND value > 0"))


async def emerging_indicators(
    db: Queries, born_after: Timestamp, day_ago: Timestamp
) -> list[EmergingIndicator]:
    """The most sighted new indicators, among those with five or more sightings in the last day."""
    return await db.all(
        EmergingIndicator,
        """SELECT value, type, first_seen, recent FROM (
               SELECT id, value, type, first_seen FROM indicators
               WHERE sightings >= 5 AND corroborated AND protection IS NULL
                   AND last_seen >= %(day_ago)s AND first_seen >= %(born_after)s
               ORDER BY sightings DESC, id LIMIT 200) candidates,
           LATERAL (SELECT count(*) AS recent FROM sightings
                    WHERE indicator_id = candidates.id AND at >= %(day_ago)s) counted
           WHERE recent >= 5 ORDER BY recent DESC, value LIMIT 20""",
        born_after=born_after,
        day_ago=day_ago,
    )


def _since(facet: str, first_hour: int) -> Where:
    return Where("hour >= %(first)s", first=first_hour).equal(facet=facet)


async def counters(db: Queries, name: str) -> dict[str, int]:
    """The counters that `Transaction.count` keeps under a name, by key."""
    return await db.ranked("SELECT key, value FROM counters WHERE name = %(name)s", name=name)
