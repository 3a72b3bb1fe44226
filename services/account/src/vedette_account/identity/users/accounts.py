"""Creating users, finding the signed-in one, and building their profile."""

from vedette_account.identity.access import changes
from vedette_account.identity.access.store import credential
from vedette_account.identity.users import store
from vedette_account.identity.users.store import User
from vedette_runtime.access.directory import Caller
from vedette_runtime.db.queries import Queries
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.errors import Conflict, Unauthorised
from vedette_runtime.ids import new_id
from vedette_schema.access import Organisation, UserRole
from vedette_schema.account import Profile
from vedette_schema.wire import Timestamp


async def create(
    tx: Transaction, *, org_id: str, role: UserRole, email: str, name: str, password_hash: str
) -> User:
    user = User(
        id=new_id("user"),
        org_id=org_id,
        email=email,
        name=name.strip(),
        role=role,
        password_hash=password_hash,
        created_at=tx.now,
        updated_at=tx.now,
    )
    if not await store.insert(tx, user):
        raise Conflict("email: this address already has an account", "email_taken")
    await changes.recount(tx, org_id)
    return user


async def signed_in(db: Queries, caller: Caller, *, lock: bool = False) -> User:
    user = await store.by_id(db, caller.credential.user_id, lock=lock)
    # A password reset may have ended the session while this waited for the lock.
    if user is None or (lock and await credential(db, caller.credential.id) is None):
        raise Unauthorised("The session has ended.")
    return user


def profile(user: User, org: Organisation, now: Timestamp) -> Profile:
    return Profile(
        id=user.id,
        email=user.email,
        name=user.name,
        org_id=user.org_id,
        role=user.role,
        tier=org.tier_at(now),
        totp_enabled=user.totp_enabled,
        machine_limit=org.machine_limit_at(now),
        trial_ends_at=org.trial_ends_at,
        created_at=user.created_at,
        updated_at=user.updated_at,
    )
