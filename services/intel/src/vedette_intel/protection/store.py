"""SQL for the allowlist and the pins."""

from typing import Literal

import msgspec

from vedette_runtime.db.queries import Queries, Where, Window, columns, placeholders
from vedette_runtime.db.transaction import Transaction
from vedette_schema.indicators import indicator_id
from vedette_schema.intel import Override
from vedette_schema.wire import Collection

Kind = Literal["allow", "pin"]
OVERRIDE = columns(Override)
_JUDGED = ("indicators", "marked")


class Review(msgspec.Struct):
    fingerprint: str
    after_id: str | None  # None once it is complete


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


async def delete_expired(tx: Transaction) -> list[Override]:
    sql = f"DELETE FROM overrides WHERE expires_at <= %(now)s RETURNING {OVERRIDE}"
    return await tx.all(Override, sql, now=tx.now)


async def reached_by(tx: Transaction, entry: Override) -> list[str]:
    """The stored indicators whose standing an entry can change."""
    conditions = ["id = %(id)s"]
    if entry.type == "ip":
        conditions.append("net >>= %(value)s::inet")
        if "/" in entry.value:
            conditions.append("CASE WHEN type = 'ip' THEN value::inet << %(value)s::inet END")
    elif entry.type == "domain":
        conditions.append("type = 'domain' AND right(value, length(%(below)s)) = %(below)s")
    return await tx.values(
        " UNION ".join(
            f"SELECT id FROM {table} WHERE {each}" for table in _JUDGED for each in conditions
        ),
        id=indicator_id(entry.value),
        value=entry.value,
        below=f".{entry.value}",
    )


async def count_listed_urls(tx: Transaction, host: str) -> int:
    return int(
        await tx.value(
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
