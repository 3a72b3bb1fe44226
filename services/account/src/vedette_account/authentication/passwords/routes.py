from vedette_account.authentication.passwords import lifecycle, store, strength
from vedette_account.authentication.passwords.hashing import PasswordHasher
from vedette_account.authentication.passwords.verifier import PasswordVerifier
from vedette_account.identity.access import changes
from vedette_account.identity.users import emails
from vedette_account.identity.users import store as users
from vedette_account.mail import store as outbox
from vedette_runtime.access import tokens
from vedette_runtime.audit import store as audit
from vedette_runtime.errors import Invalid
from vedette_runtime.web.call import Call
from vedette_runtime.web.routing import Routes
from vedette_schema.account import ForgottenPassword, PasswordChange, PasswordReset
from vedette_schema.wire import Message

routes = Routes("Passwords")


def _bad_token() -> Invalid:
    return Invalid("Reset token is invalid or has expired", "invalid_token")


@routes.post("/api/auth/forgot-password", allow="anyone", rate="write")
async def forgot_password(call: Call, body: ForgottenPassword) -> Message:
    """Ask for a reset mail. The answer is the same whether the address is known or not."""
    email = emails.normalise(body.email)
    async with call.db.transaction() as tx:
        await outbox.queue(tx, "reset", email, call.address)
    return Message("If that address has an account, a reset mail is on its way.")


@routes.post("/api/auth/reset-password", allow="anyone", rate="write")
async def reset_password(call: Call, body: PasswordReset, hasher: PasswordHasher) -> Message:
    """Set a new password with the token from the mail, and end every session."""
    digest = tokens.digest(body.token.strip())
    if (holder := await store.holder(call.db, digest, call.now)) is None:
        raise _bad_token()
    strength.check(body.new_password, holder.email, "newPassword")
    password_hash = await hasher.hash(body.new_password)
    async with call.db.transaction() as tx:
        # Without the lock, a session that this reset ends could still make a key meanwhile.
        await changes.lock(tx)
        user = await users.by_id(tx, holder.id, lock=True)
        if user is None or await store.holder(tx, digest, tx.now) is None:
            raise _bad_token()
        await lifecycle.replace(tx, user, password_hash, call.address)
        actor = audit.Actor(user.org_id, user.email, ip=call.address)
        audit.record(tx, actor, "update", "users", "Reset the password")
    return Message("The password has been reset. Sign in with the new one.")


@routes.post("/api/auth/change-password", allow="session", rate="write")
async def change_password(
    call: Call, body: PasswordChange, hasher: PasswordHasher, verifier: PasswordVerifier
) -> Message:
    """Change the password, and end every other session."""
    session = call.caller.credential
    strength.check(body.new_password, session.name, "newPassword")
    password_hash = await hasher.hash(body.new_password)
    async with verifier.confirming(call, body.current_password) as (tx, user):
        await lifecycle.replace(tx, user, password_hash, call.address, keep=session.id)
        call.audit(tx, "update", "users", "Changed the password")
    return Message("The password has been changed, and your other sessions have ended.")
