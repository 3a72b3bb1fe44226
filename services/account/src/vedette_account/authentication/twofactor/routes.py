import asyncio

from litestar import Router, post
from litestar.di import NamedDependency
from litestar.params import JSONBody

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
from vedette_runtime.web.guards import requires
from vedette_runtime.web.responses import success
from vedette_schema.account import BackupCodes, PasswordProof, TotpCode, TotpSetup
from vedette_schema.wire import Message, Success


@post("/api/auth/totp/setup", guards=[requires("session")], opt={"rate": "write"}, status_code=200)
async def set_up_totp(
    call: NamedDependency[Call],
    vault: NamedDependency[Vault],
    settings: NamedDependency[AccountSettings],
) -> Success[TotpSetup]:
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
    return success(TotpSetup(secret, url, await asyncio.to_thread(codes.qr_svg, url), backup_codes))


@post("/api/auth/totp/verify", guards=[requires("session")], opt={"rate": "write"}, status_code=200)
async def verify_totp(
    call: NamedDependency[Call],
    data: JSONBody[TotpCode],
    vault: NamedDependency[Vault],
    throttle: NamedDependency[Throttle],
) -> Success[Message]:
    """Turn two-factor on with a first code, which is then spent."""
    async with throttle.guessing(call, call.caller.credential.name, with_code=True) as tx:
        await changes.confirm(tx, call.caller)
        user = await accounts.signed_in(tx, call.caller, lock=True)
        await factors.enable(tx, user, data.totp_code, vault, call.address)
        call.audit(tx, "update", "users", "Turned two-factor on")
    return success(Message("Two-factor is on."))


@post(
    "/api/auth/totp/disable", guards=[requires("session")], opt={"rate": "write"}, status_code=200
)
async def disable_totp(
    call: NamedDependency[Call],
    data: JSONBody[PasswordProof],
    verifier: NamedDependency[PasswordVerifier],
) -> Success[Message]:
    """Turn two-factor off, and void the backup codes."""
    async with verifier.confirming(call, data.password) as (tx, user):
        await factors.disable(tx, user, call.address)
        call.audit(tx, "update", "users", "Turned two-factor off")
    return success(Message("Two-factor is off."))


@post(
    "/api/auth/totp/backup-codes",
    guards=[requires("session")],
    opt={"rate": "write"},
    status_code=200,
)
async def renew_backup_codes(
    call: NamedDependency[Call],
    data: JSONBody[PasswordProof],
    verifier: NamedDependency[PasswordVerifier],
) -> Success[BackupCodes]:
    """Replace the backup codes with a new set."""
    async with verifier.confirming(call, data.password) as (tx, user):
        factors.require_enabled(user)
        backup_codes = await factors.new_backup_codes(tx, user)
        await outbox.queue(tx, "new backup codes", user.email, call.address)
        call.audit(tx, "update", "users", "Replaced the backup codes")
    return success(BackupCodes(backup_codes))


router = Router(
    "/",
    tags=["Two-factor"],
    route_handlers=[set_up_totp, verify_totp, disable_totp, renew_backup_codes],
)
