"""SQL for the events that agents report."""

import msgspec

from vedette_runtime.db.queries import Queries, Where, Window, columns, records
from vedette_runtime.db.transaction import Transaction
from vedette_schema.fleet import ThreatEvent, TopAgent
from vedette_schema.wire import Collection, Object, Severity, Timestamp

EVENT = columns(ThreatEvent)


class Receipted(ThreatEvent, kw_only=True):
    number: int


class Place(msgspec.Struct):
    """In the order of receipt: a batch, and an event's index in it."""

    number: int
    batch: str
    index: str


class Filters(msgspec.Struct):
    since: Timestamp | None
    until: Timestamp | None
    severity: Severity | None
    type: str | None
    agent_id: str | None
    indicator_id: str | None


class Row(msgspec.Struct, kw_only=True):
    id: str
    org_id: str
    agent_id: str
    hostname: str
    type: str
    severity: Severity
    confidence: float | None
    details: Object
    timestamp: Timestamp
    received_at: Timestamp
    sigma_rule_id: str | None
    event_id: str | None
    attacker: str | None
    indicators: list[str] | None


async def insert(tx: Transaction, rows: list[Row]) -> set[str]:
    """Returns the ids of those stored. The others repeat an `eventId`."""
    return set(
        await tx.values(
            f"""INSERT INTO threats ({columns(Row)})
                SELECT {columns(Row)} FROM json_populate_recordset(NULL::threats, %(rows)s)
                ORDER BY event_id, id
                ON CONFLICT (agent_id, event_id) WHERE event_id IS NOT NULL DO NOTHING
                RETURNING id""",
            rows=records(rows),
        )
    )


async def ids_of(tx: Transaction, agent_id: str, event_ids: list[str | None]) -> dict[str, str]:
    """The stored ids of an agent's events, by the agent's own `eventId`."""
    ids: dict[str, str] = await tx.value(
        """SELECT jsonb_object_agg(event_id, id) FROM threats
           WHERE agent_id = %(agent_id)s AND event_id = ANY(%(event_ids)s)""",
        agent_id=agent_id,
        event_ids=event_ids,
    )
    return ids


def add_receipt(tx: Transaction, batch: str, org_id: str) -> None:
    """Numbered under a lock that lasts until the commit, so a cursor passes over nothing."""
    tx.defer(
        """WITH head AS (
               UPDATE receipt_head SET number = number + 1 RETURNING number)
           INSERT INTO receipts SELECT number, %(batch)s, %(org_id)s, %(now)s FROM head""",
        batch=batch,
        org_id=org_id,
        now=tx.now,
    )


async def is_known(db: Queries, place: Place) -> bool:
    """False after a restore. A place whose batch has aged out is still a place."""
    return bool(
        await db.value(
            """SELECT coalesce((SELECT batch = %(batch)s FROM receipts WHERE number = %(number)s),
                               (SELECT number >= %(number)s FROM receipt_head))""",
            number=place.number,
            batch=place.batch,
        )
    )


async def received_after(
    db: Queries, org_id: str | None, after: Place, limit: int
) -> list[Receipted]:
    where = Where("number >= %(number)s", number=after.number)
    return await db.all(
        Receipted,
        f"""SELECT number, events.* FROM (
                SELECT number, batch FROM receipts WHERE {where.equal(org_id=org_id)}
                ORDER BY number) batches,
            LATERAL (SELECT {EVENT} FROM threats WHERE id < batch || '~'
                AND id > batch || CASE WHEN number = %(number)s THEN %(index)s ELSE '' END
                OFFSET 0) events
            ORDER BY number, id LIMIT %(limit)s""",
        **where.params,
        index=after.index,
        limit=limit,
    )


async def page(
    db: Queries, org_id: str | None, filters: Filters, window: Window
) -> Collection[ThreatEvent]:
    where = (
        Where()
        .equal(severity=filters.severity, type=filters.type, agent_id=filters.agent_id)
        .given("timestamp >= %(since)s", since=filters.since)
        .given("timestamp < %(until)s", until=filters.until)
        .given("indicators @> ARRAY[%(indicator)s]", indicator=filters.indicator_id)
    )
    total = None if where else await db.total("threats", org_id)
    return await db.page(
        ThreatEvent,
        select=EVENT,
        source="threats",
        where=where.equal(org_id=org_id),
        order="timestamp DESC, id DESC",
        window=window,
        total=total,
    )


async def ranking(
    db: Queries, column: str, org_id: str | None, since: Timestamp, limit: int | None = None
) -> dict[str, int]:
    where = Where(f"timestamp >= %(since)s AND {column} IS NOT NULL", since=since).equal(
        org_id=org_id
    )
    return await db.ranked(
        f"""SELECT {column}, count(*) FROM threats WHERE {where}
            GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT %(limit)s""",
        **where.params,
        limit=limit,
    )


async def top_agents(db: Queries, org_id: str | None, since: Timestamp) -> list[TopAgent]:
    where = Where("timestamp >= %(since)s", since=since).equal(org_id=org_id)
    return await db.all(
        TopAgent,
        f"""SELECT agent_id, hostname, count(*) FROM threats WHERE {where}
            GROUP BY 1, 2 ORDER BY 3 DESC, 1 LIMIT 10""",
        **where.params,
    )
