"""SQL for bouncers' cursors, and for the bans that they are owed."""

import msgspec

from vedette_intel.bouncers.polling import RENEWAL_SECONDS, Cursor, Owed
from vedette_runtime.db.queries import Queries, columns
from vedette_schema.wire import Timestamp


class Bans(msgspec.Struct):
    """Values joined by spaces, which PostgreSQL does faster than the event loop could."""

    new: str
    deleted: str


async def cursor(db: Queries, key_id: str, address: str) -> Cursor | None:
    return await db.one(
        Cursor,
        f"""SELECT {columns(Cursor)} FROM bouncers
            WHERE key_id = %(key_id)s AND address = %(address)s""",
        key_id=key_id,
        address=address,
    )


async def move(db: Queries, key_id: str, address: str, seen_at: Timestamp, now: Timestamp) -> None:
    await db.execute(
        """INSERT INTO bouncers VALUES (%(key_id)s, %(address)s, %(seen_at)s, %(now)s, %(now)s)
           ON CONFLICT (key_id, address) DO UPDATE
               SET seen_at = excluded.seen_at, polled_at = excluded.polled_at""",
        key_id=key_id,
        address=address,
        seen_at=seen_at,
        now=now,
    )


async def bans(db: Queries, owed: Owed, now: Timestamp) -> Bans:
    """One statement, so that no piece is given out without being noted.

    A value can be both an entry and a piece of other entries. It is lifted once it is neither.
    """
    due = "SELECT id, value, pieces FROM indicators WHERE listed AND type = 'ip'"
    if not owed.everything:
        due += f""" AND mod(number, {RENEWAL_SECONDS}) = ANY(%(renewals)s::bigint[])
            UNION SELECT id, value, pieces FROM changed WHERE listed"""
    return await db.exactly(
        Bans,
        f"""WITH changed AS (
                SELECT id, value, pieces, listed FROM latest_changes
                WHERE listing_at > %(since)s AND type = 'ip'),
            due AS ({due}),
            noted AS (
                INSERT INTO banned_pieces
                SELECT id, piece, %(now)s FROM due, unnest(pieces) piece ORDER BY 1, 2
                ON CONFLICT (indicator_id, value) DO UPDATE SET at = excluded.at),
            earlier AS (
                SELECT value FROM banned_pieces WHERE indicator_id IN (SELECT id FROM changed)),
            new AS (SELECT DISTINCT unnest(coalesce(pieces, ARRAY[value])) AS value FROM due),
            deleted AS (
                SELECT value FROM changed WHERE NOT listed OR pieces IS NOT NULL
                UNION SELECT value FROM earlier
                EXCEPT SELECT unnest(pieces) FROM indicators WHERE listed AND pieces IS NOT NULL
                EXCEPT SELECT value FROM indicators
                    WHERE listed AND type = 'ip' AND pieces IS NULL
                        AND EXISTS (SELECT FROM earlier))
            SELECT (SELECT coalesce(string_agg(value, ' '), '') FROM new) AS new,
                (SELECT coalesce(string_agg(value, ' '), '') FROM deleted) AS deleted""",
        since=owed.changes_since,
        renewals=owed.renewals,
        now=now,
    )
