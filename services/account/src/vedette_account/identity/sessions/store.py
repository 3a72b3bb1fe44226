"""SQL for sessions, with the IP address and user agent that opened each."""

from vedette_runtime.db.queries import Queries, Where, Window
from vedette_runtime.db.transaction import Transaction
from vedette_schema.access import Credential
from vedette_schema.account import OpenSession
from vedette_schema.wire import Collection, Timestamp


async def describe(tx: Transaction, session_id: str, ip: str, user_agent: str | None) -> None:
    sql = "INSERT INTO sessions VALUES (%(id)s, %(ip)s, %(user_agent)s)"
    await tx.execute(sql, id=session_id, ip=ip, user_agent=user_agent)


async def page(
    db: Queries, own: Credential, now: Timestamp, window: Window
) -> Collection[OpenSession]:
    return await db.page(
        OpenSession,
        select="id, id = %(own)s AS current, ip, user_agent, created_at, expires_at",
        source="credentials JOIN sessions USING (id)",
        where=Where("expires_at > %(now)s", now=now, own=own.id).equal(user_id=own.user_id),
        order="created_at DESC, id",
        window=window,
    )
