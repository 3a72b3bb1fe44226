"""SQL for backup codes and passkeys."""

import msgspec

from vedette_account.identity.users.store import User
from vedette_runtime.db.queries import Queries, Where, Window, columns, placeholders
from vedette_runtime.db.transaction import Transaction
from vedette_schema.passkeys import Passkey
from vedette_schema.wire import Collection


class StoredPasskey(Passkey, kw_only=True):
    user_id: str
    credential_id: str
    public_key: bytes
    sign_count: int
    works_alone: bool = True


_STORED = columns(StoredPasskey)


async def replace_backup_codes(
    tx: Transaction, user: User, hashes: list[str], *, pending: bool = False
) -> None:
    """Pending codes do not work yet, and leave those that do alone."""
    sql = "DELETE FROM backup_codes WHERE user_id = %(id)s AND pending = %(pending)s"
    await tx.execute(sql, id=user.id, pending=pending)
    sql = "INSERT INTO backup_codes SELECT %(id)s, unnest(%(hashes)s::text[]), %(pending)s"
    await tx.execute(sql, id=user.id, hashes=hashes, pending=pending)


async def activate_backup_codes(tx: Transaction, user: User) -> None:
    await replace_backup_codes(tx, user, [])
    await tx.execute("UPDATE backup_codes SET pending = false WHERE user_id = %(id)s", id=user.id)


async def spend_backup_code(tx: Transaction, user: User, digest: str) -> bool:
    sql = "DELETE FROM backup_codes WHERE user_id = %(id)s AND hash = %(hash)s AND NOT pending"
    return bool(await tx.execute(sql, id=user.id, hash=digest))


async def spend_step(tx: Transaction, user: User, step: int) -> None:
    """Unlike saving the user, this leaves `updated_at` alone."""
    user.totp_step = step
    sql = "UPDATE users SET totp_step = %(step)s WHERE id = %(id)s"
    await tx.execute(sql, id=user.id, step=step)


async def add_passkey(tx: Transaction, passkey: StoredPasskey) -> bool:
    """False if the credential is known already."""
    sql = f"""INSERT INTO passkeys ({_STORED}) VALUES ({placeholders(StoredPasskey)})
              ON CONFLICT DO NOTHING"""
    return bool(await tx.execute(sql, **msgspec.structs.asdict(passkey)))


async def passkey(db: Queries, credential_id: str) -> StoredPasskey | None:
    sql = f"SELECT {_STORED} FROM passkeys WHERE credential_id = %(id)s"
    return await db.one(StoredPasskey, sql, id=credential_id)


async def credential_ids(db: Queries, user: User) -> list[str]:
    return await db.values("SELECT credential_id FROM passkeys WHERE user_id = %(id)s", id=user.id)


async def note_use(tx: Transaction, passkey_id: str, sign_count: int) -> None:
    sql = """UPDATE passkeys SET sign_count = %(count)s, last_used_at = %(now)s, works_alone = true
             WHERE id = %(id)s"""
    await tx.execute(sql, id=passkey_id, count=sign_count, now=tx.now)


async def distrust_passkeys(tx: Transaction, user: User) -> None:
    """None signs in alone until it has been used as a second factor."""
    await tx.execute("UPDATE passkeys SET works_alone = false WHERE user_id = %(id)s", id=user.id)


async def delete_passkeys(tx: Transaction, user: User, only: str | None = None) -> list[str]:
    """Returns their names."""
    where = Where().equal(user_id=user.id, id=only)
    names = await tx.values(f"DELETE FROM passkeys WHERE {where} RETURNING name", **where.params)
    user.passkeys -= len(names)
    return names


async def passkeys_page(db: Queries, user: User, window: Window) -> Collection[Passkey]:
    return await db.page(
        Passkey,
        select=columns(Passkey),
        source="passkeys",
        where=Where().equal(user_id=user.id),
        order="created_at DESC, id",
        window=window,
    )
