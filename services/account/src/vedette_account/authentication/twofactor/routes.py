import asyncio

from vedette_account.authentication.attempts.throttle import Throttle
from vedette_account.authentication.passwords.verifier import PasswordVerifier
from vedette_account.authentication.twofactor import codes, factors
from vedette_account.identity.access import changes
from vedette_account.identity.users import accounts
from vedette_account.mail import store as outbox
from vedette_account.settings import AccountSettings
from vedette_runtime.encryption.vault import Vault
from vedette_runtime.limits.meter import Allowance
from vedette_runtime.web.call import Call
from vedette_runtime.web.routing import Routes
from vedette_schema.account import BackupCodes, PasswordProof, TotpCode, TotpSetup
from vedette_schema.wire import Message

routes = Routes("Two-factor")


@routes.post("/api/auth/totp/setup", allow="session", rate="write")
async def set_up_totp(call: Call, vault: Vault, settings: AccountSettings) -> TotpSetup:
    """Make a secret and backup codes. Nothing is in force until a code is verified."""
    # This has its own rate limit, because it needs no password and a QR code is costly to draw.
    call.runtime.meter.charge(
        Allowance(f"setup {call.caller.credential.user_id}", 10, "setups a minute")
    )
    async with call.db.transaction() as tx:
        user = await accounts.signed_in(tx, call.caller, lock=True)
        secret = await factors.begin(tx, user, vault)
        backup_codes = await factors.new_backup_codes(tx, user)
        call.audit(tx, "update", "users", "Began to set up two-factor")
    url = codes.otpauth_url(secret, settings.totp_issuer, user.email)
    return TotpSetup(secret, url, await asyncio.to_thread(codes.qr_svg, url), backup_codes)


@routes.post("/api/auth/totp/verify", allow="session", rate="write")
async def verify_totp(call: Call, body: TotpCode, vault: Vault, throttle: Throttle) -> Message:
    """Turn two-factor on with a first code, which is then spent."""
    async with throttle.guessing(call, call.caller.credential.name, with_code=True) as tx:
        await changes.confirm(tx, call.caller)
        user = await accounts.signed_in(tx, call.caller, lock=True)
        await factors.enable(tx, user, body.totp_code, vault, call.address)
        call.audit(tx, "update", "users", "Turned two-factor on")
    return Message("Two-factor is on.")


@routes.post("/api/auth/totp/disable", allow="session", rate="write")
async def disable_totp(call: Call, body: PasswordProof, verifier: PasswordVerifier) -> Message:
    """Turn two-factor off, and void the backup codes."""
    async with verifier.confirming(call, body.password) as (tx, user):
        await factors.disable(tx, user, call.address)
        call.audit(tx, "update", "users", "Turned two-factor off")
    return Message("Two-factor is off.")


@routes.post("/api/auth/totp/backup-codes", allow="session", rate="write")
async def renew_backup_codes(
    call: Call, body: PasswordProof, verifier: PasswordVerifier
) -> BackupCodes:
    """Replace the backup codes with a new set."""
    async with verifier.confirming(call, body.password) as (tx, user):
        factors.require_enabled(user)
        backup_codes = await factors.new_backup_codes(tx, user)
        await outbox.queue(tx, "new backup codes", user.email, call.address)
        call.audit(tx, "update", "users", "Replaced the backup codes")
    return BackupCodes(backup_codes)
