"""SQL for sessions: how each was opened, and when it was last used."""

from datetime import datetime, timedelta

import msgspec
from psycopg.types.json import Json

from vedette_runtime.db.queries import Queries, Where, Window, columns, placeholders
from vedette_runtime.db.transaction import Transaction
from vedette_schema.access import Credential
from vedette_schema.account import OpenSession
from vedette_schema.wire import Collection, Timestamp


class Details(msgspec.Struct, kw_only=True):
    id: str
    ip: str
    user_agent: str | None
    used_at: Timestamp
    proved_at: Timestamp
    by_sso: bool
    vouched: bool


async def describe(tx: Transaction, details: Details) -> None:
    sql = f"INSERT INTO sessions ({columns(Details)}) VALUES ({placeholders(Details)})"
    await tx.execute(sql, **msgspec.structs.asdict(details))


async def details(db: Queries, session_id: str) -> Details | None:
    sql = f"SELECT {columns(Details)} FROM sessions WHERE id = %(id)s"
    return await db.one(Details, sql, id=session_id)


async def note_proof(tx: Transaction, session_id: str) -> None:
    sql = "UPDATE sessions SET proved_at = %(now)s WHERE id = %(id)s"
    await tx.execute(sql, id=session_id, now=tx.now)


async def note_uses(tx: Transaction, times: dict[str, Timestamp], idle: timedelta) -> None:
    """A use after the idle time has run out does not bring a session back."""
    await tx.execute(
        """UPDATE sessions SET used_at = value::timestamptz FROM json_each_text(%(times)s)
           WHERE id = key AND value::timestamptz BETWEEN used_at AND used_at + %(idle)s""",
        times=Json(times),
        idle=idle,
    )


async def unused_since(db: Queries, moment: datetime) -> list[str]:
    sql = "SELECT id FROM sessions WHERE used_at < %(moment)s LIMIT 1000"
    return await db.values(sql, moment=moment)


async def beyond(tx: Transaction, user_id: str, most: int) -> list[str]:
    """A user's sessions, but for the `most` that were used last."""
    return await tx.values(
        """SELECT id FROM credentials JOIN sessions USING (id) WHERE user_id = %(id)s
           ORDER BY used_at DESC, id OFFSET %(most)s""",
        id=user_id,
        most=most,
    )


async def opened(tx: Transaction, org_id: str, *, by_sso: bool) -> list[str]:
    """The sessions that the organisation's members opened in this way, but for operators'."""
    return await tx.values(
        """SELECT id FROM credentials JOIN sessions USING (id)
           WHERE org_id = %(org_id)s AND by_sso = %(by_sso)s AND role <> 'operator'""",
        org_id=org_id,
        by_sso=by_sso,
    )


async def wrongly_restricted(tx: Transaction, org_id: str, user_id: str | None) -> list[Credential]:
    """The sessions whose `needs_two_factor` is the opposite of what it should be."""
    where = Where(
        """needs_two_factor <>
           (require_two_factor AND NOT totp_enabled AND passkeys = 0 AND vouched IS NOT true)""",
        "kind = 'session'",
        "users.org_id = %(org_id)s",
        org_id=org_id,
    ).equal(user_id=user_id)
    return await tx.all(
        Credential,
        f"""SELECT {columns(Credential, "credentials")} FROM credentials
                LEFT JOIN sessions USING (id)
                JOIN users ON users.id = user_id
                JOIN organisations ON organisations.id = users.org_id
            WHERE {where}""",
        **where.params,
    )


async def page(
    db: Queries, own: Credential, now: Timestamp, window: Window
) -> Collection[OpenSession]:
    return await db.page(
        OpenSession,
        select="""id, id = %(own)s AS current, ip, user_agent, created_at,
                  used_at AS last_used_at, expires_at""",
        source="credentials JOIN sessions USING (id)",
        where=Where("expires_at > %(now)s", now=now, own=own.id).equal(user_id=own.user_id),
        order="created_at DESC, id",
        window=window,
    )
