"""SQL for compacting the log into each indicator's latest change, and for reading those."""

import msgspec

from vedette_intel.indicators import long_reads
from vedette_intel.indicators.marked.visibility import Reader
from vedette_intel.model.record import Record
from vedette_runtime.db.queries import Queries, Where, columns
from vedette_runtime.db.transaction import Transaction
from vedette_schema.events import (
    AllowlistChanged,
    EvidenceWithdrawn,
    IndicatorsChanged,
    MarkedChanged,
    RuleChanged,
)
from vedette_schema.markings import TLPS
from vedette_schema.wire import Timestamp, encode

_STATE = "done, id, at, bundle_at, recut_at"
_UNSHOWN = [AllowlistChanged.NAME, EvidenceWithdrawn.NAME, MarkedChanged.NAME]
# Which old log entries may be deleted. A marked entry is kept until a later clear one can go too.
# Otherwise a cursor would expire early, and reveal that the marked entry existed.
IS_PRUNABLE = f"""seq <= (
    SELECT seq FROM log WHERE at < %(before)s AND type <> '{MarkedChanged.NAME}'
        AND seq <= (SELECT folded.seq FROM folded) ORDER BY at DESC LIMIT 1)"""


class FeedState(msgspec.Struct, frozen=True):
    """How far the log is compacted.

    `done` is the last entry compacted. `id` and `at` belong to the last one that all readers may
    see. `bundle_at` is the last change to agents' lists or rules, and `recut_at` the last change to
    a range's pieces.
    """

    done: int
    id: str
    at: Timestamp
    bundle_at: Timestamp
    recut_at: Timestamp


class ChangedRecord(Record, kw_only=True, gc=False):
    changed_at: Timestamp


async def state(db: Queries, *, lock: bool = False) -> FeedState:
    return await db.exactly(FeedState, f"SELECT {_STATE} FROM folded" + " FOR UPDATE" * lock)


async def log_holds(db: Queries, entry_id: str) -> bool:
    """Whether the log still has all that came after this entry."""
    sql = """SELECT EXISTS (SELECT FROM log_head WHERE id = %(id)s)
                 OR EXISTS (SELECT FROM log WHERE prev = %(id)s)"""
    return bool(await db.value(sql, id=entry_id))


async def compact(tx: Transaction, after: int) -> FeedState | None:
    """Compact the next entries of the log. Return None if there were none."""
    return await tx.one(
        FeedState,
        f"""WITH next AS (
                SELECT seq, id, at, type, body FROM log
                WHERE seq > %(after)s ORDER BY seq LIMIT 50),
            changed AS (
                SELECT each.id, each.type, max(at) AS at,
                    max(at) FILTER (WHERE relisted AND each.type IN ('ip', 'domain', 'hash'))
                        AS listing_at,
                    max(at) FILTER (WHERE recut) AS recut_at
                FROM next, jsonb_to_recordset(body::jsonb->'changes')
                    AS each (id text, type text, relisted boolean, recut boolean)
                WHERE next.type = %(indicators)s GROUP BY 1, 2),
            noted AS (
                INSERT INTO changes SELECT id, type, at, listing_at FROM changed ORDER BY at, id
                ON CONFLICT (id) DO UPDATE SET at = excluded.at,
                    listing_at = coalesce(excluded.listing_at, changes.listing_at)),
            withheld AS (
                SELECT body->>'orgId' AS org_id, each.id, max(at) AS at,
                    array_position(%(markings)s::text[], body->>'ceiling') - 1 AS ceiling,
                    max(at) FILTER (WHERE relisted) AS listing_at,
                    max(at) FILTER (WHERE recut) AS recut_at
                FROM next, jsonb_to_recordset(body::jsonb->'changes')
                    AS each (id text, relisted boolean, recut boolean)
                WHERE next.type = %(marked)s GROUP BY 1, 2, 4),
            noted_apart AS (
                INSERT INTO marked_changes SELECT org_id, ceiling, id, at, listing_at, recut_at
                FROM withheld ON CONFLICT (org_id, ceiling, id) DO UPDATE SET at = excluded.at,
                    listing_at = coalesce(excluded.listing_at, marked_changes.listing_at),
                    recut_at = coalesce(excluded.recut_at, marked_changes.recut_at)),
            ruled AS (
                SELECT body->>'family' AS family, body->>'id' AS id, max(at) AS at,
                    max(at) FILTER (WHERE (body->>'added')::boolean) AS added_at
                FROM next WHERE type = %(rule)s GROUP BY 1, 2),
            dated AS (
                UPDATE rules SET changed_at = ruled.at,
                    added_at = coalesce(ruled.added_at, rules.added_at)
                FROM ruled WHERE (rules.family, rules.id) = (ruled.family, ruled.id))
            UPDATE folded SET done = last.seq, seq = coalesce(shown.seq, folded.seq),
                id = coalesce(shown.id, folded.id), at = coalesce(shown.at, folded.at),
                bundle_at = coalesce(
                    greatest((SELECT max(listing_at) FROM changed), (SELECT max(at) FROM ruled)),
                    bundle_at),
                recut_at = greatest(recut_at, (SELECT max(recut_at) FROM changed))
            FROM (SELECT seq FROM next ORDER BY seq DESC LIMIT 1) last LEFT JOIN (
                SELECT seq, id, at FROM next WHERE type <> ALL(%(unshown)s)
                ORDER BY seq DESC LIMIT 1) shown ON true
            RETURNING {columns(FeedState, "folded")}""",
        after=after,
        indicators=IndicatorsChanged.NAME,
        rule=RuleChanged.NAME,
        marked=MarkedChanged.NAME,
        markings=list(TLPS),
        unshown=_UNSHOWN,
    )


async def changed_after(
    db: Reader,
    after: tuple[Timestamp, str],
    until: Timestamp,
    types: list[str],
    limit: int,
    *,
    with_removals: bool,
) -> tuple[list[ChangedRecord], ChangedRecord | None]:
    """A page, and the change that follows it."""
    where = Where(
        "(at, id) > (%(at)s, %(id)s) AND at <= %(until)s AND type = ANY(%(types)s)",
        *(() if with_removals else ["status = 'active' AND (corroborated OR pinned)"]),
    )
    return await long_reads.until_full(
        db,
        ChangedRecord,
        f"""SELECT {columns(Record)}, at AS changed_at FROM latest_changes WHERE {where}
            ORDER BY at, id""",
        lambda row: len(encode((row.value, row.metadata, row.pieces))),
        limit,
        at=after[0],
        id=after[1],
        until=until,
        types=types,
    )
