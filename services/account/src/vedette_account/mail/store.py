"""SQL for the queue of mail. It holds what to write and to whom, never a token."""

from datetime import timedelta
from typing import Literal

import msgspec

from vedette_runtime.db.queries import Queries
from vedette_runtime.db.transaction import Transaction
from vedette_schema.wire import Timestamp

Notice = Literal[
    "password changed",
    "two-factor on",
    "two-factor off",
    "backup code used",
    "new backup codes",
    "passkey added",
    "passkey removed",
    "sso linked",
]
Kind = Literal["reset", "invitation", "verification", "recovery", Notice]
# Longer than sending can take, so that two workers do not send one mail.
LEASE = timedelta(seconds=60)


class QueuedMail(msgspec.Struct):
    id: int
    kind: Kind
    email: str
    about: str
    tries: int
    queued_at: Timestamp


async def queue(tx: Transaction, kind: Kind, email: str, about: str) -> None:
    await tx.execute(
        """INSERT INTO outbox (kind, email, about, queued_at, due_at)
           VALUES (%(kind)s, %(email)s, %(about)s, %(now)s, %(now)s)""",
        kind=kind,
        email=email,
        about=about,
        now=tx.now,
    )


async def drop_resets_for_unknown_addresses(db: Queries) -> None:
    """Delete them in one statement, so that a flood of made-up addresses delays nobody's mail."""
    await db.execute(
        """DELETE FROM outbox WHERE id IN (
               SELECT id FROM outbox
               WHERE kind = 'reset' AND NOT EXISTS (SELECT FROM users WHERE email = outbox.email)
               FOR UPDATE SKIP LOCKED)"""
    )


async def claim(tx: Transaction) -> QueuedMail | None:
    return await tx.one(
        QueuedMail,
        """UPDATE outbox SET tries = tries + 1, due_at = %(until)s WHERE id = (
               SELECT id FROM outbox WHERE due_at <= %(now)s
               ORDER BY due_at, id LIMIT 1 FOR UPDATE SKIP LOCKED)
           RETURNING id, kind, email, about, tries, queued_at""",
        now=tx.now,
        until=tx.now + LEASE,
    )


async def postpone(db: Queries, mail: QueuedMail, until: Timestamp) -> None:
    await db.execute(
        "UPDATE outbox SET due_at = %(until)s WHERE id = %(id)s", id=mail.id, until=until
    )


async def remove(db: Queries, mail: QueuedMail) -> None:
    await db.execute("DELETE FROM outbox WHERE id = %(id)s", id=mail.id)


async def cancel_resets(tx: Transaction, email: str) -> None:
    await tx.execute("DELETE FROM outbox WHERE email = %(email)s AND kind = 'reset'", email=email)


async def live_tokens(db: Queries, digests: list[str], now: Timestamp) -> set[str]:
    """Those of these mailed tokens that can still be used."""
    sql = """SELECT hash FROM reset_tokens WHERE hash = ANY(%(digests)s) AND expires_at > %(now)s
             UNION ALL
             SELECT hash FROM challenges WHERE hash = ANY(%(digests)s) AND expires_at > %(now)s
             UNION ALL
             SELECT hashes[2] FROM invitations
             WHERE hashes[2] = ANY(%(digests)s) AND expires_at > %(now)s"""
    return set(await db.values(sql, digests=digests, now=now))
