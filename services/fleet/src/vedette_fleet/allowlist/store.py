"""SQL for allowlists."""

from msgspec.structs import asdict

from vedette_runtime.db.queries import Queries, Where, Window, columns, placeholders
from vedette_runtime.db.transaction import Transaction
from vedette_schema.blocks import Allowed, AllowlistSource
from vedette_schema.wire import Collection, Timestamp

ALLOWED = columns(Allowed)


class Stored(Allowed, kw_only=True):
    version_at: Timestamp
    pending: bool = False


async def of(db: Queries, org_id: str) -> list[Allowed]:
    sql = f"SELECT {ALLOWED} FROM allowlist WHERE org_id = %(org_id)s ORDER BY value"
    return await db.all(Allowed, sql, org_id=org_id)


async def get(db: Queries, entry_id: str, org_id: str | None) -> Stored | None:
    where = Where().equal(id=entry_id, org_id=org_id)
    return await db.one(
        Stored, f"SELECT {columns(Stored)} FROM allowlist WHERE {where}", **where.params
    )


async def page(
    db: Queries, org_id: str | None, source: AllowlistSource, value: str | None, window: Window
) -> Collection[Allowed]:
    return await db.page(
        Allowed,
        select=ALLOWED,
        source="allowlist",
        where=Where().equal(org_id=org_id, source=source, value=value),
        order="created_at DESC, id",
        window=window,
    )


async def save(tx: Transaction, entry: Stored) -> Stored:
    """A second entry for a value renews the first."""
    return await tx.exactly(
        Stored,
        f"""INSERT INTO allowlist ({columns(Stored)}) VALUES ({placeholders(Stored)})
            ON CONFLICT (org_id, md5(value), source) DO UPDATE SET reason = excluded.reason,
                created_by = excluded.created_by, expires_at = excluded.expires_at,
                version_at = excluded.version_at, pending = excluded.pending
            RETURNING {columns(Stored)}""",
        **asdict(entry),
    )


async def delete(tx: Transaction, entry_id: str) -> None:
    await tx.execute("DELETE FROM allowlist WHERE id = %(id)s", id=entry_id)


async def delete_intels(
    tx: Transaction, org_id: str | None = None, value: str | None = None
) -> None:
    where = Where().equal(source="intel", org_id=org_id, value=value)
    await tx.execute(f"DELETE FROM allowlist WHERE {where}", **where.params)


async def a_pending_entry(tx: Transaction) -> Allowed | None:
    return await tx.one(Allowed, f"SELECT {ALLOWED} FROM allowlist WHERE pending LIMIT 1")


async def settle(tx: Transaction, entry_id: str) -> None:
    await tx.execute("UPDATE allowlist SET pending = false WHERE id = %(id)s", id=entry_id)


async def an_org_with_expired(tx: Transaction) -> str | None:
    sql = "SELECT org_id FROM allowlist WHERE expires_at <= %(now)s LIMIT 1"
    org_id: str | None = await tx.value(sql, now=tx.now)
    return org_id


async def delete_expired(tx: Transaction, org_id: str) -> None:
    sql = "DELETE FROM allowlist WHERE org_id = %(org_id)s AND expires_at <= %(now)s"
    await tx.execute(sql, org_id=org_id, now=tx.now)
