"""SQL for challenges. Each is stored as the hash of its secret, and works once."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Literal

import msgspec

from vedette_runtime.access.tokens import digest
from vedette_runtime.db.queries import Queries
from vedette_runtime.db.transaction import Transaction
from vedette_schema.wire import Timestamp

Purpose = Literal[
    "verification", "recovery", "new passkey", "passkey", "sso redirect", "sso identity"
]
_LIFETIMES: Mapping[Purpose, timedelta] = {
    "verification": timedelta(days=1),
    "recovery": timedelta(minutes=10),
    "new passkey": timedelta(minutes=5),
    "passkey": timedelta(minutes=5),
    "sso redirect": timedelta(minutes=10),
    "sso identity": timedelta(minutes=5),
}
_LIVE = """hash = %(hash)s AND purpose = %(purpose)s AND expires_at > %(now)s
           AND user_id IS NOT DISTINCT FROM %(user_id)s"""


class Challenge(msgspec.Struct):
    data: str


async def add(
    tx: Transaction, purpose: Purpose, secret: str, user_id: str | None = None, data: str = ""
) -> None:
    await tx.execute(
        "INSERT INTO challenges VALUES (%(hash)s, %(purpose)s, %(user_id)s, %(data)s, %(end)s)",
        hash=digest(secret),
        purpose=purpose,
        user_id=user_id,
        data=data,
        end=tx.now + _LIFETIMES[purpose],
    )


async def find(db: Queries, purpose: Purpose, secret: str, now: Timestamp) -> Challenge | None:
    sql = f"SELECT data FROM challenges WHERE {_LIVE}"
    return await db.one(Challenge, sql, hash=digest(secret), purpose=purpose, now=now, user_id=None)


async def spend(
    tx: Transaction, purpose: Purpose, secret: str, user_id: str | None = None
) -> Challenge | None:
    """Of two transactions that race for one challenge, only one gets it."""
    sql = f"DELETE FROM challenges WHERE {_LIVE} RETURNING data"
    return await tx.one(
        Challenge, sql, hash=digest(secret), purpose=purpose, now=tx.now, user_id=user_id
    )


async def delete_all(tx: Transaction, user_id: str, purpose: Purpose) -> None:
    sql = "DELETE FROM challenges WHERE user_id = %(id)s AND purpose = %(purpose)s"
    await tx.execute(sql, id=user_id, purpose=purpose)
