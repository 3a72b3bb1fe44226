"""SQL for channels and their deliveries."""

import msgspec

from vedette_fleet.delivery.channels.messages import Item
from vedette_runtime.db.queries import Queries, Where, Window, columns, records
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.encryption.vault import SecretColumns
from vedette_schema.channels import (
    AlertTriggered,
    Channel,
    ChannelKind,
    Delivery,
    DeliveryStatus,
)
from vedette_schema.events import Entry
from vedette_schema.wire import Collection, Timestamp

SECRETS = SecretColumns(
    "channels",
    ("channels.sealed_url", "channels.sealed_secret"),
    b"channels",
    "Or make the channel again.",
)

_CHANNEL = """id, org_id, name, type AS kind, replace(type, 'email', 'webhook') AS type, target,
              events, created_at, error, failing_since"""
_RECEIVER = "org_id, name, type, sealed_url, sealed_secret"
_LARGEST_DIGEST = 10_000


class Subscriber(msgspec.Struct):
    id: str
    org_id: str
    name: str
    type: ChannelKind
    events: list[str]
    after_seq: int
    sent_at: Timestamp
    quiet_until: Timestamp


class QueuedDelivery(msgspec.Struct):
    id: str
    channel_id: str
    seq: int
    event: str
    text: str
    link: str | None
    body: str | None
    next_attempt_at: Timestamp


class Receiver(msgspec.Struct):
    channel_id: str
    org_id: str
    name: str
    type: ChannelKind
    sealed_url: bytes
    sealed_secret: bytes | None


class Attempt(Receiver):
    """A leased delivery. One with no `body` takes along the others that wait for its channel."""

    id: str
    body: str | None
    attempts: int
    busy_until: Timestamp
    sent_at: Timestamp
    quiet_until: Timestamp


async def names(db: Queries, org_id: str) -> list[str]:
    return await db.values("SELECT name FROM channels WHERE org_id = %(org_id)s", org_id=org_id)


async def insert(
    tx: Transaction, channel: Channel, sealed_url: bytes, sealed_secret: bytes | None
) -> None:
    await tx.execute(
        """INSERT INTO channels (id, org_id, name, type, target, events, created_at,
                                 sealed_url, sealed_secret, after_seq)
           VALUES (%(id)s, %(org_id)s, %(name)s, %(kind)s, %(target)s, %(events)s, %(created_at)s,
                   %(sealed_url)s, %(sealed_secret)s, (SELECT seq FROM log_head))""",
        **msgspec.structs.asdict(channel),
        sealed_url=sealed_url,
        sealed_secret=sealed_secret,
    )


async def get(db: Queries, channel_id: str, org_id: str | None) -> Channel | None:
    where = Where().equal(id=channel_id, org_id=org_id)
    sql = f"SELECT {_CHANNEL} FROM channels WHERE {where}"
    return await db.one(Channel, sql, **where.params)


async def receiver(db: Queries, channel_id: str) -> Receiver | None:
    sql = f"SELECT id AS channel_id, {_RECEIVER} FROM channels WHERE id = %(id)s"
    return await db.one(Receiver, sql, id=channel_id)


async def page(db: Queries, org_id: str | None, window: Window) -> Collection[Channel]:
    return await db.page(
        Channel,
        select=_CHANNEL,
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
        f"""INSERT INTO deliveries ({columns(QueuedDelivery)}, created_at)
            SELECT {columns(QueuedDelivery)}, %(now)s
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
        f"""WITH due AS (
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
               RETURNING d.id, d.channel_id, body, attempts)
           UPDATE channels c SET busy_until = %(until)s FROM delivery WHERE c.id = channel_id
           RETURNING delivery.*, {_RECEIVER}, busy_until, sent_at, quiet_until""",
        now=now,
        until=until,
        last=last,
        skipped=skipped,
    )


async def fold(tx: Transaction, attempt: Attempt, quiet_until: Timestamp) -> list[Item]:
    """Add the channel's other waiting deliveries to the attempt, and begin its quiet."""
    if not await tx.execute(
        """UPDATE channels SET sent_at = %(now)s, quiet_until = %(quiet_until)s
           WHERE id = %(id)s AND busy_until = %(until)s""",
        id=attempt.channel_id,
        until=attempt.busy_until,
        now=tx.now,
        quiet_until=quiet_until,
    ):
        return []
    return await tx.all(
        Item,
        f"""WITH folded AS (
                UPDATE deliveries SET attempts = attempts + (id <> %(id)s)::int,
                    last_attempt_at = %(now)s, next_attempt_at = %(until)s
                WHERE id = ANY(%(id)s::text || ARRAY(
                    SELECT id FROM deliveries
                    WHERE channel_id = %(channel)s AND next_attempt_at IS NOT NULL AND body IS NULL
                    ORDER BY next_attempt_at, seq LIMIT {_LARGEST_DIGEST}))
                RETURNING {columns(Item)}, seq)
            SELECT {columns(Item)} FROM folded ORDER BY seq""",
        id=attempt.id,
        channel=attempt.channel_id,
        now=tx.now,
        until=attempt.busy_until,
    )


async def finish(
    tx: Transaction,
    attempt: Attempt,
    ids: list[str],
    error: str | None,
    retry_at: Timestamp,
    oldest: Timestamp,
) -> None:
    """Record an attempt's result, unless its lease ran out and another worker has taken over.

    After an error, deliveries queued before `oldest` have failed for good.
    """
    if not await tx.execute(
        "UPDATE channels SET busy_until = 'epoch' WHERE id = %(id)s AND busy_until = %(until)s",
        id=attempt.channel_id,
        until=attempt.busy_until,
    ):
        return
    await note_result(tx, attempt.channel_id, error)
    await tx.execute(
        """UPDATE deliveries SET error = %(error)s,
               status = CASE WHEN %(sent)s THEN 'delivered'
                             WHEN created_at > %(oldest)s THEN 'pending' ELSE 'failed' END,
               next_attempt_at = CASE WHEN NOT %(sent)s AND created_at > %(oldest)s THEN %(at)s END
           WHERE id = ANY(%(ids)s)""",
        ids=ids,
        sent=error is None,
        error=error,
        at=retry_at,
        oldest=oldest,
    )


async def note_result(tx: Transaction, channel_id: str, error: str | None) -> None:
    await tx.execute(
        """UPDATE channels SET error = %(error)s, failing_since =
               CASE WHEN %(error)s::text IS NOT NULL THEN coalesce(failing_since, %(now)s) END
           WHERE id = %(id)s AND (error IS NOT NULL OR %(error)s::text IS NOT NULL)""",
        id=channel_id,
        error=error,
        now=tx.now,
    )
