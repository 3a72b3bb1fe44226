"""Making and revoking API keys.

A key with a user's role (viewer or above) ends with the user or key that made it. Machine keys
outlive their maker, so that a departure does not stop agents and feeds.
"""

from vedette_account.administration.keys import store
from vedette_account.identity.access import changes
from vedette_account.identity.sessions.freshness import require_recent_sign_in
from vedette_account.identity.users.store import User
from vedette_runtime.access import tokens
from vedette_runtime.access.directory import Caller
from vedette_runtime.access.keys import Keys
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.errors import Forbidden, Invalid, LimitReached
from vedette_schema.access import USER_ROLES, Credential, includes
from vedette_schema.account import CreatedKey, NewKey
from vedette_schema.markings import FeedTlp, rank
from vedette_schema.wire import narrow


class PublishedKeys(Keys):
    """Grants and revokes keys, and publishes each change to the other services."""

    async def grant(self, tx: Transaction, key: Credential) -> None:
        await changes.lock(tx)
        await changes.adopt(tx, key.org_id)
        await changes.grant(tx, [key])

    async def revoke(self, tx: Transaction, key: Credential) -> None:
        await changes.lock(tx)
        await changes.revoke(tx, await store.with_descendants(tx, [key.id]))


async def issue(
    tx: Transaction, caller: Caller, org_id: str, form: NewKey, most: int
) -> CreatedKey:
    await changes.confirm(tx, caller)
    changes.require_rank(caller, form.role, "grant a role")
    if includes(form.role, "admin"):
        await require_recent_sign_in(tx, caller)
    if form.rate_limit and not caller.is_operator:
        raise Forbidden("rateLimit: only an operator may set it")
    if form.expires_at and form.expires_at <= tx.now:
        raise Invalid("expiresAt: must lie in the future")
    if await store.count_live(tx, org_id) >= most:
        raise LimitReached(most, "live keys", "Revoke one.")

    maker, dependent = caller.credential, form.role in USER_ROLES
    ends_with_a_key = dependent and maker.kind == "key"
    ends = filter(None, [form.expires_at, maker.expires_at if ends_with_a_key else None])
    token, key = tokens.mint(
        "key",
        org_id=org_id,
        role=form.role,
        name=form.name,
        now=tx.now,
        user_id=maker.user_id if dependent else None,
        rate_limit=form.rate_limit if caller.is_operator else maker.rate_limit,
        expires_at=min(ends, default=None),
        max_tlp=_max_tlp(maker, form),
    )
    await PublishedKeys().grant(tx, key)
    if ends_with_a_key:
        await store.note_maker(tx, key.id, maker.id)
    if maker.user_id:
        await store.note_owner(tx, key.id, maker.user_id)
    return narrow(key, CreatedKey, key=token)


async def revoke_made_by(tx: Transaction, user: User) -> None:
    """End the keys that a user made, machines' too."""
    await changes.revoke(tx, [key.id for key in await store.made_by(tx, user, tx.now)])


def _max_tlp(maker: Credential, form: NewKey) -> FeedTlp | None:
    """The most restricted marking that the new key may read, never above its maker's."""
    if maker.max_tlp and rank(form.max_tlp) > rank(maker.max_tlp):
        raise Forbidden(f"maxTlp: may not be above your own key's, which is {maker.max_tlp}")
    # These roles see only `clear` by default, so inheriting the maker's limit would widen access.
    if form.role in ("feed", "reporter"):
        return form.max_tlp
    return form.max_tlp or maker.max_tlp
