"""SQL for channels and their deliveries."""

import msgspec

from vedette_runtime.db.queries import Queries, Where, Window, columns, placeholders, records
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.encryption.vault import SecretColumns
from vedette_schema.channels import (
    AlertTriggered,
    Channel,
    ChannelType,
    Delivery,
    DeliveryStatus,
)
from vedette_schema.events import Entry
from vedette_schema.wire import Collection, Timestamp

SECRETS = SecretColumns(
    "channels", ("sealed_url", "sealed_secret"), b"channels", "Or make the channel again."
)


class Subscriber(msgspec.Struct):
    id: str
    org_id: str
    name: str
    type: ChannelType
    events: list[str]
    after_seq: int


class QueuedDelivery(msgspec.Struct):
    id: str
    channel_id: str
    seq: int
    event: str
    body: str


class Attempt(msgspec.Struct):
    id: str
    channel_id: str
    body: str
    attempts: int
    created_at: Timestamp
    org_id: str
    sealed_url: bytes
    sealed_secret: bytes | None
    busy_until: Timestamp


async def names(db: Queries, org_id: str) -> list[str]:
    return await db.values("SELECT name FROM channels WHERE org_id = %(org_id)s", org_id=org_id)


async def insert(
    tx: Transaction, channel: Channel, sealed_url: bytes, sealed_secret: bytes | None
) -> None:
    await tx.execute(
        f"""INSERT INTO channels ({columns(Channel)}, sealed_url, sealed_secret, after_seq)
            VALUES ({placeholders(Channel)}, %(sealed_url)s, %(sealed_secret)s,
                    (SELECT seq FROM log_head))""",
        **msgspec.structs.asdict(channel),
        sealed_url=sealed_url,
        sealed_secret=sealed_secret,
    )


async def get(db: Queries, channel_id: str, org_id: str | None) -> Channel | None:
    where = Where().equal(id=channel_id, org_id=org_id)
    sql = f"SELECT {columns(Channel)} FROM channels WHERE {where}"
    return await db.one(Channel, sql, **where.params)


async def page(db: Queries, org_id: str | None, window: Window) -> Collection[Channel]:
    return await db.page(
        Channel,
        select=columns(Channel),
        source="channels",
        where=Where().equal(org_id=org_id),
        order="created_at DESC, id DESC",
        window=window,
    )


async def delete(tx: Transaction, channel_id: str) -> None:
    await tx.execute("DELETE FROM channels WHERE id = %(id)s", id=channel_id)


async def deliveries(
    db: Queries, channel_id: str, status: DeliveryStatus | None, window: Window
) -> Collection[Delivery]:
    return await db.page(
        Delivery,
        select=columns(Delivery),
        source="deliveries",
        where=Where().equal(channel_id=channel_id, status=status),
        order="seq DESC",
        window=window,
    )


async def is_behind(db: Queries, owner: str) -> bool:
    sql = "SELECT seq < (SELECT seq FROM log_head) FROM positions WHERE owner = %(owner)s"
    return bool(await db.value(sql, owner=owner))


async def listeners(tx: Transaction, entries: list[Entry]) -> list[Subscriber]:
    """The channels that may want one of these entries, locked against deletion until the commit."""
    orgs = {entry.audience.org_id for entry in entries if entry.audience}
    types = {entry.type for entry in entries}
    where = Where().given("org_id = ANY(%(orgs)s)", orgs=None if None in orgs else list(orgs))
    if AlertTriggered.NAME not in types:
        where.given("events && %(types)s::text[]", types=list(types))
    sql = f"SELECT {columns(Subscriber)} FROM channels WHERE {where} FOR KEY SHARE"
    return await tx.all(Subscriber, sql, **where.params)


async def queue(tx: Transaction, rows: list[QueuedDelivery]) -> None:
    await tx.execute(
        f"""INSERT INTO deliveries ({columns(QueuedDelivery)}, created_at, next_attempt_at)
            SELECT {columns(QueuedDelivery)}, %(now)s, %(now)s
            FROM json_populate_recordset(NULL::deliveries, %(rows)s)""",
        rows=records(rows),
        now=tx.now,
    )


async def claim(
    db: Queries, now: Timestamp, until: Timestamp, last: list[str], skipped: list[str]
) -> Attempt | None:
    """Lease the delivery that has been due longest, with its channel.

    Organisations in `last` come after the others, and those in `skipped` get nothing. The query
    starts from the channels, so that it never scans the backlog of a busy or skipped one.
    """
    return await db.one(
        Attempt,
        """WITH due AS (
               SELECT d.id, d.channel_id FROM channels c, LATERAL (
                   SELECT id, channel_id, next_attempt_at, seq FROM deliveries
                   WHERE channel_id = c.id AND next_attempt_at <= %(now)s
                   ORDER BY next_attempt_at, seq LIMIT 1) d
               WHERE c.busy_until <= %(now)s AND c.org_id <> ALL(%(skipped)s)
               ORDER BY c.org_id = ANY(%(last)s), d.next_attempt_at, d.seq
               LIMIT 1 FOR NO KEY UPDATE OF c SKIP LOCKED),
           delivery AS (
               UPDATE deliveries d
               SET attempts = attempts + 1, last_attempt_at = %(now)s, next_attempt_at = %(until)s
               FROM due WHERE d.id = due.id AND next_attempt_at <= %(now)s
               RETURNING d.id, d.channel_id, body, attempts, created_at)
           UPDATE channels c SET busy_until = %(until)s FROM delivery WHERE c.id = channel_id
           RETURNING delivery.*, org_id, sealed_url, sealed_secret, busy_until""",
        now=now,
        until=until,
        last=last,
        skipped=skipped,
    )


async def finish(
    tx: Transaction,
    attempt: Attempt,
    status: DeliveryStatus,
    error: str | None,
    retry_at: Timestamp | None,
) -> None:
    """Record an attempt's result, unless its lease ran out and another worker has taken over."""
    await tx.execute(
        """UPDATE channels SET busy_until = 'epoch', error = %(error)s, failing_since =
               CASE WHEN %(error)s::text IS NOT NULL THEN coalesce(failing_since, %(now)s) END
           WHERE id = %(id)s AND busy_until = %(until)s""",
        error=error,
        now=tx.now,
        id=attempt.channel_id,
        until=attempt.busy_until,
    )
    await tx.execute(
        """UPDATE deliveries SET status = %(status)s, error = %(error)s, next_attempt_at = %(at)s
           WHERE id = %(id)s AND attempts = %(attempts)s""",
        id=attempt.id,
        attempts=attempt.attempts,
        status=status,
        error=error,
        at=retry_at,
    )
