"""Deleting old rows in small pieces, so that no transaction runs long."""

from datetime import timedelta

from vedette_runtime.db.transaction import Transaction

PIECE = 5000


async def prune(
    tx: Transaction,
    table: str,
    column: str,
    age: timedelta,
    counted_by: str | None = None,
    only: str = "true",
) -> bool:
    """Delete some rows older than `age`, and return whether more may be left.

    With `counted_by`, the counters named after the table are lowered, by that column.
    """
    expired = f"{column} < %(before)s AND {only}"
    # Rows of different partitions can share a ctid. IS TRUE keeps the second check off the index.
    keys = await tx.values(
        f"""DELETE FROM {table} WHERE ({expired}) IS TRUE AND ctid = ANY (ARRAY(
                SELECT ctid FROM {table} WHERE {expired} ORDER BY {column} LIMIT {PIECE}))
            RETURNING {counted_by or "1"}""",
        before=tx.now - age,
    )
    if counted_by:
        for key in keys:
            tx.count(table, key, -1)
    return len(keys) >= PIECE
