"""Setting up, checking and removing two-factor. The caller must hold the user's row lock."""

import pyotp

from vedette_account.authentication.attempts.throttle import WrongGuess
from vedette_account.authentication.twofactor import codes, store
from vedette_account.identity.access import changes
from vedette_account.identity.users import store as users
from vedette_account.identity.users.store import User
from vedette_account.mail import store as outbox
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.encryption.vault import Vault
from vedette_runtime.errors import Conflict, Invalid, Unauthorised

_WRONG_CODE = "Invalid TOTP code. Please try again."


async def begin(tx: Transaction, user: User, vault: Vault) -> str:
    # Otherwise a stolen session could replace the second factor without knowing the password.
    if user.totp_enabled:
        raise Conflict("Two-factor is already on. Disable it first.", "totp_enabled")
    secret = pyotp.random_base32()
    user.totp_secret, user.totp_step = vault.seal(secret, user.id), 0
    await users.save(tx, user)
    return secret


async def new_backup_codes(tx: Transaction, user: User) -> list[str]:
    fresh = [codes.new_backup_code() for _ in range(codes.BACKUP_CODES)]
    await store.replace_backup_codes(tx, user, [codes.backup_digest(code) for code in fresh])
    return fresh


async def enable(tx: Transaction, user: User, code: str, vault: Vault, address: str) -> None:
    if user.totp_enabled:
        raise Invalid("Two-factor is already on.", "totp_enabled")
    if user.totp_secret is None:
        raise Invalid("There is no setup to verify. Call totp/setup first.", "totp_not_set_up")
    step = codes.matching_step(vault.open(user.totp_secret, user.id), code, tx.now, user.totp_step)
    if step is None:
        raise WrongGuess("code", Invalid(_WRONG_CODE, "totp_invalid"))
    user.totp_enabled, user.totp_step = True, step
    await users.save(tx, user)
    await changes.recount(tx, user.org_id)
    await outbox.queue(tx, "two-factor on", user.email, address)


async def prove(tx: Transaction, user: User, code: str | None, vault: Vault, address: str) -> str:
    """Spend a TOTP code or a backup code, and say which it was."""
    if not code:
        raise Unauthorised("Two-factor is on: send totpCode or backupCode.", "totp_required")
    if len(codes.squeeze(code)) == codes.BACKUP_LENGTH:
        if await store.spend_backup_code(tx, user, codes.backup_digest(code)):
            await outbox.queue(tx, "backup code used", user.email, address)
            return "a backup code"
    elif user.totp_secret:
        secret = vault.open(user.totp_secret, user.id)
        if step := codes.matching_step(secret, code, tx.now, user.totp_step):
            await store.spend_step(tx, user, step)
            return "a TOTP code"
    raise WrongGuess("code", Unauthorised(_WRONG_CODE, "totp_invalid"))


def require_enabled(user: User) -> None:
    if not user.totp_enabled:
        raise Invalid("Two-factor is not on.", "totp_not_enabled")


async def disable(tx: Transaction, user: User, address: str) -> None:
    require_enabled(user)
    user.totp_enabled, user.totp_secret = False, None
    await users.save(tx, user)
    await store.replace_backup_codes(tx, user, [])
    await changes.recount(tx, user.org_id)
    await outbox.queue(tx, "two-factor off", user.email, address)
