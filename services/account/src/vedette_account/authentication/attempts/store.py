"""SQL for the attempts that are throttled."""

from datetime import timedelta
from typing import Literal

import msgspec

from vedette_runtime.db.queries import Queries
from vedette_runtime.db.transaction import Transaction
from vedette_schema.wire import Timestamp

KEPT = timedelta(hours=1)
Mail = Literal["reset mail", "verification mail", "recovery mail"]
Kind = Literal["password", "code", Mail]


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


async def sprayed(db: Queries, guess: str, now: Timestamp) -> list[Timestamp]:
    """When this password was last wrong for each account in the last hour, newest first."""
    return await db.values(
        """SELECT max(at) FROM attempts WHERE guess = %(guess)s AND at > %(oldest)s
           GROUP BY account ORDER BY 1 DESC""",
        guess=guess,
        oldest=now - KEPT,
    )


async def add(
    tx: Transaction, account: str, kind: Kind, address: str, guess: str | None = None
) -> None:
    await tx.execute(
        "INSERT INTO attempts VALUES (%(account)s, %(kind)s, %(address)s, %(now)s, %(guess)s)",
        guess=guess,
        account=account,
        kind=kind,
        address=address,
        now=tx.now,
    )


async def forget(tx: Transaction, account: str, kind: Kind) -> None:
    sql = "DELETE FROM attempts WHERE account = %(account)s AND kind = %(kind)s"
    await tx.execute(sql, account=account, kind=kind)
