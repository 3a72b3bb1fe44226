"""Opening and ending sessions. The caller must hold the lock on the user's row."""

from datetime import timedelta

from vedette_account.identity.access import changes
from vedette_account.identity.access.store import credentials_of
from vedette_account.identity.sessions import store
from vedette_account.identity.users import accounts
from vedette_account.identity.users.store import User
from vedette_runtime.access import store as access
from vedette_runtime.access import tokens
from vedette_runtime.audit import store as audit
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.web.call import Call
from vedette_schema.account import Session

LIFETIME = timedelta(hours=24)


async def open_session(tx: Transaction, call: Call, user: User, how: str) -> Session:
    expires_at = tx.now + LIFETIME
    token, session = tokens.mint(
        "session",
        org_id=user.org_id,
        role=user.role,
        name=user.email,  # routes read the user's e-mail address from here
        now=tx.now,
        user_id=user.id,
        expires_at=expires_at,
    )
    await changes.grant(tx, [session])
    await store.describe(
        tx, session.id, call.address, call.headers.get("user-agent", "")[:300] or None
    )
    audit.record(tx, audit.Actor.holding(session, call.address), "create", "sessions", how)
    org = await access.organisation(tx, user.org_id)
    assert org
    return Session(accounts.profile(user, org, tx.now), token, expires_at)


async def end_sessions(tx: Transaction, user: User, keep: str | None = None) -> None:
    held = await credentials_of(tx, user.id)
    await changes.revoke(
        tx, [each.id for each in held if each.kind == "session" and each.id != keep]
    )
