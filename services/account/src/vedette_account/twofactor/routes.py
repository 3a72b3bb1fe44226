import asyncio
import io

import segno

from vedette_account.authority import changes
from vedette_account.guesses.throttle import Throttle
from vedette_account.mail import store as outbox
from vedette_account.passwords.proof import Proofs
from vedette_account.settings import AccountSettings
from vedette_account.twofactor import codes, factors
from vedette_account.users import people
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
    # It needs no password, and a QR code is costly to draw.
    call.runtime.meter.charge(
        Allowance(f"setup {call.caller.credential.user_id}", 10, "setups a minute")
    )
    async with call.db.transaction() as tx:
        user = await people.signed_in(tx, call.caller, lock=True)
        secret = await factors.begin(tx, user, vault)
        backup_codes = await factors.new_backup_codes(tx, user)
        call.audit(tx, "update", "users", "Began to set up two-factor")
    url = codes.otpauth_url(secret, settings.totp_issuer, user.email)
    return TotpSetup(secret, url, await asyncio.to_thread(_qr_svg, url), backup_codes)


def _qr_svg(url: str) -> str:
    """A whole SVG document, so that it also works as an image's source."""
    svg = io.BytesIO()
    segno.make(url).save(svg, kind="svg", scale=4, light="white", xmldecl=False)
    return svg.getvalue().decode()


@routes.post("/api/auth/totp/verify", allow="session", rate="write")
async def verify_totp(call: Call, body: TotpCode, vault: Vault, throttle: Throttle) -> Message:
    """Turn two-factor on with a first code, which is then spent."""
    async with throttle.guessing(call, call.caller.credential.name, with_code=True) as tx:
        await changes.confirm(tx, call.caller)
        user = await people.signed_in(tx, call.caller, lock=True)
        await factors.enable(tx, user, body.totp_code, vault, call.address)
        call.audit(tx, "update", "users", "Turned two-factor on")
    return Message("Two-factor is on.")


@routes.post("/api/auth/totp/disable", allow="session", rate="write")
async def disable_totp(call: Call, body: PasswordProof, proofs: Proofs) -> Message:
    """Turn two-factor off, and void the backup codes."""
    async with proofs.confirming(call, body.password) as (tx, user):
        await factors.disable(tx, user, call.address)
        call.audit(tx, "update", "users", "Turned two-factor off")
    return Message("Two-factor is off.")


@routes.post("/api/auth/totp/backup-codes", allow="session", rate="write")
async def renew_backup_codes(call: Call, body: PasswordProof, proofs: Proofs) -> BackupCodes:
    """Replace the backup codes with a new set."""
    async with proofs.confirming(call, body.password) as (tx, user):
        factors.require_enabled(user)
        backup_codes = await factors.new_backup_codes(tx, user)
        await outbox.queue(tx, "new backup codes", user.email, call.address)
        call.audit(tx, "update", "users", "Replaced the backup codes")
    return BackupCodes(backup_codes)
