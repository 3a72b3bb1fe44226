"""SQL for the list of imports."""

import msgspec

from vedette_runtime.db.queries import Queries, Where, Window
from vedette_runtime.db.transaction import Transaction
from vedette_schema.intel import Import
from vedette_schema.markings import TLPS, rank
from vedette_schema.wire import Collection

_IMPORT = f"""id, org_id, name, source, (ARRAY{list(TLPS)})[tlp + 1] AS tlp, reporter, created_by,
    created_at, updated_at, "values", new, progress"""


_WHOLE = "reporter = %(own_reporter)s OR (org_id = %(own_org)s AND tlp <= %(ceiling)s)"
_KNOWN = f"""(SELECT *, true AS whole FROM imports WHERE {_WHOLE}
    UNION ALL SELECT *, false FROM clear_imports
    WHERE id NOT IN (SELECT id FROM imports WHERE {_WHOLE})) known"""


class Known(Import, kw_only=True):
    """An import as a caller knows it: `whole`, or as if it held only its clear entries."""

    whole: bool


class Scope(msgspec.Struct):
    """The imports that a caller may know of. None matches anything."""

    org_id: str | None
    reporter: str | None
    own_org: str
    own_reporter: str
    ceiling: int

    def where(self) -> Where:
        caller = Where(own_org=self.own_org, own_reporter=self.own_reporter, ceiling=self.ceiling)
        return caller.equal(org_id=self.org_id, reporter=self.reporter)


async def begin(tx: Transaction, new: Import, *, has_clear: bool) -> str:
    """Returns its id, which is an earlier one's if the reporter has used the name before."""
    import_id = await _save(tx, "imports", new)
    if has_clear:
        await _save(tx, "clear_imports", msgspec.structs.replace(new, id=import_id, tlp="clear"))
    return import_id


async def _save(tx: Transaction, table: str, new: Import) -> str:
    import_id: str = await tx.value(
        f"""INSERT INTO {table} VALUES (%(id)s, %(org_id)s, %(name)s, %(source)s, %(tlp)s,
                %(reporter)s, %(created_by)s, %(created_at)s, %(updated_at)s)
            ON CONFLICT (reporter, name) DO UPDATE SET source = excluded.source,
                tlp = greatest(excluded.tlp, {table}.tlp), updated_at = excluded.updated_at,
                progress = NULL
            RETURNING id""",
        **msgspec.structs.asdict(new) | {"tlp": rank(new.tlp)},
    )
    return import_id


async def count(tx: Transaction, org_id: str) -> int:
    """Count the organisation's imports, under a lock so that two cannot pass the limit at once."""
    await tx.lock(f"imports {org_id}")
    sql = "SELECT count(*) FROM imports WHERE org_id = %(org_id)s"
    return int(await tx.value(sql, org_id=org_id))


async def hold(tx: Transaction, import_id: str, *, has_clear: bool) -> bool:
    """False if it has been undone. It cannot be deleted until the transaction ends."""
    sql = "SELECT true FROM imports WHERE id = %(id)s FOR KEY SHARE"
    if not await tx.value(sql, id=import_id):
        return False
    return not has_clear or await has_clear_part(tx, import_id)


async def set_progress(db: Queries, import_id: str, percent: int) -> None:
    """Not set in `clear_imports`, where it would reveal how many entries are marked."""
    sql = "UPDATE imports SET progress = %(percent)s WHERE id = %(id)s"
    await db.execute(sql, id=import_id, percent=percent)


async def finish(db: Queries, import_id: str, new: int, new_clear: int) -> None:
    await _count(db, "imports", "claims", import_id, new)
    await _count(db, "clear_imports", "visible_claims", import_id, new_clear)


async def _count(db: Queries, table: str, claims: str, import_id: str, new: int) -> None:
    await db.execute(
        f"""UPDATE {table} SET progress = NULL, new = greatest(new + %(new)s, 0), "values" = (
                SELECT count(DISTINCT indicator_id) FROM {claims} WHERE origin = %(id)s)
            WHERE id = %(id)s""",
        id=import_id,
        new=new,
    )


async def page(db: Queries, scope: Scope, window: Window) -> Collection[Import]:
    where, order = scope.where(), "updated_at DESC, id"
    return await db.page(
        Import, select=_IMPORT, source=_KNOWN, where=where, order=order, window=window
    )


async def get(db: Queries, scope: Scope, import_id: str) -> Known | None:
    where = scope.where().equal(id=import_id)
    return await db.one(
        Known, f"SELECT {_IMPORT}, whole FROM {_KNOWN} WHERE {where}", **where.params
    )


async def has_clear_part(db: Queries, import_id: str) -> bool:
    return bool(await db.value("SELECT true FROM clear_imports WHERE id = %(id)s", id=import_id))


async def delete_if_empty(tx: Transaction, doomed: Known) -> bool:
    """Delete what the caller knows of it, unless some of that is left.

    It waits for the chunks that are being stored, and then sees what they added.
    """
    await tx.execute("SELECT id FROM imports WHERE id = %(id)s FOR UPDATE", id=doomed.id)
    if await _holds_any(tx, doomed.id, marked_too=doomed.whole):
        return False
    await tx.execute("DELETE FROM clear_imports WHERE id = %(id)s", id=doomed.id)
    if await _holds_any(tx, doomed.id, marked_too=True):
        await _count(tx, "imports", "claims", doomed.id, -doomed.new)
    else:
        await tx.execute("DELETE FROM imports WHERE id = %(id)s", id=doomed.id)
    return True


async def _holds_any(db: Queries, import_id: str, *, marked_too: bool) -> bool:
    sql = """SELECT EXISTS (SELECT FROM claims WHERE origin = %(id)s AND (%(all)s OR tlp = 0))
        OR EXISTS (SELECT FROM withdrawals WHERE origin = %(id)s AND (%(all)s OR NOT marked))"""
    return bool(await db.value(sql, id=import_id, all=marked_too))
