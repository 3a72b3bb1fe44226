import asyncio

from litestar import Router, post
from litestar.di import NamedDependency
from litestar.params import FromPath, JSONBody

from vedette_account.administration.members import membership
from vedette_account.authentication.attempts.throttle import Throttle, may_send
from vedette_account.authentication.guards import ANY_SESSION
from vedette_account.authentication.passwords.verifier import PasswordVerifier
from vedette_account.authentication.twofactor import codes, factors
from vedette_account.identity.sessions.freshness import require_recent_sign_in
from vedette_account.identity.users import accounts
from vedette_account.mail import store as outbox
from vedette_account.mail.delivery import whereabouts
from vedette_account.settings import AccountSettings
from vedette_runtime.encryption.vault import Vault
from vedette_runtime.errors import TooMany
from vedette_runtime.limits.meter import Allowance
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_runtime.web.responses import success
from vedette_schema.account import BackupCodes, PasswordProof, TotpCode, TotpSetup
from vedette_schema.wire import Message, Success


@post("/api/auth/totp/setup", guards=[ANY_SESSION], opt={"rate": "write"}, status_code=200)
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
        user = await accounts.lock_signed_in(tx, call.caller)
        await require_recent_sign_in(tx, call.caller)
        secret = await factors.begin(tx, user, vault)
        backup_codes = await factors.new_backup_codes(tx, user, pending=True)
        call.audit(tx, "update", "users", "Began to set up two-factor")
    url = codes.otpauth_url(secret, settings.totp_issuer, user.email)
    return success(TotpSetup(secret, url, await asyncio.to_thread(codes.qr_svg, url), backup_codes))


@post("/api/auth/totp/verify", guards=[ANY_SESSION], opt={"rate": "write"}, status_code=200)
async def verify_totp(
    call: NamedDependency[Call],
    data: JSONBody[TotpCode],
    vault: NamedDependency[Vault],
    throttle: NamedDependency[Throttle],
) -> Success[Message]:
    """Turn two-factor on with a first code, which is then spent."""
    async with throttle.guessing(call, call.caller.credential.name, with_code=True) as tx:
        user = await accounts.lock_signed_in(tx, call.caller)
        await require_recent_sign_in(tx, call.caller)
        await factors.enable(tx, call, user, data.totp_code, vault)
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
    """Remove the authenticator app, and void the backup codes. Passkeys stay."""
    async with verifier.confirming(call, data.password) as (tx, user):
        await factors.disable(tx, user, call.address)
        call.audit(tx, "update", "users", "Turned two-factor off")
    if user.has_two_factor:
        return success(Message("The app is removed. Make new backup codes for your passkeys."))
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
        factors.require_on(user.has_two_factor)
        backup_codes = await factors.new_backup_codes(tx, user)
        await outbox.queue(tx, "new backup codes", user.email, call.address)
        call.audit(tx, "update", "users", "Replaced the backup codes")
    return success(BackupCodes(backup_codes))


@post(
    "/api/org/members/{id:str}/recovery",
    guards=[requires("admin")],
    opt={"rate": "write"},
    status_code=200,
)
async def send_recovery_code(
    call: NamedDependency[Call], id: FromPath[str], settings: NamedDependency[AccountSettings]
) -> Success[Message]:
    """Mail a code to a member who has lost her factors. With her password, it removes them."""
    async with call.db.transaction() as tx:
        user = await membership.lock_for_change(tx, call, id)
        await require_recent_sign_in(tx, call.caller)
        factors.require_on(user.has_two_factor)
        if not await may_send(tx, user.email, "recovery mail", settings):
            raise TooMany("Enough codes have been sent for this hour.", retry_after=3600)
        await outbox.queue(tx, "recovery", user.email, user.id)
        call.audit(tx, "update", "members", f"Sent {user.email} a recovery code", user.org_id)
    return success(Message(f"{whereabouts(user.email, settings)} Its code lasts ten minutes."))


router = Router(
    "/",
    tags=["Two-factor"],
    route_handlers=[set_up_totp, verify_totp, disable_totp, renew_backup_codes, send_recovery_code],
)
