"""Setting up, checking and removing TOTP and backup codes. The caller holds `changes.lock`."""

import pyotp

from vedette_account.authentication.attempts.throttle import WrongGuess
from vedette_account.authentication.twofactor import codes
from vedette_account.identity.challenges import store as challenges
from vedette_account.identity.factors import lifecycle, store
from vedette_account.identity.sessions.lifecycle import end_sessions
from vedette_account.identity.users import store as users
from vedette_account.identity.users.store import User
from vedette_account.mail import store as outbox
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.encryption.vault import Vault
from vedette_runtime.errors import Conflict, Invalid, Unauthorised
from vedette_runtime.web.call import Call

_WRONG_CODE = "Invalid TOTP code. Please try again."


async def begin(tx: Transaction, user: User, vault: Vault) -> str:
    if user.totp_enabled:
        raise Conflict("Two-factor is already on. Disable it first.", "totp_enabled")
    secret = pyotp.random_base32()
    user.totp_secret, user.totp_step = vault.seal(secret, user.id), 0
    await users.save(tx, user)
    return secret


async def new_backup_codes(tx: Transaction, user: User, *, pending: bool = False) -> list[str]:
    fresh = [codes.new_backup_code() for _ in range(codes.BACKUP_CODES)]
    digests = [codes.backup_digest(code) for code in fresh]
    await store.replace_backup_codes(tx, user, digests, pending=pending)
    return fresh


async def enable(tx: Transaction, call: Call, user: User, code: str, vault: Vault) -> None:
    if user.totp_enabled:
        raise Invalid("Two-factor is already on.", "totp_enabled")
    if user.totp_secret is None:
        raise Invalid("There is no setup to verify. Call totp/setup first.", "totp_not_set_up")
    step = codes.matching_step(vault.open(user.totp_secret, user.id), code, tx.now, user.totp_step)
    if step is None:
        raise WrongGuess("code", Invalid(_WRONG_CODE, "totp_invalid"))
    user.totp_enabled, user.totp_step = True, step
    await store.activate_backup_codes(tx, user)
    await lifecycle.added(tx, user, call.caller.credential)
    await outbox.queue(tx, "two-factor on", user.email, call.address)


async def prove(tx: Transaction, user: User, code: str, vault: Vault, address: str) -> str:
    """Spend a TOTP code, a backup code or a mailed recovery code, and say which it was."""
    if await challenges.spend(tx, "recovery", code.strip(), user.id):
        await remove_lost(tx, user, address)
        await end_sessions(tx, user)  # the lost device may hold one
        return "a recovery code"
    if len(codes.squeeze(code)) == codes.BACKUP_LENGTH:
        if await store.spend_backup_code(tx, user, codes.backup_digest(code)):
            await outbox.queue(tx, "backup code used", user.email, address)
            return "a backup code"
    elif user.totp_enabled and user.totp_secret:
        secret = vault.open(user.totp_secret, user.id)
        if step := codes.matching_step(secret, code, tx.now, user.totp_step):
            await store.spend_step(tx, user, step)
            return "a TOTP code"
    raise WrongGuess("code", Unauthorised(_WRONG_CODE, "totp_invalid"))


def require_on(is_on: bool) -> None:
    if not is_on:
        raise Invalid("Two-factor is not on.", "totp_not_enabled")


async def disable(tx: Transaction, user: User, address: str) -> None:
    require_on(user.totp_enabled)
    user.totp_enabled, user.totp_secret = False, None
    await store.replace_backup_codes(tx, user, [])
    await lifecycle.save(tx, user)
    await outbox.queue(tx, "two-factor off", user.email, address)


async def remove_lost(tx: Transaction, user: User, address: str) -> None:
    require_on(user.has_two_factor)
    await lifecycle.remove_all(tx, user)
    await outbox.queue(tx, "two-factor off", user.email, address)
