"""Changing and ending a membership, with the credentials that depend on it."""

from msgspec.structs import replace

from vedette_account.administration.invitations import store as invitations
from vedette_account.identity.access import changes
from vedette_account.identity.access.store import credentials_of
from vedette_account.identity.factors import lifecycle as factors
from vedette_account.identity.sessions.lifecycle import end_sessions
from vedette_account.identity.users import store as users
from vedette_account.identity.users.store import User
from vedette_account.mail import store as outbox
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.errors import Conflict, NotFound
from vedette_runtime.web.call import Call
from vedette_schema.access import UserRole, includes


async def lock_for_change(tx: Transaction, call: Call, user_id: str) -> User:
    await changes.confirm(tx, call.caller)
    user = await users.by_id(tx, user_id)
    if user is None or not call.sees(user.org_id):
        raise NotFound("No such member.")
    changes.require_rank(call.caller, user.role, "change a member")
    return user


async def set_role(tx: Transaction, user: User, role: UserRole) -> None:
    """Change a user's role, and their sessions' with it. Their keys are lowered, never raised."""
    if not includes(role, "admin") and await is_last_admin(tx, user):
        raise _last_admin()
    if role == "operator":
        await shut_provider_out(tx, user)
    user.role = role
    await users.save(tx, user)
    changed, ended = [], []
    for held in await credentials_of(tx, user.id):
        if held.org_id != user.org_id and role != "operator":
            ended.append(held.id)
        elif held.role != role and (held.kind == "session" or not includes(role, held.role)):
            changed.append(replace(held, role=role))
    await changes.grant(tx, changed)
    await changes.revoke(tx, ended)
    await invitations.withdraw_beyond(tx, user.id, role, user.org_id)


async def shut_provider_out(tx: Transaction, user: User) -> None:
    """End whatever her organisation's provider could have left, before she reaches another one."""
    if not user.was_linked:
        return
    if user.password_hash is None:
        raise Conflict(
            f"This ends single sign-on for {user.email}, so set a password first, by a reset mail.",
            "password_required",
        )
    if user.has_two_factor:
        await outbox.queue(tx, "two-factor off", user.email, "the end of single sign-on")
    user.sso_subject, user.was_linked = None, False
    await end_sessions(tx, user)
    await factors.remove_all(tx, user)


async def remove(tx: Transaction, user: User) -> None:
    await require_successor(tx, user)
    await delete(tx, user)


async def delete(tx: Transaction, user: User) -> None:
    """Delete the account, since a user belongs to one organisation. Machine keys keep working."""
    await changes.revoke(tx, [held.id for held in await credentials_of(tx, user.id)])
    await users.delete(tx, user)
    await changes.recount(tx, user.org_id)


async def move(
    tx: Transaction, user: User, org_id: str, role: UserRole, keep: str | None = None
) -> None:
    """End the user's credentials but `keep`, and her invitations."""
    held = await credentials_of(tx, user.id)
    await changes.revoke(tx, [each.id for each in held if each.id != keep])
    await invitations.withdraw_all(tx, user.id)
    left, user.org_id, user.role = user.org_id, org_id, role
    await users.save(tx, user)
    for each in (left, org_id):
        await changes.recount(tx, each)


async def is_last_admin(tx: Transaction, user: User) -> bool:
    others = await users.roles_of_others(tx, user)
    return includes(user.role, "admin") and not any(includes(role, "admin") for role in others)


async def require_successor(tx: Transaction, user: User) -> None:
    """The last admin may not leave other members behind."""
    if await is_last_admin(tx, user) and await users.roles_of_others(tx, user):
        raise _last_admin()


def _last_admin() -> Conflict:
    return Conflict("This is the last admin. Make another member an admin first.", "last_admin")
