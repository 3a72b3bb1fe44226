"""Creating users, finding the signed-in one, and building their profile."""

from vedette_account.identity.access import changes
from vedette_account.identity.providers import store as providers
from vedette_account.identity.users import store
from vedette_account.identity.users.store import User
from vedette_account.settings import AccountSettings
from vedette_runtime.access import store as access
from vedette_runtime.access.directory import Caller
from vedette_runtime.db.queries import Queries
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.errors import Conflict, Forbidden, Unauthorised
from vedette_runtime.ids import new_id
from vedette_runtime.web.call import Call
from vedette_schema.access import Credential, Organisation, UserRole
from vedette_schema.account import Profile
from vedette_schema.wire import narrow


async def create(
    tx: Transaction,
    *,
    org_id: str,
    role: UserRole,
    email: str,
    email_verified: bool,
    name: str,
    password_hash: str | None,
) -> User:
    user = User(
        id=new_id("user"),
        org_id=org_id,
        email=email,
        email_verified=email_verified,
        name=name.strip(),
        role=role,
        password_hash=password_hash,
        created_at=tx.now,
        updated_at=tx.now,
    )
    if not await store.insert(tx, user):
        raise Conflict(
            "email: this address already has an account. Sign in with it, and then accept any "
            "invitation. If you did not make it, reset its password.",
            "email_taken",
        )
    await changes.recount(tx, org_id)
    return user


async def signed_in(db: Queries, caller: Caller) -> User:
    if user := await store.by_id(db, caller.credential.user_id):
        return user
    raise Unauthorised("The session has ended.")


async def lock_signed_in(tx: Transaction, caller: Caller) -> User:
    await changes.confirm(tx, caller)
    return await signed_in(tx, caller)


async def organisation_of(db: Queries, user: User) -> Organisation:
    org = await access.organisation(db, user.org_id)
    assert org
    return org


async def require_verified(db: Queries, caller: Caller) -> None:
    """Refuse a user who may be posing as an address's owner, and the keys that she made."""
    user = await store.by_id(db, caller.credential.user_id)
    if user and not user.email_verified:
        raise Forbidden(
            f"Verify {user.email} first, with the link that was mailed to it. If no mail comes, "
            "an operator can verify it for you, under Members.",
            "email_unverified",
        )


async def must_use_sso(db: Queries, user: User) -> bool:
    """Operators never must, so that they can mend an organisation's broken provider."""
    provider = await providers.of(db, user.org_id)
    return provider is not None and provider.options.only and user.role != "operator"


async def uses_password(db: Queries, user: User) -> bool:
    return user.password_hash is not None and not await must_use_sso(db, user)


async def profile(db: Queries, call: Call, user: User, session: Credential) -> Profile:
    org, settings = await organisation_of(db, user), call.runtime.part(AccountSettings)
    return narrow(
        user,
        Profile,
        org_name=org.name,
        trusted=org.trusted,
        tier=org.tier_at(call.now),
        uses_password=await uses_password(db, user),
        require_two_factor=org.require_two_factor,
        needs_two_factor=session.needs_two_factor,
        idle_seconds=settings.session_idle_seconds,
        sends_mail=bool(settings.smtp_host),
        machine_limit=org.machine_limit_at(call.now),
        trial_ends_at=org.trial_ends_at,
    )
