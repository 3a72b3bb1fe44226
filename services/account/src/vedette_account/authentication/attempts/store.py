"""SQL for the attempts that are throttled."""

from datetime import timedelta
from typing import Literal

import msgspec

from vedette_runtime.db.queries import Queries
from vedette_runtime.db.transaction import Transaction
from vedette_schema.wire import Timestamp

KEPT = timedelta(hours=1)
Kind = Literal["password", "code", "reset mail"]


class Attempt(msgspec.Struct):
    kind: Kind
    address: str
    at: Timestamp


async def recent(db: Queries, account: str, now: Timestamp) -> list[Attempt]:
    """The account's attempts of the last hour, newest first."""
    return await db.all(
        Attempt,
        """SELECT kind, address, at FROM attempts
           WHERE account = %(account)s AND at > %(oldest)s ORDER BY at DESC""",
        account=account,
        oldest=now - KEPT,
    )


async def add(tx: Transaction, account: str, kind: Kind, address: str) -> None:
    await tx.execute(
        "INSERT INTO attempts VALUES (%(account)s, %(kind)s, %(address)s, %(now)s)",
        account=account,
        kind=kind,
        address=address,
        now=tx.now,
    )


async def forget(tx: Transaction, account: str, kind: Kind) -> None:
    sql = "DELETE FROM attempts WHERE account = %(account)s AND kind = %(kind)s"
    await tx.execute(sql, account=account, kind=kind)
