"""SQL for allowlists."""

from msgspec.structs import asdict

from vedette_runtime.db.queries import Queries, Where, Window, columns, placeholders
from vedette_runtime.db.transaction import Transaction
from vedette_schema.blocks import Allowed, AllowlistSource
from vedette_schema.indicators import Indicator
from vedette_schema.wire import Collection, Timestamp

ALLOWED = columns(Allowed)


class StoredEntry(Allowed, kw_only=True):
    version_at: Timestamp
    pending: bool = False


async def of(db: Queries, org_id: str) -> list[Allowed]:
    sql = f"SELECT {ALLOWED} FROM allowlist WHERE org_id = %(org_id)s ORDER BY value"
    return await db.all(Allowed, sql, org_id=org_id)


async def get(db: Queries, entry_id: str, org_id: str | None) -> StoredEntry | None:
    where = Where().equal(id=entry_id, org_id=org_id)
    return await db.one(
        StoredEntry, f"SELECT {columns(StoredEntry)} FROM allowlist WHERE {where}", **where.params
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


async def count_blocked_within(
    db: Queries, org_id: str, wide: Indicator, *, marked_too: bool
) -> int:
    """The values in a range or below a domain that intel lists, or that the organisation blocks."""
    within = "CASE WHEN type = 'ip' THEN value::inet <<= %(value)s::inet END"
    if wide.type == "domain":
        within = "type = 'domain' AND right('.' || value, length(%(below)s)) = %(below)s"
    sql = f"""SELECT count(DISTINCT value) FROM (
                  SELECT type, value FROM entries WHERE listed
                  UNION ALL SELECT type, value FROM marked_entries
                      WHERE listed AND org_id = %(org_id)s AND %(marked_too)s
                  UNION ALL SELECT 'ip', value FROM blocks
                      WHERE status = 'active' AND org_id = %(org_id)s) blocked
              WHERE {within}"""
    params = {"value": wide.value, "below": f".{wide.value}"}
    return int(await db.value(sql, **params, org_id=org_id, marked_too=marked_too))


async def is_past_limit(tx: Transaction, entry: Allowed, most: int) -> bool:
    """Whether adding the entry would exceed the limit. Renewing an existing value never does."""
    sql = """SELECT count(*) >= %(most)s AND NOT bool_or(value = %(value)s) FROM allowlist
             WHERE org_id = %(org_id)s AND source = %(source)s"""
    return bool(await tx.value(sql, **asdict(entry), most=most))


async def save(tx: Transaction, entry: StoredEntry) -> StoredEntry:
    """A second entry for a value renews the first."""
    return await tx.exactly(
        StoredEntry,
        f"""INSERT INTO allowlist ({columns(StoredEntry)}) VALUES ({placeholders(StoredEntry)})
            ON CONFLICT (org_id, md5(value), source) DO UPDATE SET reason = excluded.reason,
                created_by = excluded.created_by, expires_at = excluded.expires_at,
                version_at = excluded.version_at, pending = excluded.pending
            RETURNING {columns(StoredEntry)}""",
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
