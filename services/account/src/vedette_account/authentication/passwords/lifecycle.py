"""Replacing a password, and ending what the old one gave access to."""

from vedette_account.administration.invitations import store as invitations
from vedette_account.administration.keys import store as keys
from vedette_account.authentication.attempts import store as attempts
from vedette_account.authentication.passwords import store
from vedette_account.identity.factors.store import distrust_passkeys
from vedette_account.identity.sessions.lifecycle import end_sessions
from vedette_account.identity.users import store as users
from vedette_account.identity.users.store import User
from vedette_account.mail import store as outbox
from vedette_runtime.access import tokens
from vedette_runtime.db.transaction import Transaction
from vedette_schema.account import PasswordChanged

_NAMED = 5


async def replace(
    tx: Transaction, user: User, password_hash: str, address: str, keep: str | None = None
) -> PasswordChanged:
    """Set the password, and end the user's reset tokens, invitations and sessions but `keep`.

    Two-factor, API keys and agents are not affected.
    """
    user.password_hash = password_hash
    await users.save(tx, user)
    # Cancel queued resets before deleting tokens. That waits for a sender that is making a token
    # just now, so its token is deleted too.
    await outbox.cancel_resets(tx, user.email)
    await store.delete_all(tx, user)
    # Someone who stole the old password may have invited themselves.
    withdrawn = await invitations.withdraw_all(tx, user.id)
    await end_sessions(tx, user, keep)
    if keep is None:  # he may also have added a passkey, which she has had no chance to see
        await distrust_passkeys(tx, user)
    await attempts.forget(tx, tokens.digest(user.email), "password")
    await outbox.queue(tx, "password changed", user.email, address)

    message = f"The password is set, and {'the other' if keep else 'all'} sessions have ended."
    if withdrawn:
        named = ", ".join(each.email for each in withdrawn[:_NAMED])
        more = f" and {len(withdrawn) - _NAMED} more" * (len(withdrawn) > _NAMED)
        message += (
            " In case someone else knew the old one, the open invitations made with this account "
            f"are withdrawn: {named}{more}. Invite again those who should join."
        )
    return PasswordChanged(message, await keys.made_by(tx, user, tx.now), withdrawn)


async def new_reset_token(tx: Transaction, user: User) -> str:
    token = tokens.new_token("rst")
    await store.add(tx, tokens.digest(token), user)
    return token
