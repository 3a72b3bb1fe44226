"""SQL for any service's encrypted columns."""

import msgspec

from vedette_runtime.db.queries import Queries
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.encryption.vault import SecretColumns


class Secret(msgspec.Struct):
    row_id: str
    column: str
    sealed: bytes


async def secrets(db: Queries, place: SecretColumns, prefix: bytes = b"") -> list[Secret]:
    """Those whose stored form begins with `prefix`."""
    selects = (
        f"""SELECT id AS row_id, '{column}' AS "column", {column} AS sealed
            FROM {column.partition(".")[0]} WHERE substr({column}, 1, %(size)s) = %(prefix)s"""
        for column in place.columns
    )
    sql = f"{' UNION ALL '.join(selects)} ORDER BY row_id"
    return await db.all(Secret, sql, prefix=prefix, size=len(prefix))


async def replace(tx: Transaction, secret: Secret, sealed: bytes) -> int:
    """A secret that has changed since it was read is left alone."""
    table, column = secret.column.split(".")
    return await tx.execute(
        f"UPDATE {table} SET {column} = %(sealed)s WHERE id = %(id)s AND {column} = %(before)s",
        id=secret.row_id,
        before=secret.sealed,
        sealed=sealed,
    )
