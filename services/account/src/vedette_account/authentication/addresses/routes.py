from litestar import Router, post
from litestar.di import NamedDependency
from litestar.params import FromPath, JSONBody

from vedette_account.administration.members import membership
from vedette_account.authentication.addresses import verification
from vedette_account.authentication.guards import ANY_SESSION
from vedette_account.identity.challenges import store as challenges
from vedette_account.identity.users import accounts
from vedette_account.mail.delivery import whereabouts
from vedette_account.settings import AccountSettings
from vedette_runtime.errors import Conflict, Invalid, TooMany
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_runtime.web.responses import success
from vedette_schema.account import MailedToken
from vedette_schema.wire import Message, Success


@post("/api/auth/verify-email", guards=[ANY_SESSION], opt={"rate": "write"}, status_code=200)
async def verify_email(
    call: NamedDependency[Call], data: JSONBody[MailedToken]
) -> Success[Message]:
    """Verify your address with the token from the mail.

    It needs the account's session too, so that an owner who follows the link in an unexpected
    mail does not verify a squatter's account.
    """
    async with call.db.transaction() as tx:
        user = await accounts.lock_signed_in(tx, call.caller)
        if not await challenges.spend(tx, "verification", data.token.strip(), user.id):
            cause = "token: is invalid, has expired or is for another account"
            raise Invalid(cause, "invalid_token")
        await verification.complete(tx, user)
        call.audit(tx, "update", "users", "Verified the address")
    return success(Message("Your address is verified."))


@post("/api/auth/verify-email/resend", guards=[ANY_SESSION], opt={"rate": "write"}, status_code=200)
async def resend_verification(
    call: NamedDependency[Call], settings: NamedDependency[AccountSettings]
) -> Success[Message]:
    """Ask for another verification mail."""
    async with call.db.transaction() as tx:
        user = await accounts.signed_in(tx, call.caller)
        if user.email_verified:
            raise Conflict("Your address is already verified.", "email_verified")
        if not await verification.begin(tx, user, settings):
            raise TooMany("Enough mails have been sent for this hour.", retry_after=3600)
    return success(Message(whereabouts(user.email, settings)))


@post(
    "/api/org/members/{id:str}/verify",
    guards=[requires("operator")],
    opt={"rate": "write"},
    status_code=200,
)
async def verify_member(call: NamedDependency[Call], id: FromPath[str]) -> Success[Message]:
    """Count a member's address as verified, where no mail reaches it."""
    async with call.db.transaction() as tx:
        user = await membership.lock_for_change(tx, call, id)
        await verification.complete(tx, user)
        call.audit(tx, "update", "members", f"Verified {user.email}", user.org_id)
    return success(Message("The address is verified."))


router = Router(
    "/", tags=["Profile"], route_handlers=[verify_email, resend_verification, verify_member]
)
