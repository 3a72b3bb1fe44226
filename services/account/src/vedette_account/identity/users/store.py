"""SQL for users."""

import msgspec

from vedette_runtime.db.queries import Queries, Where, Window, columns, placeholders
from vedette_runtime.db.transaction import Transaction
from vedette_schema.access import UserRole
from vedette_schema.account import Member
from vedette_schema.wire import Collection, Timestamp


class User(msgspec.Struct, kw_only=True):
    id: str
    org_id: str
    email: str
    name: str
    role: UserRole
    password_hash: str
    totp_enabled: bool = False
    totp_secret: bytes | None = None  # set before `totp_enabled`, until a first code is verified
    totp_step: int = 0
    created_at: Timestamp
    updated_at: Timestamp


USER = columns(User)
_VALUES = placeholders(User)


async def by_email(db: Queries, email: str) -> User | None:
    return await db.one(User, f"SELECT {USER} FROM users WHERE email = %(email)s", email=email)


async def by_id(db: Queries, user_id: str | None, *, lock: bool = False) -> User | None:
    sql = f"SELECT {USER} FROM users WHERE id = %(id)s"
    return await db.one(User, sql + " FOR NO KEY UPDATE" * lock, id=user_id)


async def insert(tx: Transaction, user: User) -> bool:
    """False if the address is taken."""
    sql = f"INSERT INTO users ({USER}) VALUES ({_VALUES}) ON CONFLICT (email) DO NOTHING"
    return bool(await tx.execute(sql, **msgspec.structs.asdict(user)))


async def save(tx: Transaction, user: User) -> None:
    """Store changes to a user. Read it with `lock=True` first, or another's change may be lost."""
    user.updated_at = tx.now
    await tx.execute(
        """UPDATE users SET role = %(role)s, password_hash = %(password_hash)s,
               totp_enabled = %(totp_enabled)s, totp_secret = %(totp_secret)s,
               totp_step = %(totp_step)s, updated_at = %(updated_at)s
           WHERE id = %(id)s""",
        **msgspec.structs.asdict(user),
    )


async def delete(tx: Transaction, user: User) -> None:
    await tx.execute("DELETE FROM users WHERE id = %(id)s", id=user.id)


async def roles_of_others(tx: Transaction, user: User) -> list[UserRole]:
    sql = "SELECT DISTINCT role FROM users WHERE org_id = %(org_id)s AND id <> %(id)s"
    return await tx.values(sql, org_id=user.org_id, id=user.id)


async def page(db: Queries, org_id: str | None, window: Window) -> Collection[Member]:
    return await db.page(
        Member,
        select=columns(Member),
        source="users",
        where=Where().equal(org_id=org_id),
        order="created_at DESC, id",
        window=window,
    )
