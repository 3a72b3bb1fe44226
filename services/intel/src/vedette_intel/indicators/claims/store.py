"""SQL for claims, withdrawals and bases."""

import msgspec

from vedette_domain.bulk import batch, rows_of
from vedette_intel.model.claim import Claim, Version
from vedette_intel.model.record import Record
from vedette_runtime.db.queries import Queries, columns, records
from vedette_runtime.db.transaction import Transaction
from vedette_schema.wire import decode

CLAIM = columns(Claim)
_ADD = f"INSERT INTO claims ({CLAIM}) SELECT {CLAIM} FROM {rows_of('claims')}"


async def lock(tx: Transaction) -> None:
    """Serialise changes to marked or versioned claims.

    To avoid deadlocks, take it after the protection lock and before locking indicators.
    """
    await tx.lock("claims")


async def on(db: Queries, ids: list[str], *, marked: bool) -> list[Claim]:
    sql = f"SELECT {CLAIM} FROM claims WHERE indicator_id = ANY(%(ids)s) AND (tlp > 0) = %(marked)s"
    return await db.all(Claim, sql, ids=ids, marked=marked)


async def indicators_after(
    db: Queries, origin: str, after: str, limit: int, marked_too: bool = True
) -> list[str]:
    return await db.values(
        """SELECT DISTINCT indicator_id FROM claims
           WHERE origin = %(origin)s AND indicator_id > %(after)s AND (%(all)s OR tlp = 0)
           ORDER BY 1 LIMIT %(limit)s""",
        all=marked_too,
        origin=origin,
        after=after,
        limit=limit,
    )


async def of_objects(db: Queries, objects: set[str]) -> list[Claim]:
    sql = f"SELECT {CLAIM} FROM claims WHERE object <> '' AND object = ANY(%(objects)s)"
    return await db.all(Claim, sql, objects=list(objects))


def add(tx: Transaction, claims: list[Claim]) -> None:
    """Insert claims whose keys are not stored, without the cost of checking for conflicts."""
    if claims:
        tx.defer(_ADD, **batch(claims))


def replace(tx: Transaction, held: list[Claim], wanted: list[Claim]) -> None:
    before, after = ({each.key: each for each in claims} for claims in (held, wanted))
    if stale := [key for key, each in before.items() if after.get(key) != each]:
        tx.defer(
            """DELETE FROM claims USING json_array_elements(%(keys)s) key
               WHERE indicator_id = ANY(%(ids)s) AND (indicator_id, origin, object, tlp)
                   = (key->>0, key->>1, key->>2, (key->>3)::smallint)""",
            keys=records(stale),
            ids=[key[0] for key in stale],
        )
    add(tx, [each for key, each in after.items() if before.get(key) != each])


async def withdraw(tx: Transaction, origin: str, versions: list[Version]) -> None:
    await tx.execute(
        """INSERT INTO withdrawals SELECT object, %(origin)s, marked, org_id, max(modified)
           FROM json_populate_recordset(NULL::withdrawals, %(rows)s) GROUP BY object, marked, org_id
           ON CONFLICT (object, origin, marked)
               DO UPDATE SET modified = greatest(excluded.modified, withdrawals.modified)""",
        origin=origin,
        rows=records(versions),
    )


async def withdrawals(db: Queries, objects: set[str]) -> list[Version]:
    sql = """SELECT org_id, object, marked, modified, true AS withdrawn FROM withdrawals
             WHERE object = ANY(%(objects)s)"""
    return await db.all(Version, sql, objects=list(objects))


async def delete_withdrawals(
    tx: Transaction, origin: str, limit: int, marked_too: bool
) -> set[str]:
    """Delete some of an origin's withdrawals, and return the ids of their objects."""
    sql = """DELETE FROM withdrawals WHERE origin = %(origin)s AND (object, marked) IN (
                 SELECT object, marked FROM withdrawals
                 WHERE origin = %(origin)s AND (%(all)s OR NOT marked) LIMIT %(limit)s)
             RETURNING object"""
    return set(await tx.values(sql, origin=origin, limit=limit, all=marked_too))


async def bases(db: Queries, ids: list[str]) -> dict[str, Record]:
    rows = await db.values("SELECT record FROM bases WHERE indicator_id = ANY(%(ids)s)", ids=ids)
    return {each.id: each for each in (decode(row, Record) for row in rows)}


class _Base(msgspec.Struct, gc=False):
    indicator_id: str
    record: Record


def save_bases(tx: Transaction, changed: dict[str, Record | None]) -> None:
    if changed:
        tx.defer("DELETE FROM bases WHERE indicator_id = ANY(%(ids)s)", ids=list(changed))
    if rows := [_Base(each, record) for each, record in changed.items() if record]:
        sql = "INSERT INTO bases SELECT * FROM json_populate_recordset(NULL::bases, %(rows)s)"
        tx.defer(sql, rows=records(rows))
