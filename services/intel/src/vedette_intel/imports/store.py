"""SQL for the list of imports."""

import msgspec

from vedette_runtime.db.queries import Queries, Where, Window
from vedette_runtime.db.transaction import Transaction
from vedette_schema.intel import Import
from vedette_schema.markings import TLPS, rank
from vedette_schema.wire import Collection

_IMPORT = f"""id, org_id, name, source, (ARRAY{list(TLPS)})[tlp + 1] AS tlp, reporter, created_by,
    created_at, updated_at, "values", new"""


class Scope(msgspec.Struct):
    """The imports that a caller may know of. None matches anything."""

    org_id: str | None
    reporter: str | None
    own_org: str
    own_reporter: str
    ceiling: int

    def where(self) -> Where:
        return Where(
            """(tlp = 0 OR reporter = %(own_reporter)s
                OR (org_id = %(own_org)s AND tlp <= %(ceiling)s))""",
            own_org=self.own_org,
            own_reporter=self.own_reporter,
            ceiling=self.ceiling,
        ).equal(org_id=self.org_id, reporter=self.reporter)


async def begin(tx: Transaction, new: Import) -> str:
    """Returns its id, which is an earlier one's if the reporter has used the name before."""
    import_id: str = await tx.value(
        """INSERT INTO imports VALUES (%(id)s, %(org_id)s, %(name)s, %(source)s, %(tlp)s,
               %(reporter)s, %(created_by)s, %(created_at)s, %(updated_at)s)
           ON CONFLICT (reporter, name) DO UPDATE SET source = excluded.source,
               tlp = greatest(excluded.tlp, imports.tlp), updated_at = excluded.updated_at
           RETURNING id""",
        **msgspec.structs.asdict(new) | {"tlp": rank(new.tlp)},
    )
    return import_id


async def hold(tx: Transaction, import_id: str) -> bool:
    """False if it has been undone. It cannot be deleted until the transaction ends."""
    sql = "SELECT true FROM imports WHERE id = %(id)s FOR KEY SHARE"
    return bool(await tx.value(sql, id=import_id))


async def finish(db: Queries, import_id: str, new: int) -> None:
    await db.execute(
        """UPDATE imports SET new = new + %(new)s,
               "values" = (SELECT count(DISTINCT indicator_id) FROM claims WHERE origin = %(id)s)
           WHERE id = %(id)s""",
        id=import_id,
        new=new,
    )


async def page(db: Queries, scope: Scope, window: Window) -> Collection[Import]:
    where, order = scope.where(), "updated_at DESC, id"
    return await db.page(
        Import, select=_IMPORT, source="imports", where=where, order=order, window=window
    )


async def get(db: Queries, scope: Scope, import_id: str) -> Import | None:
    where = scope.where().equal(id=import_id)
    return await db.one(Import, f"SELECT {_IMPORT} FROM imports WHERE {where}", **where.params)


async def delete_if_empty(tx: Transaction, import_id: str) -> bool:
    """It waits for the chunks that are being stored, and then sees what they added."""
    await tx.execute("SELECT id FROM imports WHERE id = %(id)s FOR UPDATE", id=import_id)
    left = await tx.value(
        """SELECT EXISTS (SELECT FROM claims WHERE origin = %(id)s)
               OR EXISTS (SELECT FROM withdrawals WHERE origin = %(id)s)""",
        id=import_id,
    )
    if not left:
        await tx.execute("DELETE FROM imports WHERE id = %(id)s", id=import_id)
    return not left
