"""Opening, restricting and ending sessions. The caller must hold `changes.lock`."""

from datetime import timedelta

from msgspec.structs import replace

from vedette_account.identity.access import changes
from vedette_account.identity.access.store import credentials_of
from vedette_account.identity.sessions import store
from vedette_account.identity.users import accounts
from vedette_account.identity.users.store import User
from vedette_account.settings import AccountSettings
from vedette_runtime.access import tokens
from vedette_runtime.audit import store as audit
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.errors import Forbidden
from vedette_runtime.web.call import Call
from vedette_schema.account import Session

LIFETIME = timedelta(hours=24)


async def open_session(
    tx: Transaction,
    call: Call,
    user: User,
    how: str,
    *,
    by_sso: bool = False,
    vouched: bool = False,
) -> Session:
    """`vouched` says that the organisation's provider asked for a second factor."""
    if not by_sso:
        await refuse_if_sso_only(tx, user)
    org, expires_at = await accounts.organisation_of(tx, user), tx.now + LIFETIME
    token, session = tokens.mint(
        "session",
        org_id=user.org_id,
        role=user.role,
        name=user.email,  # routes read the user's e-mail address from here
        now=tx.now,
        user_id=user.id,
        expires_at=expires_at,
    )
    session.needs_two_factor = org.require_two_factor and not (user.has_two_factor or vouched)
    most = call.runtime.part(AccountSettings).max_sessions
    await changes.revoke(tx, await store.beyond(tx, user.id, most - 1))
    await changes.grant(tx, [session])
    details = store.Details(
        id=session.id,
        ip=call.address,
        user_agent=call.headers.get("user-agent", "")[:300] or None,
        used_at=tx.now,
        proved_at=tx.now,
        by_sso=by_sso,
        vouched=vouched,
    )
    await store.describe(tx, details)
    audit.record(tx, audit.Actor.holding(session, call.address), "create", "sessions", how)
    return Session(await accounts.profile(tx, call, user, session), token, expires_at)


async def refuse_if_sso_only(tx: Transaction, user: User) -> None:
    if await accounts.must_use_sso(tx, user):
        raise Forbidden(
            f"The organisation {user.org_id} signs in only by single sign-on.", "sso_required"
        )


async def apply_two_factor_rule(tx: Transaction, org_id: str, user_id: str | None = None) -> None:
    """Restrict or free open sessions, after a change to the rule or to one user's factors."""
    wrong = await store.wrongly_restricted(tx, org_id, user_id)
    await changes.grant(
        tx, [replace(each, needs_two_factor=not each.needs_two_factor) for each in wrong]
    )


async def end_sessions(tx: Transaction, user: User, keep: str | None = None) -> None:
    held = await credentials_of(tx, user.id)
    await changes.revoke(
        tx, [each.id for each in held if each.kind == "session" and each.id != keep]
    )
