"""The second step of a sign-in, whichever factor the user gives."""

from vedette_account.authentication.passkeys import ceremonies
from vedette_account.authentication.twofactor import factors
from vedette_account.identity.users.store import User
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.encryption.vault import Vault
from vedette_runtime.errors import Unauthorised
from vedette_runtime.web.call import Call
from vedette_schema.account import SecondFactor


async def prove(tx: Transaction, call: Call, user: User, given: SecondFactor, vault: Vault) -> str:
    """Spend the factor if the user has one, and return words for the audit log."""
    if not user.has_two_factor:
        return ""
    if given.passkey:
        await ceremonies.verify(tx, given.passkey, user, alone=False, fail=Unauthorised)
        return " and a passkey"
    if given.code:
        return " and " + await factors.prove(tx, user, given.code, vault, call.address)
    ways = ["totpCode"] * user.totp_enabled + ["passkey"] * (user.passkeys > 0)
    raise Unauthorised(f"Two-factor is on: send {', '.join(ways)} or backupCode.", "totp_required")
