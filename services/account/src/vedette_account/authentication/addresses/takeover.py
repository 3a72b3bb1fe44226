"""An address's owner takes over an account that was never verified, which anyone may have made.

The caller must hold `changes.lock`.
"""

from vedette_account.administration.keys.lifecycle import revoke_made_by
from vedette_account.administration.members import membership
from vedette_account.authentication.addresses import verification
from vedette_account.identity.access import changes
from vedette_account.identity.factors import lifecycle as factors
from vedette_account.identity.sessions.lifecycle import end_sessions
from vedette_account.identity.users import accounts
from vedette_account.identity.users.store import User
from vedette_account.settings import AccountSettings
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.ids import new_id
from vedette_schema.access import Organisation


def leaves(user: User, org: Organisation, settings: AccountSettings) -> bool:
    """Whether a reset starts a new organisation, because this one may be the squatter's own.

    His agents and channels would go on reading whatever the owner put there.
    """
    may_be_his = org.members == 1 or user.password_hash is None
    return not user.email_verified and may_be_his and not org.trusted and settings.signup == "open"


async def by_reset(tx: Transaction, user: User, settings: AccountSettings) -> None:
    org = await accounts.organisation_of(tx, user)
    await revoke_made_by(tx, user)
    await end_sessions(tx, user)
    user.sso_subject, user.was_linked = None, False
    if leaves(user, org, settings):
        user.name = user.email.partition("@")[0]
        await changes.save(tx, own := Organisation(id=new_id("org"), name=user.name))
        await membership.move(tx, user, own.id, "admin")
    await verification.complete(tx, user)
    await factors.remove_all(tx, user)


async def by_invitation(tx: Transaction, user: User) -> None:
    """Delete the account, so that the owner can sign up afresh."""
    await revoke_made_by(tx, user)
    await membership.delete(tx, user)
