"""What follows when a user's factors change. The caller must hold `changes.lock`."""

from vedette_account.identity.access import changes
from vedette_account.identity.access.store import credentials_of
from vedette_account.identity.challenges import store as challenges
from vedette_account.identity.factors import store
from vedette_account.identity.sessions.lifecycle import apply_two_factor_rule
from vedette_account.identity.users import store as users
from vedette_account.identity.users.store import User
from vedette_runtime.db.transaction import Transaction
from vedette_schema.access import Credential


async def added(tx: Transaction, user: User, session: Credential) -> None:
    # Whoever else has the password may hold a restricted session, which this factor would free.
    others = [each for each in await credentials_of(tx, user.id) if each.id != session.id]
    await changes.revoke(tx, [each.id for each in others if each.needs_two_factor])
    await save(tx, user)


async def save(tx: Transaction, user: User) -> None:
    if not user.has_two_factor:
        await store.replace_backup_codes(tx, user, [])
        await challenges.delete_all(tx, user.id, "recovery")
    await users.save(tx, user)
    await changes.recount(tx, user.org_id)
    await apply_two_factor_rule(tx, user.org_id, user.id)


async def remove_all(tx: Transaction, user: User) -> None:
    user.totp_enabled, user.totp_secret = False, None
    await store.delete_passkeys(tx, user)
    await save(tx, user)
