from litestar import Router, post
from litestar.di import NamedDependency
from litestar.params import JSONBody

from vedette_account.administration.keys import lifecycle as keys
from vedette_account.administration.keys.store import made_by
from vedette_account.authentication.addresses import takeover, verification
from vedette_account.authentication.passwords import lifecycle, store, strength
from vedette_account.authentication.passwords.hashing import PasswordHasher
from vedette_account.authentication.passwords.verifier import PasswordVerifier
from vedette_account.identity.access import changes
from vedette_account.identity.users import accounts
from vedette_account.identity.users.store import User
from vedette_account.mail import store as outbox
from vedette_account.settings import AccountSettings
from vedette_domain import emails
from vedette_runtime.access import tokens
from vedette_runtime.audit import store as audit
from vedette_runtime.db.queries import Queries
from vedette_runtime.errors import Invalid
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_runtime.web.responses import success
from vedette_schema.account import (
    ForgottenPassword,
    MailedToken,
    PasswordChange,
    PasswordChanged,
    PasswordReset,
    ResetPreview,
)
from vedette_schema.wire import Message, Success, Timestamp


async def _holder(db: Queries, token: str, now: Timestamp) -> User:
    if user := await store.holder(db, tokens.digest(token.strip()), now):
        return user
    raise Invalid("Reset token is invalid or has expired", "invalid_token")


async def _check_strength(call: Call, user: User, password: str, settings: AccountSettings) -> None:
    names = [user.name, (await accounts.organisation_of(call.db, user)).name]
    await strength.check(password, "newPassword", settings, email=user.email, names=names)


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
    "/api/auth/reset-password/preview",
    guards=[requires("anyone")],
    opt={"rate": "write"},
    status_code=200,
)
async def preview_reset(
    call: NamedDependency[Call],
    data: JSONBody[MailedToken],
    settings: NamedDependency[AccountSettings],
) -> Success[ResetPreview]:
    """Show what a reset with this token would touch. The token is not spent."""
    user = await _holder(call.db, data.token, call.now)
    org = await accounts.organisation_of(call.db, user)
    leaves = takeover.leaves(user, org, settings)
    made = await made_by(call.db, user, call.now)
    return success(ResetPreview(user.email, user.email_verified, org.name, leaves, made))


@post(
    "/api/auth/reset-password", guards=[requires("anyone")], opt={"rate": "write"}, status_code=200
)
async def reset_password(
    call: NamedDependency[Call],
    data: JSONBody[PasswordReset],
    hasher: NamedDependency[PasswordHasher],
    settings: NamedDependency[AccountSettings],
) -> Success[PasswordChanged]:
    """Set a new password with the token from the mail, and end every session."""
    user = await _holder(call.db, data.token, call.now)
    await _check_strength(call, user, data.new_password, settings)
    password_hash = await hasher.hash(data.new_password)
    async with call.db.transaction() as tx:
        await changes.lock(tx)
        user = await _holder(tx, data.token, tx.now)
        actor = audit.Actor(user.org_id, user.email, ip=call.address)
        made = await made_by(tx, user, tx.now)
        if data.own_account:
            await verification.complete(tx, user)
        if not user.email_verified:
            await takeover.by_reset(tx, user, settings)
            audit.record(tx, actor, "update", "users", "Claimed the unverified account")
        elif data.end_keys:
            await keys.revoke_made_by(tx, user)
            audit.record(tx, actor, "delete", "keys", "Ended the keys made with the account")
        audit.record(tx, actor, "update", "users", "Reset the password")
        changed = await lifecycle.replace(tx, user, password_hash, call.address)
    if made and not changed.keys:
        changed.message += f" These keys have ended: {', '.join(key.name for key in made)}."
    return success(changed)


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
    settings: NamedDependency[AccountSettings],
) -> Success[PasswordChanged]:
    """Change the password, end every other session, and withdraw your open invitations."""
    user = await accounts.signed_in(call.db, call.caller)
    await _check_strength(call, user, data.new_password, settings)
    password_hash, own = await hasher.hash(data.new_password), call.caller.credential.id
    async with verifier.confirming(call, data.current_password) as (tx, user):
        call.audit(tx, "update", "users", "Changed the password")
        return success(await lifecycle.replace(tx, user, password_hash, call.address, keep=own))


router = Router(
    "/",
    tags=["Passwords"],
    route_handlers=[forgot_password, preview_reset, reset_password, change_password],
)
