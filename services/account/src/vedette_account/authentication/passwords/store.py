"""SQL for reset tokens."""

from datetime import timedelta

from vedette_account.identity.users.store import USER, User
from vedette_runtime.db.queries import Queries
from vedette_runtime.db.transaction import Transaction
from vedette_schema.wire import Timestamp

LIFETIME = timedelta(hours=1)


async def add(tx: Transaction, digest: str, user: User) -> None:
    await tx.execute(
        "INSERT INTO reset_tokens VALUES (%(hash)s, %(user_id)s, %(expires_at)s)",
        hash=digest,
        user_id=user.id,
        expires_at=tx.now + LIFETIME,
    )


async def holder(db: Queries, digest: str, now: Timestamp) -> User | None:
    return await db.one(
        User,
        f"""SELECT {USER} FROM users WHERE id = (
                SELECT user_id FROM reset_tokens WHERE hash = %(hash)s AND expires_at > %(now)s)""",
        hash=digest,
        now=now,
    )


async def delete_all(tx: Transaction, user: User) -> None:
    await tx.execute("DELETE FROM reset_tokens WHERE user_id = %(id)s", id=user.id)
