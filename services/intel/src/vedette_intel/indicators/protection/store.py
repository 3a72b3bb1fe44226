"""SQL for the allowlist and the pins."""

from datetime import timedelta
from typing import Literal

import msgspec

from vedette_runtime.db.queries import Queries, Where, Window, columns, placeholders
from vedette_runtime.db.transaction import Transaction
from vedette_schema.indicators import Indicator, IndicatorType, indicator_id
from vedette_schema.intel import Override
from vedette_schema.wire import Collection, Timestamp

Kind = Literal["allow", "pin"]
OVERRIDE = columns(Override)
_JUDGED = ("indicators", "marked")


class Review(msgspec.Struct):
    """How far the indicators have been checked against a version of the built-in protection."""

    fingerprint: str
    after_id: str | None  # None once it is complete


class Recheck(msgspec.Struct):
    """A new or ended allowlist entry that has yet to be applied to the stored indicators."""

    id: int
    type: IndicatorType
    value: str
    ended: bool
    after_id: str


async def all_of(db: Queries, kind: Kind) -> list[Override]:
    sql = f"SELECT {OVERRIDE} FROM overrides WHERE kind = %(kind)s ORDER BY created_at, id"
    return await db.all(Override, sql, kind=kind)


async def page(db: Queries, kind: Kind, org_id: str | None, window: Window) -> Collection[Override]:
    return await db.page(
        Override,
        select=OVERRIDE,
        source="overrides",
        where=Where().equal(kind=kind, org_id=org_id),
        order="created_at DESC, id",
        window=window,
    )


async def is_past_limit(tx: Transaction, kind: Kind, entry: Override, most: int) -> bool:
    """Whether the entry would exceed the organisation's limit. A renewal never does."""
    sql = """SELECT count(*) >= %(most)s AND NOT bool_or(value = %(value)s) FROM overrides
             WHERE kind = %(kind)s AND org_id = %(org_id)s"""
    return bool(await tx.value(sql, kind=kind, org_id=entry.org_id, value=entry.value, most=most))


async def save(tx: Transaction, kind: Kind, entry: Override) -> Override:
    """An organisation has one entry for a value, so a second renews the first."""
    return await tx.exactly(
        Override,
        f"""INSERT INTO overrides ({OVERRIDE}, kind, indicator_id)
            VALUES ({placeholders(Override)}, %(kind)s, %(indicator_id)s)
            ON CONFLICT (kind, indicator_id, org_id) DO UPDATE SET reason = excluded.reason,
                created_by = excluded.created_by, expires_at = excluded.expires_at
            RETURNING {OVERRIDE}""",
        **msgspec.structs.asdict(entry),
        kind=kind,
        indicator_id=indicator_id(entry.value),
    )


async def delete(tx: Transaction, kind: Kind, entry_id: str, org_id: str | None) -> Override | None:
    where = Where().equal(kind=kind, id=entry_id, org_id=org_id)
    sql = f"DELETE FROM overrides WHERE {where} RETURNING {OVERRIDE}"
    return await tx.one(Override, sql, **where.params)


async def take_unannounced(tx: Transaction) -> list[Override]:
    sql = f"""UPDATE overrides SET announced = true WHERE kind = 'allow' AND NOT announced
              RETURNING {OVERRIDE}"""
    return await tx.all(Override, sql)


async def allowed_after(db: Queries, after: str) -> list[Override]:
    sql = f"""SELECT {OVERRIDE} FROM overrides WHERE kind = 'allow' AND id > %(after)s
              ORDER BY id LIMIT 100"""
    return await db.all(Override, sql, after=after)


async def any_expired(tx: Transaction) -> bool:
    sql = "SELECT EXISTS (SELECT FROM overrides WHERE expires_at <= %(now)s)"
    return bool(await tx.value(sql, now=tx.now))


async def delete_expired(tx: Transaction, kind: Kind) -> list[Override]:
    sql = f"""DELETE FROM overrides WHERE kind = %(kind)s AND expires_at <= %(now)s
              RETURNING {OVERRIDE}"""
    return await tx.all(Override, sql, kind=kind, now=tx.now)


async def begin_recheck(tx: Transaction, entry: Override, *, ended: bool, started: bool) -> Recheck:
    return await tx.exactly(
        Recheck,
        f"""INSERT INTO rejudgings (type, value, ended, worked_at)
            VALUES (%(type)s, %(value)s, %(ended)s, %(at)s) RETURNING {columns(Recheck)}""",
        type=entry.type,
        value=entry.value,
        ended=ended,
        at=tx.now if started else None,
    )


async def take_idle_recheck(db: Queries, now: Timestamp, idle: timedelta) -> Recheck | None:
    """Take over a recheck that no worker has advanced for `idle`.

    One dated in the future counts as idle too, since the clock must have been set back.
    """
    return await db.one(
        Recheck,
        f"""UPDATE rejudgings SET worked_at = %(now)s WHERE id = (
                SELECT id FROM rejudgings
                WHERE coalesce(worked_at NOT BETWEEN %(first)s AND %(last)s, true)
                ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED)
            RETURNING {columns(Recheck)}""",
        now=now,
        first=now - idle,
        last=now + idle,
    )


def advance_recheck(tx: Transaction, recheck_id: int, after_id: str) -> None:
    sql = "UPDATE rejudgings SET after_id = %(after)s, worked_at = %(now)s WHERE id = %(id)s"
    tx.defer(sql, id=recheck_id, after=after_id, now=tx.now)


async def end_recheck(db: Queries, recheck_id: int) -> None:
    await db.execute("DELETE FROM rejudgings WHERE id = %(id)s", id=recheck_id)


def _within(indicator: Indicator) -> tuple[list[str], dict[str, str]]:
    """The conditions for a value itself and for what lies in it, with their parameters."""
    conditions, value = ["id = %(id)s"], indicator.value
    if indicator.is_range:
        conditions.append("CASE WHEN type = 'ip' THEN value::inet << %(value)s::inet END")
    elif indicator.type == "domain":
        conditions.append("type = 'domain' AND right(value, length(%(below)s)) = %(below)s")
    return conditions, {"id": indicator_id(value), "value": value, "below": f".{value}"}


async def reached_by(db: Queries, allowed: Indicator, after: str, limit: int) -> list[str]:
    """The ids of the stored indicators that an allowlist entry can affect, in order."""
    conditions, params = _within(allowed)
    if allowed.type == "ip":
        conditions.append("net >>= %(value)s::inet")
    found = " UNION ".join(
        f"SELECT id FROM {table} WHERE {each}" for table in _JUDGED for each in conditions
    )
    # Materialised, or the planner would walk the primary key, and fetch each row at random.
    sql = f"""WITH found AS MATERIALIZED ({found})
              SELECT id FROM found WHERE id > %(after)s ORDER BY id LIMIT %(limit)s"""
    return await db.values(sql, **params, after=after, limit=limit)


async def count_listed_within(db: Queries, wide: Indicator) -> int:
    conditions, params = _within(wide)
    sql = f"""SELECT count(*) FROM indicators
              WHERE listed AND type = %(type)s AND ({" OR ".join(conditions)})"""
    return int(await db.value(sql, **params, type=wide.type))


async def count_listed_urls(db: Queries, host: str) -> int:
    return int(
        await db.value(
            """SELECT count(*) FROM relations JOIN indicators ON id = other_id
               WHERE indicator_id = %(id)s AND relation = 'hosts' AND listed""",
            id=indicator_id(host),
        )
    )


async def ids_after(tx: Transaction, after: str) -> list[str]:
    pages = (f"(SELECT id FROM {t} WHERE id > %(after)s ORDER BY id LIMIT 1000)" for t in _JUDGED)
    sql = f"{' UNION '.join(pages)} ORDER BY id LIMIT 1000"
    return await tx.values(sql, after=after)


async def review(tx: Transaction) -> Review:
    return await tx.exactly(Review, "SELECT fingerprint, after_id FROM protection_review")


async def save_review(tx: Transaction, progress: Review) -> None:
    await tx.execute(
        "UPDATE protection_review SET fingerprint = %(fingerprint)s, after_id = %(after_id)s",
        **msgspec.structs.asdict(progress),
    )
