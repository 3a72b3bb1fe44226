"""SQL for the events that agents report.

Each stored batch has a numbered row in `receipts`. The SIEM feed, the summaries, the rollups and
the exposures each use that number to remember how far they have read.
"""

from datetime import timedelta
from typing import Literal

import msgspec

from vedette_domain import bulk, feed_pages
from vedette_fleet.records.rollups.store import COUNTED, FACET_AND_KEY, FACETS, events_of
from vedette_runtime.db.partitions import Partitions
from vedette_runtime.db.queries import Queries, Where, Window, columns, records
from vedette_runtime.db.retention import PIECE
from vedette_runtime.db.transaction import Transaction
from vedette_schema.addresses import Activity
from vedette_schema.attacks import SIGN_IN
from vedette_schema.fleet import Agent, ThreatEvent
from vedette_schema.indicators import indicator_id
from vedette_schema.wire import Collection, Object, Severity, Timestamp, encode

_DETAILS = "coalesce(CASE WHEN org_id = %(marked_org)s THEN marked_details END, details) AS details"
EVENT = columns(ThreatEvent).replace("details", _DETAILS)
_MARKED_MENTION = (
    'marked_indicators && %(mentions)s::text[] COLLATE "C" AND org_id = %(marked_org)s'
)
Facet = Literal["severity", "type", "agent", "attacker"]


class NumberedEvent(ThreatEvent, kw_only=True):
    number: int


class FeedCursor(msgspec.Struct):
    """A position in the order of receipt: a batch, and an event's index in it."""

    number: int
    batch: str
    index: str


class TallyPosition(msgspec.Struct):
    """What a summary's counts cover: events from `since` on, up to the batch numbered `receipt`."""

    since: Timestamp
    receipt: int


class Ranked(msgspec.Struct):
    facet: Facet
    key: str
    count: int


class Filters(msgspec.Struct):
    since: Timestamp | None
    until: Timestamp | None
    severity: Severity | None
    type: str | None
    agent_id: str | None
    mentions: list[str] | None  # the ids of indicators, of which an event must mention one
    attackers: list[str] | None  # the addresses among those


class ThreatRow(msgspec.Struct, omit_defaults=True, gc=False):
    """An event to store. `insert` adds the agent's columns and the time of receipt."""

    id: str
    type: str
    severity: Severity
    details: Object
    confidence: float | None = None
    timestamp: Timestamp | None = None
    sigma_rule_id: str | None = None
    event_id: str | None = None
    attacker: str | None = None
    indicators: list[str] | None = None
    marked_details: Object | None = None  # replaces `details` where they reveal a marked entry
    marked_indicators: list[str] | None = None


def id_prefix(received_at: Timestamp) -> str:
    """Ids rise with time, which keeps their index compact and lets it find the oldest."""
    return f"evt_{max(int(received_at.timestamp() * 1000), 0):011x}"


def receipt_time(event_id: str) -> float:
    return int(event_id.removeprefix("evt_")[:11], 16) / 1000


def partitions(kept: timedelta, slack: timedelta) -> Partitions:
    return Partitions("threats", kept, slack, "id", "received_at", id_prefix, counted_by="org_id")


async def insert(tx: Transaction, agent: Agent, rows: list[ThreatRow]) -> None:
    await tx.execute(
        f"""INSERT INTO threats ({columns(ThreatRow)}, org_id, agent_id, hostname, received_at)
            SELECT id, type, severity, details, confidence, coalesce(timestamp, %(now)s),
                sigma_rule_id, event_id, attacker, indicators, marked_details, marked_indicators,
                %(org_id)s, %(agent_id)s, %(hostname)s, %(now)s
            FROM {bulk.rows_of("threats")}""",
        **bulk.batch(rows),
        org_id=agent.org_id,
        agent_id=agent.id,
        hostname=agent.hostname,
        now=tx.now,
    )


async def claim_event_ids(tx: Transaction, agent_id: str, event_ids: list[str]) -> dict[str, str]:
    """The stored ids of an agent's events, by its own `eventId`. Its other batches then wait."""
    ids: dict[str, str] = await tx.value(
        "SELECT claim_event_ids(%(agent_id)s, %(event_ids)s)",
        agent_id=agent_id,
        event_ids=records(event_ids),
    )
    return ids


def add_receipt(tx: Transaction, batch: str, org_id: str) -> None:
    """Give a batch its number at the commit.

    The counter stays locked until then, so batches appear in order and no cursor skips one.
    """
    tx.defer(
        """WITH head AS (
               UPDATE receipt_head SET number = number + 1 RETURNING number)
           INSERT INTO receipts SELECT number, %(batch)s, %(org_id)s, %(now)s FROM head""",
        batch=batch,
        org_id=org_id,
        now=tx.now,
    )


async def is_known(db: Queries, place: FeedCursor) -> bool:
    """Whether a cursor is valid. It is after its batch is pruned, but not if a restore lost it."""
    return bool(
        await db.value(
            """SELECT coalesce((SELECT batch = %(batch)s FROM receipts WHERE number = %(number)s),
                               (SELECT number >= %(number)s FROM receipt_head))""",
            number=place.number,
            batch=place.batch,
        )
    )


async def feed_end(db: Queries, org_id: str | None) -> FeedCursor | None:
    """The place after every event of the latest batch."""
    where = Where().equal(org_id=org_id)
    sql = f"""SELECT number, batch, 'fff' AS index FROM receipts WHERE {where}
              ORDER BY number DESC LIMIT 1"""
    return await db.one(FeedCursor, sql, **where.params)


async def received_after(
    tx: Transaction, org_id: str | None, marked_org: str | None, after: FeedCursor, limit: int
) -> tuple[list[NumberedEvent], NumberedEvent | None]:
    """A page, and the event that follows it."""
    where = Where("number >= %(number)s", number=after.number, marked_org=marked_org)
    return await feed_pages.until_full(
        tx,
        NumberedEvent,
        f"""SELECT number, events.* FROM (
                SELECT number, batch FROM receipts WHERE {where.equal(org_id=org_id)}
                ORDER BY number) batches,
            LATERAL (SELECT {EVENT} FROM threats WHERE id < batch || '~'
                AND id > batch || CASE WHEN number = %(number)s THEN %(index)s ELSE '' END
                OFFSET 0) events
            ORDER BY number, id""",
        lambda event: len(encode(event)),
        limit,
        **where.params,
        index=after.index,
    )


def _matching(marked_org: str | None, filters: Filters) -> Where:
    return (
        Where(marked_org=marked_org)
        .equal(severity=filters.severity, type=filters.type, agent_id=filters.agent_id)
        .given("timestamp >= %(since)s", since=filters.since)
        .given("timestamp < %(until)s", until=filters.until)
        .given(
            f"""attacker = ANY(%(attackers)s) OR indicators && %(mentions)s::text[] COLLATE "C"
                OR {_MARKED_MENTION}""",
            attackers=filters.attackers,
            mentions=filters.mentions,
        )
    )


async def rankings(
    db: Queries, org_id: str | None, marked_org: str | None, filters: Filters, limit: int
) -> list[Ranked]:
    """The commonest keys of each facet among the events that match, commonest first."""
    where = _matching(marked_org, filters).equal(org_id=org_id)
    return await db.all(
        Ranked,
        f"""SELECT facet, key, count FROM (
                SELECT *, row_number() OVER (PARTITION BY facet ORDER BY count DESC, key) AS place
                FROM (SELECT {FACET_AND_KEY}, count(*) FROM threats WHERE {where}
                      GROUP BY {FACETS}) sums
                WHERE key IS NOT NULL) ranked
            WHERE place <= %(limit)s ORDER BY place""",
        **where.params,
        limit=limit,
    )


async def page(
    db: Queries, org_id: str | None, marked_org: str | None, filters: Filters, window: Window
) -> Collection[ThreatEvent]:
    where = _matching(marked_org, filters)
    total = None if where else await db.total("threats", org_id)
    return await db.page(
        ThreatEvent,
        select=EVENT,
        source="threats",
        where=where.equal(org_id=org_id),
        order="timestamp DESC, id DESC",
        key="id",
        window=window,
        total=total,
    )


async def activity(
    db: Queries, org_id: str, marked_org: str | None, addresses: list[str]
) -> list[Activity]:
    """These addresses' events and sign-ins, by host and type, the latest first."""
    return await db.all(
        Activity,
        f"""SELECT agent_id, hostname, type, count(*), min(timestamp) AS first_seen,
                max(timestamp) AS last_seen FROM (
                SELECT agent_id, hostname, type, timestamp FROM threats
                WHERE (attacker = ANY(%(addresses)s) OR {_MARKED_MENTION}) AND org_id = %(org_id)s
                UNION ALL SELECT agent_id, hostname, '{SIGN_IN}', timestamp FROM sign_ins
                WHERE address = ANY(%(addresses)s) AND org_id = %(org_id)s AND NOT suspicious
                ) events
            GROUP BY 1, 2, 3 ORDER BY last_seen DESC, 2, 3 LIMIT 200""",
        org_id=org_id,
        marked_org=marked_org,
        addresses=addresses,
        mentions=[indicator_id(each) for each in addresses],
    )


async def types_reported(db: Queries, org_id: str | None, now: Timestamp) -> list[str]:
    """The types of the last 30 days' events, from the rollups and the batches not yet rolled up."""
    own = Where().equal(org_id=org_id)
    return await db.values(
        f"""SELECT key FROM rollups WHERE {own} AND facet = 'type' AND hour = ANY (ARRAY(
                SELECT generate_series(date_trunc('hour', %(now)s) - '30 days'::interval,
                                       %(now)s, '1 hour')))
            UNION SELECT type
            FROM ({events_of(f"{own} AND number > (SELECT receipt FROM rolled)")}) unrolled""",
        **own.params,
        now=now,
    )


async def prune(tx: Transaction, before: Timestamp) -> bool:
    """Delete some of the events received before a time, and return whether more may be left."""
    orgs = await tx.values(
        f"""DELETE FROM threats WHERE id < %(first)s AND id = ANY (ARRAY(
                SELECT id FROM threats WHERE id < %(first)s ORDER BY id LIMIT {PIECE}))
            RETURNING org_id""",
        first=id_prefix(before),
    )
    for org_id in orgs:
        tx.count("threats", org_id, -1)
    return len(orgs) == PIECE


async def tallied(tx: Transaction, summary: str) -> TallyPosition | None:
    sql = "SELECT since, receipt FROM summaries WHERE name = %(summary)s"
    return await tx.one(TallyPosition, sql, summary=summary)


async def tally(
    tx: Transaction,
    summary: str,
    org_id: str | None,
    since: Timestamp,
    earlier: TallyPosition | None,
) -> None:
    """Update a summary's counts from `earlier`, or count from scratch if that is None.

    It is one statement, so that the counts and the saved position come from the same snapshot.
    """
    own = Where().equal(org_id=org_id)
    emptied = await tx.value(
        f"""WITH noted AS (
                INSERT INTO summaries SELECT %(summary)s, %(since)s, number FROM receipt_head
                ON CONFLICT (name) DO UPDATE SET since = %(since)s, receipt = excluded.receipt),
            sums AS ({_changes(own) if earlier else _totals(own)}),
            saved AS (
                INSERT INTO tallies SELECT %(summary)s, facet, key, count FROM sums
                WHERE key IS NOT NULL AND count <> 0
                ON CONFLICT (key, facet, summary)
                    DO UPDATE SET count = tallies.count + excluded.count
                RETURNING facet, count)
            SELECT array_agg(DISTINCT facet) FROM saved WHERE count = 0""",
        **own.params,
        summary=summary,
        since=since,
        was_since=earlier and earlier.since,
        receipt=earlier and earlier.receipt,
    )
    for facet in emptied or []:
        await tx.execute(
            "DELETE FROM tallies WHERE summary = %(summary)s AND facet = %(facet)s AND count = 0",
            summary=summary,
            facet=facet,
        )


def _changes(own: Where) -> str:
    """SQL that adds the events received since the last tally, and subtracts those now too old."""
    return f"""SELECT {FACET_AND_KEY}, sum(change) AS count FROM (
            SELECT *, 1 AS change FROM ({events_of(f"{own} AND number > %(receipt)s")}) came
            WHERE timestamp >= %(was_since)s
            UNION ALL SELECT {COUNTED}, -1 FROM threats
            WHERE {own} AND timestamp >= %(was_since)s AND timestamp < %(since)s) changes
        GROUP BY {FACETS}"""


def _totals(own: Where) -> str:
    """SQL that counts a period: whole hours from the rollups, and the rest from the events."""
    whole = "(SELECT greatest(since, date_trunc('hour', %(since)s) + '1 hour') FROM rolled)"
    # No event is dated after its receipt, so a backlog from before the period is not read.
    unrolled = events_of(f"{own} AND at >= %(since)s AND number > (SELECT receipt FROM rolled)")
    return f"""SELECT facet, key, sum(count) AS count FROM (
            SELECT facet, key, count FROM rollups WHERE {own} AND hour = ANY (ARRAY(
                SELECT generate_series({whole}, max(hour), '1 hour') FROM rollups))
            UNION ALL SELECT {FACET_AND_KEY}, count(*) FROM (
                SELECT * FROM ({unrolled}) came WHERE timestamp >= {whole}
                UNION ALL SELECT {COUNTED} FROM threats
                WHERE {own} AND timestamp >= %(since)s AND timestamp < {whole}) events
            GROUP BY {FACETS}) parts
        GROUP BY facet, key"""


async def ranking(
    tx: Transaction, summary: str, facet: Facet, limit: int | None = None
) -> dict[str, int]:
    return await tx.ranked(
        """SELECT key, count FROM tallies WHERE summary = %(summary)s AND facet = %(facet)s
           ORDER BY count DESC, key LIMIT %(limit)s""",
        summary=summary,
        facet=facet,
        limit=limit,
    )


async def summaries_before(tx: Transaction, at: Timestamp) -> list[str]:
    return await tx.values("SELECT name FROM summaries WHERE since < %(at)s", at=at)


async def forget_summary(tx: Transaction, summary: str) -> None:
    await tx.execute(
        """WITH gone AS (DELETE FROM summaries WHERE name = %(summary)s)
           DELETE FROM tallies WHERE summary = %(summary)s""",
        summary=summary,
    )
