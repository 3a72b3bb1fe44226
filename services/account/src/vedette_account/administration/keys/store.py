"""SQL for API keys."""

from vedette_account.identity.users.store import User
from vedette_runtime.db.queries import Queries, Where, Window, columns
from vedette_runtime.db.transaction import Transaction
from vedette_schema.account import Key
from vedette_schema.wire import Collection, Timestamp

_LIVE = "kind = 'key' AND (expires_at IS NULL OR expires_at > %(now)s)"


async def page(db: Queries, org_id: str | None, now: Timestamp, window: Window) -> Collection[Key]:
    return await db.page(
        Key,
        select=columns(Key),
        source="credentials",
        where=Where(_LIVE, now=now).equal(org_id=org_id),
        order="created_at DESC, id",
        window=window,
    )


async def count_live(tx: Transaction, org_id: str) -> int:
    sql = f"SELECT count(*) FROM credentials WHERE {_LIVE} AND org_id = %(org_id)s"
    return int(await tx.value(sql, org_id=org_id, now=tx.now))


async def note_maker(tx: Transaction, key_id: str, maker_id: str) -> None:
    await tx.execute("INSERT INTO key_makers VALUES (%(id)s, %(maker)s)", id=key_id, maker=maker_id)


async def note_owner(tx: Transaction, key_id: str, user_id: str) -> None:
    await tx.execute("INSERT INTO key_owners VALUES (%(id)s, %(user)s)", id=key_id, user=user_id)


async def made_by(db: Queries, user: User, now: Timestamp) -> list[Key]:
    """Her live keys and those that they made, but for any in an organisation that she has left."""
    where = Where(
        _LIVE, "id IN (SELECT id FROM key_owners WHERE user_id = %(user)s)", now=now, user=user.id
    ).equal(org_id=None if user.role == "operator" else user.org_id)
    sql = f"SELECT {columns(Key)} FROM credentials WHERE {where} ORDER BY created_at DESC, id"
    return await db.all(Key, sql, **where.params)


async def with_descendants(tx: Transaction, ids: list[str]) -> list[str]:
    return await tx.values(
        """WITH RECURSIVE family (id) AS (
               SELECT unnest(%(ids)s::text[])
               UNION SELECT key_makers.id FROM key_makers JOIN family ON maker_id = family.id)
           SELECT id FROM family""",
        ids=ids,
    )
