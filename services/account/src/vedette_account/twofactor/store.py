"""SQL for second factors."""

from vedette_account.users.store import USER, User
from vedette_runtime.db.transaction import Transaction


async def replace_backup_codes(tx: Transaction, user: User, hashes: list[str]) -> None:
    await tx.execute("DELETE FROM backup_codes WHERE user_id = %(id)s", id=user.id)
    sql = "INSERT INTO backup_codes SELECT %(id)s, unnest(%(hashes)s::text[])"
    await tx.execute(sql, id=user.id, hashes=hashes)


async def spend_backup_code(tx: Transaction, user: User, digest: str) -> bool:
    sql = "DELETE FROM backup_codes WHERE user_id = %(id)s AND hash = %(hash)s"
    return bool(await tx.execute(sql, id=user.id, hash=digest))


async def spend_step(tx: Transaction, user: User, step: int) -> None:
    await tx.execute(
        "UPDATE users SET totp_step = %(step)s WHERE id = %(id)s", id=user.id, step=step
    )


async def lock_holders(tx: Transaction) -> list[User]:
    sql = f"SELECT {USER} FROM users WHERE totp_secret IS NOT NULL ORDER BY id FOR NO KEY UPDATE"
    return await tx.all(User, sql)


async def reseal(tx: Transaction, user: User, sealed: bytes) -> None:
    sql = "UPDATE users SET totp_secret = %(sealed)s WHERE id = %(id)s"
    await tx.execute(sql, id=user.id, sealed=sealed)
