from litestar import Router, post
from litestar.di import NamedDependency
from litestar.params import JSONBody

from vedette_account.authentication.passwords import lifecycle, store, strength
from vedette_account.authentication.passwords.hashing import PasswordHasher
from vedette_account.authentication.passwords.verifier import PasswordVerifier
from vedette_account.identity.access import changes
from vedette_account.identity.users import store as users
from vedette_account.mail import store as outbox
from vedette_domain import emails
from vedette_runtime.access import tokens
from vedette_runtime.audit import store as audit
from vedette_runtime.errors import Invalid
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_runtime.web.responses import success
from vedette_schema.account import ForgottenPassword, PasswordChange, PasswordReset
from vedette_schema.wire import Message, Success


def _bad_token() -> Invalid:
    return Invalid("Reset token is invalid or has expired", "invalid_token")


@post(
    "/api/auth/forgot-password", guards=[requires("anyone")], opt={"rate": "write"}, status_code=200
)
async def forgot_password(
    call: NamedDependency[Call], data: JSONBody[ForgottenPassword]
) -> Success[Message]:
    """Ask for a reset mail. The answer is the same whether the address is known or not."""
    email = emails.normalise(data.email)
    async with call.db.transaction() as tx:
        await outbox.queue(tx, "reset", email, call.address)
    return success(Message("If that address has an account, a reset mail is on its way."))


@post(
    "/api/auth/reset-password", guards=[requires("anyone")], opt={"rate": "write"}, status_code=200
)
async def reset_password(
    call: NamedDependency[Call],
    data: JSONBody[PasswordReset],
    hasher: NamedDependency[PasswordHasher],
) -> Success[Message]:
    """Set a new password with the token from the mail, and end every session."""
    digest = tokens.digest(data.token.strip())
    if (holder := await store.holder(call.db, digest, call.now)) is None:
        raise _bad_token()
    strength.check(data.new_password, holder.email, "newPassword")
    password_hash = await hasher.hash(data.new_password)
    async with call.db.transaction() as tx:
        # Without the lock, a session that this reset ends could still make a key meanwhile.
        await changes.lock(tx)
        user = await users.by_id(tx, holder.id, lock=True)
        if user is None or await store.holder(tx, digest, tx.now) is None:
            raise _bad_token()
        await lifecycle.replace(tx, user, password_hash, call.address)
        actor = audit.Actor(user.org_id, user.email, ip=call.address)
        audit.record(tx, actor, "update", "users", "Reset the password")
    return success(Message("The password has been reset. Sign in with the new one."))


@post(
    "/api/auth/change-password",
    guards=[requires("session")],
    opt={"rate": "write"},
    status_code=200,
)
async def change_password(
    call: NamedDependency[Call],
    data: JSONBody[PasswordChange],
    hasher: NamedDependency[PasswordHasher],
    verifier: NamedDependency[PasswordVerifier],
) -> Success[Message]:
    """Change the password, and end every other session."""
    session = call.caller.credential
    strength.check(data.new_password, session.name, "newPassword")
    password_hash = await hasher.hash(data.new_password)
    async with verifier.confirming(call, data.current_password) as (tx, user):
        await lifecycle.replace(tx, user, password_hash, call.address, keep=session.id)
        call.audit(tx, "update", "users", "Changed the password")
    return success(Message("The password has been changed, and your other sessions have ended."))


router = Router(
    "/", tags=["Passwords"], route_handlers=[forgot_password, reset_password, change_password]
)
