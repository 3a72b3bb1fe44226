"""SQL for users."""

import msgspec

from vedette_runtime.db.queries import Queries, Where, Window, columns, placeholders
from vedette_runtime.db.transaction import Transaction
from vedette_schema.access import UserRole
from vedette_schema.wire import Collection, Timestamp


class User(msgspec.Struct, kw_only=True):
    id: str
    org_id: str
    email: str
    email_verified: bool
    name: str
    role: UserRole
    password_hash: str | None
    sso_subject: str | None = None
    was_linked: bool = False  # a provider could sign in as her, and may have added factors
    totp_enabled: bool = False
    totp_secret: bytes | None = None  # set before `totp_enabled`, until a first code is verified
    totp_step: int = 0
    passkeys: int = 0
    created_at: Timestamp
    updated_at: Timestamp

    @property
    def has_two_factor(self) -> bool:
        return self.totp_enabled or self.passkeys > 0

    @property
    def uses_sso(self) -> bool:
        return self.sso_subject is not None


USER = columns(User)
_VALUES = placeholders(User)


async def by_email(db: Queries, email: str) -> User | None:
    return await db.one(User, f"SELECT {USER} FROM users WHERE email = %(email)s", email=email)


async def by_id(db: Queries, user_id: str | None) -> User | None:
    return await db.one(User, f"SELECT {USER} FROM users WHERE id = %(id)s", id=user_id)


async def by_subject(db: Queries, org_id: str, subject: str) -> User | None:
    sql = f"SELECT {USER} FROM users WHERE org_id = %(org_id)s AND sso_subject = %(subject)s"
    return await db.one(User, sql, org_id=org_id, subject=subject)


async def admins(db: Queries, org_id: str) -> list[User]:
    sql = f"SELECT {USER} FROM users WHERE org_id = %(id)s AND role IN ('admin', 'operator')"
    return await db.all(User, sql, id=org_id)


async def insert(tx: Transaction, user: User) -> bool:
    """False if the address is taken."""
    sql = f"INSERT INTO users ({USER}) VALUES ({_VALUES}) ON CONFLICT (email) DO NOTHING"
    return bool(await tx.execute(sql, **msgspec.structs.asdict(user)))


async def save(tx: Transaction, user: User) -> None:
    """Store changes to a user. Read it under `changes.lock`, or another's change may be lost."""
    user.updated_at = tx.now
    sql = f"UPDATE users SET ({USER}) = ({_VALUES}) WHERE id = %(id)s"
    await tx.execute(sql, **msgspec.structs.asdict(user))


async def delete(tx: Transaction, user: User) -> None:
    await tx.execute("DELETE FROM users WHERE id = %(id)s", id=user.id)


async def roles_of_others(tx: Transaction, user: User) -> list[UserRole]:
    sql = "SELECT DISTINCT role FROM users WHERE org_id = %(org_id)s AND id <> %(id)s"
    return await tx.values(sql, org_id=user.org_id, id=user.id)


async def count_linked(db: Queries, org_id: str) -> int:
    sql = "SELECT count(sso_subject) FROM users WHERE org_id = %(org_id)s"
    return int(await db.value(sql, org_id=org_id))


async def unlink_all(tx: Transaction, org_id: str) -> None:
    await tx.execute("UPDATE users SET sso_subject = NULL WHERE org_id = %(id)s", id=org_id)


async def page(db: Queries, org_id: str | None, window: Window) -> Collection[User]:
    return await db.page(
        User,
        select=USER,
        source="users",
        where=Where().equal(org_id=org_id),
        order="created_at DESC, id",
        window=window,
    )
