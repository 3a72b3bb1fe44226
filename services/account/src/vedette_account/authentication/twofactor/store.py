"""SQL for second factors."""

from vedette_account.identity.users.store import User
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.encryption.vault import SecretColumns

SECRETS = SecretColumns("users", ("totp_secret",), b"totp secrets", "Backup codes still work.")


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
