"""SQL for users."""

import msgspec

from vedette_runtime.db.queries import Queries, columns
from vedette_runtime.db.transaction import Transaction
from vedette_schema.access import UserRole
from vedette_schema.wire import Timestamp


class User(msgspec.Struct, kw_only=True):
    id: str
    org_id: str
    email: str
    name: str
    role: UserRole
    password_hash: str
    totp_enabled: bool = False
    created_at: Timestamp
    updated_at: Timestamp


USER = columns(User)
_VALUES = ", ".join(f"%({name})s" for name in User.__struct_fields__)


async def by_email(db: Queries, email: str) -> User | None:
    return await db.one(User, f"SELECT {USER} FROM users WHERE email = %(email)s", email=email)


async def by_id(db: Queries, user_id: str | None, *, lock: bool = False) -> User | None:
    sql = f"SELECT {USER} FROM users WHERE id = %(id)s"
    return await db.one(User, sql + " FOR UPDATE" * lock, id=user_id)


async def insert(tx: Transaction, user: User) -> bool:
    """False if the address is taken."""
    sql = f"INSERT INTO users ({USER}) VALUES ({_VALUES}) ON CONFLICT (email) DO NOTHING"
    return bool(await tx.execute(sql, **msgspec.structs.asdict(user)))
