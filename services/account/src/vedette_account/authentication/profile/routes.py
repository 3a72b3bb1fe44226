from vedette_account.administration.members import membership
from vedette_account.authentication.passwords.verifier import PasswordVerifier
from vedette_account.identity.users import accounts
from vedette_runtime.web.call import Call
from vedette_runtime.web.routing import Routes
from vedette_schema.account import PasswordProof, Profile
from vedette_schema.wire import Message

routes = Routes("Profile")


@routes.get("/api/auth/me", allow="session", rate="lookup")
async def get_profile(call: Call) -> Profile:
    """Show the signed-in user."""
    return accounts.profile(
        await accounts.signed_in(call.db, call.caller), call.caller.org, call.now
    )


@routes.delete("/api/auth/me", allow="session", rate="write")
async def leave(call: Call, body: PasswordProof, verifier: PasswordVerifier) -> Message:
    """Delete your account. The last admin of an organisation with other members cannot."""
    async with verifier.confirming(call, body.password) as (tx, user):
        await membership.remove(tx, user)
        call.audit(tx, "delete", "members", f"{user.email} left")
    return Message("Your account is deleted.")
