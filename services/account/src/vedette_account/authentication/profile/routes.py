from litestar import Router, delete, get, post
from litestar.di import NamedDependency
from litestar.params import JSONBody

from vedette_account.administration.members import membership
from vedette_account.authentication.guards import ANY_SESSION
from vedette_account.authentication.passwords.verifier import PasswordVerifier
from vedette_account.authentication.profile import moving
from vedette_account.identity.users import accounts
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_runtime.web.responses import success
from vedette_schema.account import MailedToken, Move, PasswordProof, Profile
from vedette_schema.wire import Message, Success


@get("/api/auth/me", guards=[ANY_SESSION], opt={"rate": "lookup"})
async def get_profile(call: NamedDependency[Call]) -> Success[Profile]:
    """Show the signed-in user."""
    user = await accounts.signed_in(call.db, call.caller)
    return success(await accounts.profile(call.db, call, user, call.caller.credential))


@delete("/api/auth/me", guards=[requires("session")], opt={"rate": "write"}, status_code=200)
async def leave(
    call: NamedDependency[Call],
    data: JSONBody[PasswordProof],
    verifier: NamedDependency[PasswordVerifier],
) -> Success[Message]:
    """Delete your account. The last admin of an organisation with other members cannot."""
    async with verifier.confirming(call, data.password) as (tx, user):
        await membership.remove(tx, user)
        call.audit(tx, "delete", "members", f"{user.email} left")
    return success(Message("Your account is deleted."))


@post(
    "/api/auth/accept-invitation",
    guards=[requires("session")],
    opt={"rate": "write"},
    status_code=200,
)
async def accept_invitation(
    call: NamedDependency[Call], data: JSONBody[MailedToken]
) -> Success[Move]:
    """Move to the organisation that invited you. Your other sessions and your own keys end."""
    async with call.db.transaction() as tx:
        return success(await moving.accept(tx, call, data.token))


router = Router("/", tags=["Profile"], route_handlers=[get_profile, leave, accept_invitation])
