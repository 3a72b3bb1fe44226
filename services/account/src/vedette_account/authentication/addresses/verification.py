"""Asking a user to verify an address, and noting that it is done."""

from vedette_account.authentication.attempts.throttle import may_send
from vedette_account.identity.challenges import store as challenges
from vedette_account.identity.users import store as users
from vedette_account.identity.users.store import User
from vedette_account.mail import store as outbox
from vedette_account.settings import AccountSettings
from vedette_runtime.db.transaction import Transaction


async def begin(tx: Transaction, user: User, settings: AccountSettings) -> bool:
    """False if the address has had too many such mails."""
    if allowed := await may_send(tx, user.email, "verification mail", settings):
        await outbox.queue(tx, "verification", user.email, user.id)
    return allowed


async def complete(tx: Transaction, user: User) -> None:
    user.email_verified = True
    await users.save(tx, user)
    await challenges.delete_all(tx, user.id, "verification")
