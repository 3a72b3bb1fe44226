"""SQL for reading the log, and for the positions and parked events of followers."""

import msgspec

from vedette_runtime.db.queries import Queries, records
from vedette_runtime.db.transaction import Transaction
from vedette_schema.events import Encoded, Entry, Position
from vedette_schema.wire import Timestamp, Wire, decode

# NATS closes a connection that sends 1 MiB.
PAGE_BYTES = 400_000
# A busy worker gets through only a few pages a second, and its heartbeats may log 2,000 entries.
_PAGE_ENTRIES = 600
# An entry of this size has a full load of changes, so it is a sign of bulk work.
BULKY_BYTES = 8000


class Parked(Wire):
    id: int
    owner: str
    type: str
    body: msgspec.Raw
    error: str
    at: Timestamp


class Progress(Wire):
    position: int
    parked: int
    missed_from: Timestamp | None
    missed_until: Timestamp | None


async def head(db: Queries) -> Position:
    return await db.exactly(Position, "SELECT seq, id, at FROM log_head")


async def entries_after(db: Queries, seq: int) -> list[Entry]:
    """The next entries, as many as fit in one message."""
    rows = await db.values(
        """SELECT json_build_object('seq', seq, 'id', id, 'prev', prev, 'at', at, 'type', type,
                                    'audience', audience, 'body', body)
           FROM (SELECT seq, id, prev, at, type, audience, body,
                        sum(whole) OVER (ORDER BY seq) - whole AS before
                 FROM log, LATERAL (
                     SELECT size + 400 + coalesce(octet_length(audience::text), 0) AS whole) sized
                 WHERE seq > %(seq)s ORDER BY seq LIMIT %(limit)s) next
           WHERE before < %(bytes)s ORDER BY seq""",
        seq=seq,
        limit=_PAGE_ENTRIES,
        bytes=PAGE_BYTES,
    )
    return [decode(row, Entry) for row in rows]


async def position_at(db: Queries, at: Timestamp) -> Position:
    """The place from which to read everything that the log still has from after `at`.

    Its time is later than `at` only if entries in between were pruned.
    """
    found = await db.one(
        Position,
        """SELECT seq - 1 AS seq, prev AS id, CASE
               WHEN seq = 1 OR seq > (SELECT min(seq) FROM log) THEN %(at)s ELSE at END AS at
           FROM log WHERE at > %(at)s ORDER BY log.at LIMIT 1""",
        at=at,
    )
    return found or await head(db)


async def claim_relay(tx: Transaction, *, wait: bool) -> int | None:
    """The last published entry. Without `wait`, None while another worker is publishing."""
    tx.defer("SET LOCAL synchronous_commit = off")  # a crash only makes it publish again
    sql = "SELECT published FROM relay FOR UPDATE" + ("" if wait else " SKIP LOCKED")
    published: int | None = await tx.value(sql)
    return published


def mark_published(tx: Transaction, seq: int) -> None:
    tx.defer("UPDATE relay SET published = %(seq)s", seq=seq)


async def unpublished(db: Queries) -> int:
    return int(
        await db.value(
            """SELECT coalesce((SELECT max(seq) FROM log)
                   - greatest(published, (SELECT min(seq) - 1 FROM log)), 0) FROM relay"""
        )
    )


async def position(db: Queries, owner: str, *, lock: bool = False) -> Position:
    sql = "SELECT seq, id, at FROM positions WHERE owner = %(owner)s"
    return await db.exactly(Position, sql + " FOR UPDATE" * lock, owner=owner)


async def move(tx: Transaction, owner: str, to: Position) -> None:
    await tx.execute(
        "UPDATE positions SET seq = %(seq)s, id = %(id)s, at = %(at)s WHERE owner = %(owner)s",
        owner=owner,
        **msgspec.structs.asdict(to),
    )


async def note_missed(tx: Transaction, owner: str, start: Timestamp, end: Timestamp) -> None:
    await tx.execute(
        """UPDATE positions SET missed_from = %(start)s, missed_until = %(end)s
           WHERE owner = %(owner)s""",
        owner=owner,
        start=start,
        end=end,
    )


async def progress(db: Queries, owner: str) -> Progress:
    return await db.exactly(
        Progress,
        """SELECT seq AS position, missed_from, missed_until,
               (SELECT count(*) FROM parked WHERE owner = %(owner)s) AS parked
           FROM positions WHERE owner = %(owner)s""",
        owner=owner,
    )


async def park(tx: Transaction, owner: str, event: Encoded, error: str) -> None:
    await tx.execute(
        """INSERT INTO parked (owner, type, body, error, at)
           VALUES (%(owner)s, %(type)s, %(body)s, %(error)s, %(now)s)""",
        owner=owner,
        type=event.type,
        body=records(event.body),
        error=error,
        now=tx.now,
    )


async def list_parked(db: Queries) -> list[Parked]:
    return await db.all(Parked, "SELECT id, owner, type, body, error, at FROM parked ORDER BY id")


async def request_retry(db: Queries, ids: list[int]) -> int:
    """Mark these parked events for a retry, or all of them if none is named."""
    return await db.execute(
        "UPDATE parked SET retry = true WHERE %(all)s OR id = ANY(%(ids)s::bigint[])",
        all=not ids,
        ids=ids,
    )


async def claim_retry(db: Queries, owner: str) -> Parked | None:
    return await db.one(
        Parked,
        """UPDATE parked SET retry = false WHERE id = (
               SELECT id FROM parked WHERE owner = %(owner)s AND retry
               ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED)
           RETURNING id, owner, type, body, error, at""",
        owner=owner,
    )


async def unpark(tx: Transaction, parked: Parked) -> None:
    await tx.execute("DELETE FROM parked WHERE id = %(id)s", id=parked.id)
