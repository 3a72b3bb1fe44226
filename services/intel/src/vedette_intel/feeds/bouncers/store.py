"""SQL for bouncers' cursors, and for the bans that they are owed."""

import msgspec

from vedette_intel.feeds.bouncers.polls import RENEWAL_SECONDS, Cursor, PollPlan
from vedette_runtime.db.queries import Queries, columns
from vedette_schema.wire import Timestamp

# How many addresses the range in `value` has.
_SIZE = "2 ^ (CASE family(value::inet) WHEN 4 THEN 32 ELSE 128 END - masklen(value::inet))"


class Bans(msgspec.Struct):
    """Values joined by spaces, which PostgreSQL does faster than the event loop could."""

    new: str
    deleted: str


async def cursor(db: Queries, key_id: str, origin: str) -> Cursor | None:
    return await db.one(
        Cursor,
        f"""SELECT {columns(Cursor)} FROM bouncers
            WHERE key_id = %(key_id)s AND address = %(origin)s""",
        key_id=key_id,
        origin=origin,
    )


async def move(db: Queries, key_id: str, origin: str, seen_at: Timestamp, now: Timestamp) -> None:
    await db.execute(
        """INSERT INTO bouncers VALUES (%(key_id)s, %(origin)s, %(seen_at)s, %(now)s, %(now)s)
           ON CONFLICT (key_id, address) DO UPDATE
               SET seen_at = excluded.seen_at, polled_at = excluded.polled_at""",
        key_id=key_id,
        origin=origin,
        seen_at=seen_at,
        now=now,
    )


async def bans(db: Queries, plan: PollPlan, now: Timestamp) -> Bans:
    """The bans to add and to lift.

    The pieces of ranges are recorded in the same statement that returns them, so that each can be
    lifted later. A value can be both an entry and a piece of other entries, and is lifted only once
    it is neither.
    """
    due = "SELECT id, value, pieces FROM indicators WHERE listed AND type = 'ip'"
    if not plan.everything:
        due += f""" AND mod(number, {RENEWAL_SECONDS}) = ANY(%(renewals)s::bigint[])
            UNION SELECT id, value, pieces FROM changed
                WHERE listed AND listing_at > %(since)s"""
    recent = "listing_at > %(since)s"
    periods: dict[str, Timestamp] = {}
    for number, (start, end) in enumerate(plan.reminders):
        recent += f" OR listing_at BETWEEN %(start{number})s AND %(end{number})s"
        periods |= {f"start{number}": start, f"end{number}": end}
    return await db.exactly(
        Bans,
        f"""WITH changed AS (
                SELECT id, value, pieces, listed, listing_at FROM latest_changes
                WHERE ({recent}) AND type = 'ip'),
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
        since=plan.changes_since,
        renewals=plan.renewals,
        now=now,
        **periods,
    )


async def choose_ranges(db: Queries, key_id: str, most: int, now: Timestamp) -> list[str]:
    """The smallest listed ranges, up to `most` addresses in all, noted as expanded for the key.

    One that no longer fits keeps its note while it is listed, since its addresses stay banned.
    """
    chosen: list[str] = await db.value(
        f"""WITH ranges AS (
                SELECT value, min(number) AS number FROM (
                    SELECT unnest(coalesce(pieces, ARRAY[value])) AS value, number FROM indicators
                    WHERE listed AND type = 'ip' AND net IS NOT NULL) parts
                WHERE strpos(value, '/') > 0 GROUP BY value),
            chosen AS (
                SELECT value FROM (
                    SELECT value, sum({_SIZE}) OVER (ORDER BY {_SIZE}, number, value) AS total
                    FROM ranges) sized
                WHERE total <= %(most)s),
            known AS (SELECT value, at FROM expanded_ranges WHERE key_id = %(key_id)s),
            noted AS (
                INSERT INTO expanded_ranges SELECT %(key_id)s, value, %(now)s FROM (
                    (SELECT value FROM chosen EXCEPT SELECT value FROM known)
                    UNION SELECT value FROM ranges JOIN known USING (value)
                        WHERE at < %(now)s - interval '1 hour') due ORDER BY value
                ON CONFLICT (key_id, value) DO UPDATE SET at = excluded.at)
            SELECT ARRAY(SELECT value FROM chosen)""",
        key_id=key_id,
        most=most,
        now=now,
    )
    return chosen


async def expanded_ranges(db: Queries, key_id: str, among: list[str], most: int) -> list[str]:
    """The ranges that this key got as single addresses: the latest, up to `most` addresses."""
    found: list[str] = await db.value(
        f"""SELECT ARRAY(SELECT value FROM (
                SELECT value, sum({_SIZE}) OVER (ORDER BY at DESC, value) AS total
                FROM expanded_ranges WHERE key_id = %(key_id)s AND value = ANY(%(among)s)) sized
            WHERE total <= %(most)s)""",
        key_id=key_id,
        among=among,
        most=most,
    )
    return found


async def listed_addresses(db: Queries, ids: list[str]) -> list[str]:
    """The listed ones among these indicators, and each address that is a whole piece of a range."""
    found: list[str] = await db.value(
        """SELECT ARRAY(
               SELECT value FROM indicators WHERE id = ANY(%(ids)s) AND listed
               UNION SELECT piece FROM indicators, unnest(pieces) piece
                   WHERE listed AND pieces IS NOT NULL AND strpos(piece, '/') = 0)""",
        ids=ids,
    )
    return found
